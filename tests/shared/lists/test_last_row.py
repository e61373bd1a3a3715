import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.lists import A, read

from vitrail.errors import InputError

URLS = [f"https://pictures.example/{number}.jpg" for number in range(1, 31)]
SIGNED = [f"https://pictures.example/render?id={number}&sig={number * 7919:032x}" for number in range(30)]
LISTS = {
    "plain": URLS,
    "signed": SIGNED,
    "url last": ["sku,url", *(f"s{n},{url}" for n, url in enumerate(URLS))],
    "url first": ["url;name;sku", *(f"{url};chair {n};{n:05}" for n, url in enumerate(URLS))],
    "quoted": ["url,name", *(f'{url},"chair, number {n}"' for n, url in enumerate(URLS))],
    "tsv": [f"a door\t{url}" for url in URLS],
    "jsonl": [json.dumps({"url": url, "price": 1}) for url in URLS],
}


def whole_urls(text):
    return [row.text for row in read(text).whole_rows()]


@pytest.mark.parametrize("lines", LISTS.values(), ids=LISTS)
def test_a_cut_anywhere_in_the_last_row_is_noticed(lines):
    text = "\n".join(lines)
    assert len(whole_urls(text)) == len(whole_urls(text + "\n")) == 30
    for lost in range(1, len(lines[-1])):
        with pytest.raises(InputError, match="cut off in its last row"):
            whole_urls(text[:-lost])


@pytest.mark.parametrize(
    "text",
    [
        A,
        "\n".join([*URLS, "# the end"]),
        "\n".join([*URLS, "https://other.example/a.png"]),
        "\n".join(f"https://pictures.example/render?id={number}" for number in (10, 11, 1, 2)),
        f'url,name\n{A},nail\n{A},5" nail',
        f'url,name\n{A},one\n{A},"two\nlines"',
        f"url,price\n{A},12.50\n{A},",
    ],
)
def test_a_whole_file_needs_no_last_line_end(text):
    assert whole_urls(text) == [row.text for row in read(text).rows]


@given(st.lists(st.text(st.sampled_from('ab ,;"\n'), max_size=8), min_size=1, max_size=9), st.booleans())
def test_what_the_csv_module_writes_is_whole(captions, url_first):
    out = io.StringIO()
    records = [("caption", "url"), *zip(captions, URLS, strict=False)]
    csv.writer(out, lineterminator="\n").writerows(record[:: -1 if url_first else 1] for record in records)
    assert whole_urls(out.getvalue()[:-1]) == URLS[: len(captions)]
