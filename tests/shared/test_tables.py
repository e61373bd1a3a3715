import csv
import io
import json
from datetime import date
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.lists import A, read

from vitrail.tables import csv_chunks, jsonl_chunks, unguard


def written(columns, rows, delimiter=","):
    text = b"".join(csv_chunks(columns, rows)).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+A1", "@SUM(1)", "\t1", "  =1", "\uff1d1"])
def test_no_cell_is_a_formula(text):
    assert written([text], [{text: text}]) == [[f"'{text}"]] * 2


def test_no_formula_appears_where_semicolons_separate():
    (_, cells) = written(["id", "note"], [{"id": 1, "note": "a;=B1;-SUM(1);- dash"}], delimiter=";")
    assert cells[1:] == ["'=B1", "'-SUM(1)", "- dash"]


def test_values_keep_their_kind():
    row = {"a": -1.5, "b": "-3", "c": {"é": [1]}, "d": True, "e": date(2020, 1, 2), "f": np.float32("nan")}
    assert written([*row, "g"], [row])[1] == ["-1.5", "-3", '{"é":[1]}', "true", "2020-01-02", "", ""]
    assert json.loads(b"".join(jsonl_chunks([row]))) == row | {"e": "2020-01-02", "f": None}


def test_writers_stream():
    assert next(csv_chunks(["n"], ({"n": n} for n in count()))).startswith(b"\xef\xbb\xbfn\r\n0\r\n")
    assert next(jsonl_chunks({"n": n} for n in count())).startswith(b'{"n":0}\n')


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("=+-@';,\"|a1( \né", max_size=10))
def test_an_export_is_a_list_again(text):
    rows = [{"url": f"{A}?a;=b", "note": text}]
    assert unguard(written(["note"], rows)[1][0]) == text
    (row,) = read(b"".join(csv_chunks(["url", "note"], rows))).rows
    assert (row.text, row.metadata.get("note", "").strip()) == (f"{A}?a;=b", text.strip())


def test_a_file_for_programs_guards_only_what_could_run():
    harmless = ["-50% off", "@ann at the beach", "+1 555 0100", "- a list (short)"]
    harmful = ["=1+1", "@SUM(1)", "-2+cmd|' /C calc'!A0", '+1+\nHYPERLINK("x")', "\t=1"]
    rows = [{"caption": text} for text in harmless + harmful]
    text = b"".join(csv_chunks(["caption"], rows, for_programs=True)).decode()
    cells = [row["caption"] for row in csv.DictReader(io.StringIO(text, newline=""))]
    assert cells[:4] == harmless
    assert all(cell.startswith("'") for cell in cells[4:])
    assert list(map(unguard, cells)) == harmless + harmful
