import json
import operator
import random
from contextlib import closing
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.shelf import collage, random_keys

from vitrail.catalog.export import export
from vitrail.catalog.fields import FieldsRequest, list_fields
from vitrail.catalog.images import browse, details
from vitrail.catalog.models import BrowseRequest, ExportRequest, ImageRequest
from vitrail.errors import InputError
from vitrail.filters import Filters
from vitrail.redaction import PASSWORDS, PASSWORDS_AND_SIGNATURES
from vitrail.search.actions import search
from vitrail.search.models import SearchRequest
from vitrail.store.catalog import browsing
from vitrail.store.catalog.selection import select
from vitrail.store.catalog.where import Value, as_field, quoted, read_condition
from vitrail.store.db import migrations
from vitrail.store.db.database import Database
from vitrail.store.db.redacted import RedactedDatabase

ROWS = {
    "a": {
        "price": 9,
        "date": "2023-12-31T23:59:59Z",
        "brand": "Acme",
        "tags": ["red", "new"],
        "zip": "02134",
    },
    "b": {"price": "20.00", "date": "2024-01-01", "brand": "Globex", "sizes": [36, "44"], "zip": "2134"},
    "c": {"price": "100", "date": "2024/05/31 18:30", "brand": "Smith, John", "box": {"cm": 30}},
    "d": {"price": "$1,299.50", "date": "2024:06:01 00:00:00", "brand": "", "100% <wool>": True},
    "e": {"price": "on request", "date": "unknown", "brand": None, "tags": []},
    "f": {"price": 2024.05},
}
PASSING = {
    "price<20": "a",
    "price <= 20": "ab",
    "price>20": "cdf",
    "price>=1299.5": "df",
    "price<=2024": "abcd",
    "price=20": "b",
    "price==9,100": "ac",
    "price!=20": "acdef",
    "price=10..100": "bc",
    "price=..9,1000..": "adf",
    "price!=10..100": "adef",
    "price=on request|9": "ae",
    "date<2024": "a",
    "date=2024": "bcd",
    "date<=2024-05-31": "abc",
    "date>2024-05": "d",
    "date>2024-05-31T18:29": "cd",
    "date=2024-01..2024-05": "bc",
    "brand=Acme, Globex": "ab",
    'brand="Smith, John"': "c",
    "brand='Acme'": "a",
    "brand!=Acme,Globex": "cdef",
    "brand=*": "abc",
    "brand!=*": "def",
    "brand<b": "a",
    "brand=b..t": "bc",
    "tags=red": "a",
    "tags=*": "a",
    "tags>p": "a",
    "sizes>40": "b",
    "sizes=38..42": "",
    "zip=02134": "a",
    "box.cm>=30": "c",
    '"100% <wool>"=true': "d",
    "metadata.price<10": "a",
    "brand=x'); DROP TABLE images; --%s": "",
}
REFUSED = {
    "prize<20": "No row has the field `prize`. Did you mean `price`?",
    "Brand=Acme": "Did you mean `brand`?",
    "k12<1": "Did you mean `K12`?",
    "blurry>0.5": "Did you mean `blurry_score`?",
    "price": "is not a condition",
    "price=": "write price!=*",
    "price=<20": "is not one condition",
    "10<price<20": "is not one condition",
    "price<20 and brand=Acme": "is not one condition",
    "price<12,50": "needs one value",
    "price=1,000..2,000": "the comma separates values",
    "price<$20": "cannot be compared",
    "price=20..10": "write 10..20",
    "date>5/1/2024": "cannot be compared",
    "date>2024-02-30": "cannot be compared",
    "sizes<big": "cannot be compared",
    "brand<20": "No value of `brand` is a number",
    "brand=Smith, John": "could be one value or several",
    "height<tall": "is a number",
    "flags=fuzzy": "any of: blurry",
}


@pytest.fixture
def shop(shelf):
    keys = random_keys(1, len(ROWS))
    return {
        name: shelf.add_keys([key], item=name, metadata=ROWS[name])[0]
        for name, key in zip(ROWS, keys, strict=True)
    }


def items(index, *where, **filters):
    return "".join(
        image.item for image in browse(index, BrowseRequest(where=where, order="oldest", **filters)).images
    )


def test_conditions_compare_numbers_dates_and_text(index, shop):
    assert {condition: items(index, condition) for condition in PASSING} == PASSING
    assert items(index, "price>9", "date<2024-06") == "bc"

    found = search(index, SearchRequest(id=shop["d"], where="price<=20")).results
    assert {result.item for result in found} == {"a", "b"}
    lines = b"".join(export(index, ExportRequest(where="price<=20", keys=False))).splitlines()
    assert [json.loads(line)["item"] for line in lines] == ["a", "b"]


def test_a_condition_that_cannot_be_meant_is_refused_with_the_fix(index, shop):
    for condition, message in REFUSED.items():
        with pytest.raises(InputError) as raised:
            items(index, condition)
        assert message in raised.value.message, condition


@pytest.mark.parametrize("pair", ["price<=20", "price>20", "brand!=Acme", "price=10..20"])
def test_a_comparison_given_as_metadata_is_refused(pair):
    with pytest.raises(ValueError, match="--where"):
        Filters(metadata=pair)


def test_numbers_are_read_as_price_lists_write_them(shelf):
    numbers = {" 7 ": 7, "-.5": -0.5, "1e3": 1000, "12,5": 12.5, "0,125": 0.125, "1,299": 1299, "45%": 45}
    numbers |= {"1.299,00 €": 1299, "19.5 USD": 19.5, "CHF 1'200": 1200, "1\u202f000": 1000, "-$5": -5}
    numbers |= dict.fromkeys(["", ".", "NaN", "12 kg", "1,2,3", "2024-05-01", "1e999999", "9" * 500, "+-5"])
    assert dict(shelf.sql("SELECT text, as_number(text) FROM unnest(%s) text", list(numbers))) == numbers
    seeded = random.Random(1)
    noise = ["".join(seeded.choices("0011229.,-+e $:/T", k=seeded.randint(1, 20))) for _ in range(3000)]
    assert shelf.sql("SELECT count(as_number(text)) > count(as_time(text)) FROM unnest(%s) text", noise) == [
        (True,)
    ]


def test_a_spreadsheets_dates_are_read_in_the_order_that_their_column_shows(index, shelf):
    columns = {
        "us": ["5/31/2024 6:30 PM", "6/1/2024 12:05 AM"],
        "uk": ["31/05/2024 18:30", "01/06/2024"],
        "de": ["9.5.2024", "1.6.2024"],
        "unclear": ["9/5/2024", "1/6/2024"],
        "mixed": ["31/5/2024", "6/13/2024"],
    }
    for row, item in enumerate("ab"):
        metadata = {name: values[row] for name, values in columns.items()}
        shelf.add_keys(random_keys(row, 1), item=item, metadata=metadata)
    for name in ("us", "uk", "de"):
        found = [items(index, name + test) for test in ("<2024-06", "=2024-06-01", "=2024")]
        assert found == ["a", "b", "ab"]
    assert items(index, "us=2024-05-31T18:30..2024-06-01T00:05") == "ab"
    for name in ("unclear", "mixed"):
        with pytest.raises(InputError, match="whether the day or the month"):
            items(index, f"{name}<2024-06")


def test_images_are_filtered_by_their_flags_scores_and_coefficients(index, shelf):
    ids = [shelf.add(collage(seed, (96, 64 + seed)), item=str(seed)) for seed in range(4)]
    shelf.sql(
        "UPDATE images SET blurry_score = 0.1, tiny_score = 0, dark_score = 0.4 * (id - %s)", ids[0] + 1
    )
    assert (
        items(index, "flags=dark,blurry") == items(index, "flags=*") == items(index, "dark_score>.5") == "3"
    )
    assert items(index, "flags!=dark", "height>64", "format=JPG,png") == "12"
    known = [details(index, ImageRequest(id=one)).coefficients for one in ids]
    for name, limit in known[1].items():
        expected = "".join(str(place) for place, one in enumerate(known) if one[name] <= limit)
        assert items(index, f"{name}<={limit!r}") == expected, name


def test_a_column_named_like_a_field_of_images_must_be_told_apart(index, shelf):
    shelf.add_keys(
        random_keys(1, 1), item="sofa", collection="home", metadata={"width": "210", "made": "2020-01-02"}
    )
    shelf.add_keys(random_keys(2, 1), item="cat", collection="pets")
    with pytest.raises(InputError, match=r"metadata\.width or image\.width"):
        items(index, "width>100")
    assert items(index, "metadata.width>100") == "sofa"
    assert items(index, "image.width<100") == "sofacat"
    assert items(index, "width<100", collection="pets") == "cat"
    with pytest.raises(InputError, match="No row of the collection"):
        items(index, "made>2019", collection="pets")
    offered = {one.name: (one.kind, one.common_values) for one in list_fields(index, FieldsRequest()).fields}
    assert offered["metadata.width"] == ("number", ["210"])
    assert offered["made"] == ("date", ["2020-01-02"])
    assert "image.width" in offered


def test_pages_are_whole_however_rare_the_matches(index, shelf, monkeypatch):
    monkeypatch.setattr(browsing, "_PEEK", 4)
    monkeypatch.setattr(browsing, "_LONGEST_PEEK", 40)
    ids = shelf.add_keys(random_keys(1, 120))
    seeded = random.Random(2)
    prices = {one: Decimal(seeded.randrange(10_000)) / 100 for one in ids}
    for one, price in prices.items():
        shelf.sql(
            "UPDATE list_rows SET metadata = jsonb_build_object('price', %s) WHERE image_id = %s",
            str(price),
            one,
        )
    for sign, holds, limit in [("<", operator.lt, 3), (">=", operator.ge, 80), ("<=", operator.le, 60)]:
        found, cursor = [], None
        while cursor or not found:
            page = browse(index, BrowseRequest(where=f"price{sign}{limit}", limit=3, cursor=cursor))
            found, cursor = found + [image.id for image in page.images], page.next
        assert found == [one for one in reversed(ids) if holds(prices[one], limit)]


@pytest.mark.parametrize(
    ("redaction", "texts"),
    [
        (
            PASSWORDS,
            ["https://ann:{}@host.example/a", "ann:{} x@host/", "http://ann:{}", "see ann:{}@host/1.jpg"],
        ),
        (PASSWORDS_AND_SIGNATURES, ["https://h.example/?sig={}", "//{}@host/", "/s--{}--/a", "%3Fk%3D{}"]),
    ],
)
def test_no_condition_tells_two_secrets_apart(index, shelf, redaction, texts):
    secrets = ["aaaaaaaa1", "zzzzzzzz1"]
    texts = [text for text in texts if redaction.hide(text.format(secrets[0])) != text.format(secrets[0])]
    for seed, secret in enumerate(secrets):
        metadata = {f"c{n}": text.format(secret) for n, text in enumerate(texts)}
        shelf.add_keys(random_keys(seed, 1), metadata=metadata | {"all": list(metadata.values())})
    signs = ["<", "<=", ">", ">="] + ["=", "!="] * bool(redaction.unsearchable)
    with RedactedDatabase(index.database, redaction).transaction() as cursor:
        for n, text in enumerate(texts):
            guesses = [quoted(text.format(guess)) for guess in (*secrets, "m")]
            conditions = [
                f"{field}{sign}{guess}" for field in (f"c{n}", "all") for sign in signs for guess in guesses
            ]
            for condition in [*conditions, f"c{n}={guesses[0]}..{guesses[2]}"]:
                selection = select(cursor, Filters(where=condition))
                cursor.execute(selection.members(), selection.values)
                assert cursor.rowcount in (0, 2), condition


def test_word_search_decodes_escaped_letters(index, shelf):
    names = [
        "caf%C3%A9%20noir",
        "%D0%BA%D0%BE%D1%82",
        "cafe%CC%81",
        "cr%E8me",
        "%41pple",
        "%ED%A0%80%F4%90%C3%00%",
    ]
    for seed, name in enumerate(names):
        shelf.add_keys(
            random_keys(seed, 1), item=str(seed), url=f"http://ann:p%E2%80%83word@x.example/{name}.jpg"
        )
    found = {
        words: items(index, q=words) for words in ("café", "кот", "crème", "apple", "caf%C3%A9 noir", "word")
    }
    assert found == {"café": "02", "кот": "1", "crème": "3", "apple": "4", "caf%C3%A9 noir": "0", "word": ""}


@given(st.text(min_size=1), st.lists(st.text(), min_size=1, max_size=3))
def test_any_name_and_any_values_can_be_written(name, values):
    condition = read_condition(f"{quoted(name)}!={','.join(map(quoted, values))}")
    assert (condition.field, condition.negated) == (name, True)
    assert condition.values == [Value(value, True) for value in values]
    assert read_condition(f"{as_field(name)}=1").field == name


def test_the_upgrade_makes_stored_urls_searchable_by_their_escaped_letters(empty_database_url):
    with closing(Database(empty_database_url)) as database, database.transaction() as cursor:
        migrations.apply(cursor, [1, 2, 3])
        cursor.execute(
            """INSERT INTO images (digest, width, height, bytes, format, mc, c, cr, ia, px, m, d)
               VALUES ('', 1, 1, 1, 'png', 1, 1, 1, 1, 1, 1, 1);
               INSERT INTO list_rows
               VALUES (1, 1, 1, NULL, NULL, 1, gen_random_uuid(), 'indexed', false,
                       '/caf%C3%A9', '', NULL, '{}')"""
        )
        migrations.apply(cursor, [22])
        cursor.execute("SET LOCAL enable_seqscan = off; DROP INDEX list_rows_by_image, list_rows_by_host")
        cursor.execute("DROP INDEX list_rows_by_crawl, list_rows_by_collection")
        selection = select(cursor, Filters(q="café"))
        cursor.execute(selection.members(), selection.values)
        assert cursor.fetchall() == [(1,)]
