import gzip
import io
import random
import zipfile
from datetime import date
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tests.support.lists import PAGE, A, B, C, read, refusal, urls

from vitrail.errors import InputError
from vitrail.lists import read_list


def parquet(columns, **options):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out, **options)
    return out.getvalue()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_values_become_json(pack):
    columns = {
        "SAMPLE_ID": [7.0, float("nan")],
        "URL": [A, None],
        "TEXT": ["a\0b", None],
        "taken": pa.array([1_000_000_001, None], pa.timestamp("ns")),
        "price": [Decimal("1.50"), None],
        "size": [{"w": 1, "tags": ["x"]}, None],
        "digest": [b"\xff\xfe", None],
        "jpg": [random.Random(0).randbytes(50_000), None],
    }
    reading = read(pack(parquet(columns, row_group_size=1)), id_column="sample_id")
    first, second = reading.rows
    assert (reading.format, reading.column, reading.columns) == ("parquet", "URL", list(columns))
    assert (first.line, first.text, first.item) == (1, A, "7")
    assert first.metadata == {
        "SAMPLE_ID": 7,
        "TEXT": "ab",
        "taken": "1970-01-01T00:00:01",
        "price": 1.5,
        "size": {"w": 1, "tags": ["x"]},
        "digest": None,
        "jpg": None,
    }
    assert (second.line, second.url, second.item) == (2, None, None)


@pytest.mark.parametrize(
    "column",
    [
        [A.encode(), B.encode()],
        [[A, None, B]],
        [{"src": A}, {"src": B}],
        pa.array([A, B]).dictionary_encode(),
    ],
)
def test_parquet_url_columns_of_other_types(column):
    assert urls(parquet({"images": column})) == [A, B]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_workbook(pack):
    rows = [
        ["Catalog"],
        [],
        ["SKU", "Added", "Photo"],
        [1, date(2020, 1, 2), A],
        [],
        ["002", 1.5, "view"],
        [3],
    ]
    book = xlsx(Notes=[["Made by", PAGE]], Goods=[*rows, [4, True, f'=HYPERLINK("{C}","open")']])
    sheet = book["Goods"]
    sheet["A4"].number_format = "000"
    sheet["A6"].hyperlink = PAGE
    sheet["C6"].hyperlink = B
    reading = read(pack(saved(book)), id_column="sku")
    rows = list(reading.rows)
    assert (reading.format, reading.column) == ("xlsx", "Photo")
    assert [(row.line, row.text, row.item) for row in rows] == [
        (4, A, "001"),
        (6, B, "002"),
        (7, "", "3"),
        (8, C, "4"),
    ]
    assert rows[0].metadata == {"SKU": "001", "Added": "2020-01-02T00:00:00"}


def test_every_visible_sheet_with_images_is_read():
    book = xlsx(Chairs=[["url"], [A]], Old=[["url"], [C]], Empty=[], Desks=[["id", "URL"], [1, B]])
    book["Old"].sheet_state = "hidden"
    assert [(row.text, row.metadata["sheet"]) for row in read(saved(book)).rows] == [
        (A, "Chairs"),
        (B, "Desks"),
    ]


def test_another_kind_of_zip_is_explained():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("urls.txt", A)
    assert "unpack it" in refusal(out.getvalue()).message


@pytest.mark.parametrize("make", [lambda: parquet({"url": [A, B]}), lambda: saved(xlsx(S=[["url"], [A]]))])
def test_damage_anywhere_is_an_input_error(make):
    data, rng, refused = make(), random.Random(0), 0
    assert "cut short" in refusal(data[:-30]).message
    for _ in range(200):
        damaged = bytearray(data)
        damaged[rng.randrange(len(data))] = rng.randrange(256)
        try:
            list(read(bytes(damaged)).rows)
        except InputError:
            refused += 1
    assert refused


def test_parquet_column_names_can_be_stored():
    file = io.BytesIO()
    pq.write_table(pa.table({"url": ["https://img.example/a.jpg"], "no\0te": ["x"]}), file)

    assert read_list(file).columns == ["url", "note"]


_MOMENTS = pa.array([1_000_000_001, 2_000_000_000], pa.timestamp("ns"))
_SECOND = "1970-01-01T00:00:02"


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([3_000_000, 1], pa.date32()), ["10183-09-21", "1970-01-02"]),
        (pa.array([2**62, 2000], pa.timestamp("ms")), [f"<value out of range: {2**62}>", _SECOND]),
        (pa.array([[-800_000], [1]], pa.list_(pa.date32())), [["-0221-09-04"], ["1970-01-02"]]),
        (pa.LargeListArray.from_arrays([0, 1, 2], _MOMENTS), [["1970-01-01T00:00:01"], [_SECOND]]),
        (pa.FixedSizeListArray.from_arrays(_MOMENTS, 1), [["1970-01-01T00:00:01"], [_SECOND]]),
        (
            pa.MapArray.from_arrays([0, 0, 2], ["a", "b"], _MOMENTS),
            [[], [["a", _SECOND[:-1] + "1"], ["b", _SECOND]]],
        ),
        (pa.array([b"\xff", b"ok"]).view(pa.string()), [None, "ok"]),
    ],
    ids=["date", "timestamp", "nested date", "large list", "fixed list", "map", "not UTF-8"],
)
def test_a_parquet_value_that_python_cannot_hold_costs_nothing_else(column, expected):
    file = io.BytesIO()
    pq.write_table(pa.table({"url": [A, B], "when": column}), file)

    assert [(row.text, row.metadata["when"]) for row in read_list(file).rows] == [
        *zip((A, B), expected, strict=True)
    ]
