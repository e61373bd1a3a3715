import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.lists import PAGE, A, B, C, read, read_until_broken, refusal, urls

from vitrail.errors import InputError, TooLargeError
from vitrail.lists import rows_from_urls
from vitrail.lists.source import MAX_RECORD_LENGTH

IIIF = "https://art.example/1/full/!200,200/0/default.jpg"
QUERY = "https://pictures.example/a.jpg?auto=format,compress"
BARE = "https://pictures.example/render?id=7"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{A}\n\n# note, with comma\n  {B}  \n# {C}\n", [A, B]),
        (f"{A}\r{B}\r\n{C}", [A, B, C]),
        (f"```\n{A}\n```\n", [A]),
        (f"url\n{A}\n", [A]),
        (f"My pictures\n\nImage URL\n{A}\n", [A]),
        (f"My images, 2024\n{IIIF}\n{IIIF}\n", [IIIF, IIIF]),
        (f"url\n{IIIF}\n{QUERY}\n", [IIIF, QUERY]),
        (f"{QUERY}\n{QUERY}\n", [QUERY, QUERY]),
        (f"{A};jsessionid=1\n{B};jsessionid=2\n", [f"{A};jsessionid=1", f"{B};jsessionid=2"]),
        (f'"{A}"\n"{IIIF}"\n', [A, IIIF]),
        (f'"{A}",\n"{B}"\n', [A, B]),
        (f"{A},\n{B},\n", [A, B]),
        (f"{A} {B} {C}", [A, B, C]),
        (f"{A}, {B}, {C}", [A, B, C]),
        (f"{A},{B}", [A, B]),
        (f"- {A}\n- {B}\n", [A, B]),
        (f"1. {A}\n2. {B}\n", [A, B]),
        (f"![a]({A})\n<{B}>\n", [A, B]),
        (f"\ufeff{A}\n\ufeff{B}\u200b\n", [A, B]),
        ("https://a.example/Bridge, at night.jpg\n", ["https://a.example/Bridge,%20at%20night.jpg"]),
        (f"https://proxy.example/w_3,h_2/{A}\n", [f"https://proxy.example/w_3,h_2/{A}"]),
        (f"not a url\n{A}\nftp://a.example/b.jpg\n", [None, A, None]),
        (f"not-a-url\n\n{A}\n", [None, A]),
        (f"htp:/broken\n{A}\n", [None, A]),
        ("one\ntwo\n", [None, None]),
        ("not a url\n", [None]),
    ],
)
def test_plain_lists(text, expected):
    assert urls(text) == expected


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        (f"{A},cat\n{B},dog\n", "1", [A, B]),
        (f"{A},cat\n{BARE},dog\n", "1", [A, BARE]),
        (f"{A} 3\n{B} 4\n", "1", [A, B]),
        (f"n01 {A}\nn02 {B}\n", "2", [A, B]),
        (f"{IIIF};1,5\n{A};2,5\n", "1", [IIIF, A]),
        (f"{A},red; big\n{B},blue; small\n", "1", [A, B]),
        (f"{IIIF}\tone, two\n{QUERY}\tthree\n", "1", [IIIF, QUERY]),
        (f"no picture yet\t\na door\t{A}\n", "2", [None, A]),
        (f"a photo of a cat\tn/a\na door\t{A}\n", "2", [None, A]),
        (f"Doors\n\na door\t{A}\n", "2", [A]),
        (f'"open\t{A}\nclosed"\t{B}\n', "2", [A, B]),
        (f"#tag one\t{A}\n# a comment\ntwo\t{B}\n", "2", [A, B]),
        (f"url,file\n{BARE},7.jpg\n", "url", [BARE]),
        (f"url, label\n{BARE}, cat\n", "url", [BARE]),
        (f"id|picture\n1|{A}\n", "picture", [A]),
        (f"sep=;\nid;pic\n1;{A}\n", "pic", [A]),
        (f"Source,{PAGE}\nDate,today\n\nid,name,url\n1,x,{A}\n", "url", [A]),
        (f"Things,,Links\nid,name,url\n1,x,{A}\n", "url", [A]),
        (f"kod,nazwa,adres\n1,x,\n2,y,{A}\n", "adres", [None, A]),
        (f"#,name,url\n#1,x,{A}\n# later\n#2,y,\n", "url", [A, None]),
        (f"id,url\n1,{A}\nid,url\n2,{B}\n", "url", [A, B]),
        (f'id,note,url\n1,"open,{A}\n2,fine,{B}\n3,"a, b",{C}\n', "url", [A, B, C]),
        (f'id,note,url\n1,"5" nail, long",{A}\n2,x,{B}\n', "url", [None, B]),
        (f'id,note,url\n1,"two\nlines",{A}\n2, "a, b", "{B}"\n', "url", [A, B]),
        (f"id,url\n1,{IIIF}\n2,{QUERY}\n3,{A}\n", "url", [IIIF, QUERY, A]),
        (f"id,url,note\n1,{IIIF},x\n2,{QUERY},x\n3,{A},x,y\n", "url", [IIIF, None, A]),
        (f"id,url,\n1,{IIIF},\n2,{A},\n", "url", [IIIF, A]),
        (f"id,url,note\n1,{IIIF},\n2,{BARE},x,\n", "url", [IIIF, BARE]),
        (f'ID,Images\n1,"{A}, {B}"\n2,{C}\n', "Images", [A, B, C]),
        (f"ID,Images\n1,{A}|{B}\n", "Images", [A, B]),
        (f'ID,Images\n1,"{A}\n{B}"\n', "Images", [A, B]),
        (f"ID,Images\n1,\"['{A}', '{B}']\"\n2,[]\n", "Images", [A, B, None]),
        ('ID,Images\n1,"[""https:\\/\\/pictures.example\\/a.jpg""]"\n', "Images", [A]),
        (f'Name,Files\nx,"a.jpg ({A}),b (1).jpg ({B})"\n', "Files", [A, B]),
        (f'Name,Pic\nx,"=IMAGE(""{A}"")"\n', "Pic", [A]),
        ("id,image_url\n1,a.jpg\n", "image_url", [None]),
    ],
)
def test_tables_as_people_save_them(text, column, expected):
    assert read(text).column == column
    assert urls(text) == expected


def test_rows_keep_their_line_item_and_other_columns():
    text = f'Export\n\nSKU,Note,URL,Note\n001,"a\nb\0",{A},\n\n002,x,oops,y\n' + "# padding\n" * 20
    reading = read(text, id_column="sku")
    first, second = reading.rows
    assert (reading.format, reading.columns) == ("csv", ["SKU", "Note", "URL", "Note (4)"])
    assert (first.line, first.text, first.item) == (4, A, "001")
    assert first.metadata == {"SKU": "001", "Note": "a\nb"}
    assert (second.line, second.text, second.url, second.item) == (7, "oops", None, "002")
    assert "http://" in second.problem


def test_given_urls_are_numbered_and_storable():
    rows = list(rows_from_urls([A, "", f"{B}\n", "https://a.example/\0\ud800"]))
    assert [(row.line, row.text) for row in rows] == [(1, A), (3, B), (4, "https://a.example/\ufffd")]
    assert rows[2].problem


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1251"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(encoding, pack):
    title = "Стілець дубовий"
    reading = read(pack(f"Назва;Фото\r\n{title};{A}\r\n".encode(encoding)))
    (row,) = reading.rows
    assert (row.text, row.metadata, reading.encoding) == (A, {"Назва": title}, encoding)


@pytest.mark.parametrize(
    ("title", "encoding"),
    [("Nike® Air™", "cp1252"), ("Größe", "cp1252"), ("Стол дубовый", "koi8-r"), ("木製の椅子です", "cp932")],
)
def test_one_name_among_many_urls_tells_the_encoding(title, encoding):
    *_, row = read(("name,url\n" + f"chair,{A}\n" * 100 + f"{title},{A}\n").encode(encoding)).rows
    assert row.metadata == {"name": title}


@pytest.mark.parametrize(
    "text",
    [
        "name,url\nGröße,{}\n",
        '[{{"name": "Größe", "url": "{}"}}]',
        "<rss><item><name>Größe</name><url>{}</url></item></rss>",
    ],
)
@pytest.mark.parametrize(
    ("saved", "named"), [("cp1252", "Windows-1252"), ("mac-roman", "MacRoman"), ("utf-8-sig", "utf8")]
)
def test_a_named_encoding_is_taken_for_urls_too(text, saved, named):
    (row,) = read(text.format("https://a.example/é.jpg").encode(saved), encoding=named).rows
    assert (row.url.wire, row.metadata) == ("https://a.example/%C3%A9.jpg", {"name": "Größe"})


@pytest.mark.parametrize("name", ["klingon", "base64", "undefined", "a\0"])
def test_an_unknown_encoding_is_refused(name):
    assert refusal(A, encoding=name).code == "unknown_encoding"


def test_stray_control_characters_do_not_make_a_list_binary():
    assert urls("name,url\n" + (f"chair,{A}\n" * 50 + f"a\0b\x01,{A}\n") * 9) == [A] * 459


def test_a_url_is_not_guessed_from_a_code_page():
    good, doubtful = read(f"{A}\nhttps://a.example/crème.jpg\n".encode("cp1252")).rows
    assert good.url
    assert "--encoding" in doubtful.problem


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_text_beyond_a_long_ascii_start(encoding):
    text = "name,url\n" + f"{'x' * 5000},{A}\n" * 1000 + f"Стілець дубовий,{B}\n"
    assert list(read(text.encode(encoding)).rows)[-1].metadata == {"name": "Стілець дубовий"}


def test_a_byte_that_does_not_fit_is_an_error_that_names_the_option():
    start = f"{A}?é{'x' * 5000}\n".encode() * 1000
    rows, error = read_until_broken(start + b"https://a.example/\xe9.jpg\n" + A.encode())
    assert f"after line {len(rows):,}: some bytes are not utf-8 text" in error.message
    assert "--encoding" in error.message
    assert "--encoding" in refusal(f"é,{A}".encode("cp1252"), encoding="utf-8").message


def test_a_cut_gzip_gives_its_whole_lines_only():
    lines = [f"https://a.example/{number}.jpg" for number in range(5000)]
    rows, error = read_until_broken(gzip.compress("\n".join(lines).encode())[:6000])
    assert len(rows) > 1000
    assert [row.text for row in rows] == lines[: len(rows)]
    assert f"after line {len(rows):,}: the gzip file is cut short" in error.message


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "empty_list"),
        (b"\n# nothing\n", "empty_list"),
        (b"id,url\n", "empty_list"),
        (b"id,name\n1,x\n", "no_urls"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "unreadable_list"),
        (b"<!DOCTYPE html>\n<html><body>Sign in</body></html>", "unreadable_list"),
        (b"\x1f\x8b\x08", "broken_list"),
    ],
)
def test_what_is_no_list(data, code):
    assert refusal(data).code == code


def test_limits():
    assert refusal(f"{A},x" + ",x" * 30_000).code == "too_many_columns"
    assert len(urls(",".join([A] * 30_000))) == 30_000
    assert isinstance(refusal(f"{A}\n" + "x" * (MAX_RECORD_LENGTH + 70_000)), TooLargeError)
    assert refusal(gzip.compress((b" " * 2**20 + b"\n") * 40)).code == "expands_too_much"


def test_quotes_that_never_close_lose_no_row():
    assert urls("id,note,url\n" + f'1","x,{A}\n' * 5000) == [A] * 5000


CAPTIONS = st.text(st.sampled_from("ab é,;|\t\"\n#'"), max_size=12)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(CAPTIONS, st.sampled_from([A, IIIF, QUERY, BARE])), min_size=1), st.data())
def test_whatever_the_csv_module_writes_is_read_back(records, data):
    order = data.draw(st.sampled_from([1, -1]))
    out = io.StringIO()
    writer = csv.writer(out, delimiter=data.draw(st.sampled_from(",;\t")))
    writer.writerows(record[::order] for record in [("caption", "url"), *records])
    rows = list(read(out.getvalue()).rows)
    assert [row.text for row in rows] == [url for _, url in records]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from([A, "url", "null", "<urlset>", "<url>", "</url>", *'\n\t,; "[]{}:#\0é1'])))
def test_any_text_gives_storable_rows_or_a_clear_error(pieces):
    try:
        rows = list(read("".join(pieces)).rows)
    except InputError:
        return
    for row in rows:
        assert (row.url is None) != (row.problem is None)
        assert "\\u0000" not in json.dumps(row, allow_nan=False)
