"""Streaming writers for every table that Vitrail hands out."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain
from typing import Any

CHUNK_CHARACTERS = 64 * 1024

_FORMULA_START = re.compile(r"[\t\r\n]|\s*+[=+\-@\uff1d\uff0b\uff0d\uff20]")
# Where the list separator is a semicolon or a tab, a spreadsheet starts a cell there, whatever our quotes say.
_FORMULA_INSIDE = re.compile(r'([;\t\r\n])(?=[ "]*+[=+\-@])')
_NUMBER = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")


def csv_chunks(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """Write `rows` as CSV under a header of `columns`. A missing value is an empty cell.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    writer = csv.writer(_Echo())
    records = chain([columns], ([row.get(column) for column in columns] for row in rows))
    lines = (writer.writerow([_cell(value) for value in record]) for record in records)
    # Without the byte-order mark, Excel reads the file in the system's code page.
    return _chunks(chain(["\ufeff"], lines))


def jsonl_chunks(rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """Write one JSON object a line. Dates become ISO 8601 text; NaN and infinities become null."""
    return _chunks(_json(row) + "\n" for row in rows)


class _Echo:
    """Makes `csv.writer` return each line."""

    def write(self, line: str) -> str:
        return line


def _chunks(lines: Iterable[str]) -> Iterator[bytes]:
    waiting: list[str] = []
    size = 0
    for line in lines:
        waiting.append(line)
        size += len(line)
        if size >= CHUNK_CHARACTERS:
            yield "".join(waiting).encode(errors="replace")
            waiting, size = [], 0
    if waiting:
        yield "".join(waiting).encode(errors="replace")


def _cell(value: object) -> str:
    value = _plain(value)
    if value is None:
        return ""
    text = value if isinstance(value, str) else _encode(value)
    if _NUMBER.fullmatch(text):
        return text
    text = _FORMULA_INSIDE.sub(r"\1'", text)
    return "'" + text if _FORMULA_START.match(text) else text


def _json(value: object) -> str:
    return _encode(_plain(value))


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _plain(value: object) -> object:
    """Reduce `value` to what JSON can hold."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if hasattr(value, "tolist"):  # numpy scalars and arrays
        return _plain(value.tolist())
    return str(value)
