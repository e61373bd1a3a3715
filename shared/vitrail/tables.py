"""Streaming writers for every table that Vitrail hands out."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain, islice
from typing import Any, Literal

from vitrail.errors import TooLargeError

CHUNK_CHARACTERS = 64 * 1024
MAX_NESTING = 64

FileType = Literal["parquet", "csv", "jsonl"]
MEDIA_TYPES = {"parquet": "application/vnd.apache.parquet", "csv": "text/csv", "jsonl": "application/jsonl"}

_ROW_GROUP = 10_000

# Apostrophes that were already there get one more, so that `unguard` can tell ours from the user's.
_FORMULA = re.compile(r"'*+(?:[\t\r\n]|\s*+[=+\-@\uff1d\uff0b\uff0d\uff20])")
# Where the list separator is a semicolon, a spreadsheet starts a cell at each one, whatever our quotes say.
# Only what could call a function is guarded there, which leaves dashed lists and URLs alone.
_CALL = r"""'*+[ "]*+(?:=|[+\-@][^;\t\r\n]*?(?:\w\(|\|))"""
_CALL_INSIDE = re.compile(rf"([;\t\r\n])(?={_CALL})")
_GUARD_INSIDE = re.compile(rf"([;\t\r\n])'(?={_CALL})")
# Text that starts with a sign, but has no function call or link to a program in it: "-50% off", "@ann".
_INERT = re.compile(r"\s*+[+\-@](?!.*(?:\w\(|\|))", re.DOTALL)
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def csv_chunks(
    columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, for_programs: bool = False
) -> Iterator[bytes]:
    """Write `rows` as CSV under a header of `columns`. A missing value is an empty cell.

    Text that a spreadsheet would run as a formula gets an apostrophe in front. A file `for_programs` has no
    byte-order mark, and guards only text that starts with = or could call something.
    """
    writer = csv.writer(_Echo())
    records = chain([columns], ([row.get(column) for column in columns] for row in rows))
    lines = (writer.writerow([_cell(value, for_programs) for value in record]) for record in records)
    # Without the byte-order mark, Excel reads the file in the system's code page.
    return _chunks(lines if for_programs else chain(["\ufeff"], lines))


def jsonl_chunks(rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """Write one JSON object a line."""
    return _chunks(_encode(json_value(row)) + "\n" for row in rows)


def arrow_type(name: str) -> Any:
    """One of pyarrow's aliases, or `names` for a list of strings."""
    import pyarrow as pa

    return pa.list_(pa.string()) if name == "names" else pa.type_for_alias(name)


def parquet_chunks(schema: Any, rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """Write `rows` under a pyarrow schema, a row group at a time."""
    import pyarrow as pa

    rest = iter(rows)
    groups = iter(lambda: list(islice(rest, _ROW_GROUP)), [])
    return table_chunks(schema, (pa.Table.from_pylist(group, schema) for group in groups))


def table_chunks(schema: Any, tables: Iterable[Any]) -> Iterator[bytes]:
    """Write pyarrow tables as one Parquet file."""
    import pyarrow.parquet as pq

    sink = io.BytesIO()
    with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table)
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


def unguard(cell: str) -> str:
    """Take away the apostrophes that `csv_chunks` puts before formulas."""
    if cell.startswith("'") and _FORMULA.match(cell):
        cell = cell[1:]
    return _GUARD_INSIDE.sub(r"\1", cell)


def storable_text(text: str) -> str:
    """Drop NULs and replace lone surrogates, neither of which PostgreSQL takes."""
    if not text.isascii():
        text = _SURROGATE.sub("\ufffd", text)
    return text.replace("\0", "")


def json_value(value: object, depth: int = 0) -> Any:
    """Reduce `value` to what JSON and jsonb hold: dates become ISO 8601 text; NaN and binary data, null."""
    if isinstance(value, str):
        return storable_text(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if depth > MAX_NESTING:
        raise TooLargeError("too_deep", f"a value is nested more than {MAX_NESTING} levels deep")
    if isinstance(value, dict | Mapping):
        return {storable_text(str(key)): json_value(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(inner, depth + 1) for inner in value]
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else json_value(float(value))
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        try:
            return storable_text(value.decode())
        except UnicodeDecodeError:
            return None
    if hasattr(value, "tolist"):  # numpy scalars and arrays
        return json_value(value.tolist(), depth)
    return storable_text(str(value))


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
            yield "".join(waiting).encode()
            waiting, size = [], 0
    if waiting:
        yield "".join(waiting).encode()


def _cell(value: object, for_programs: bool) -> str:
    value = json_value(value)
    if value is None:
        return ""
    text = value if isinstance(value, str) else _encode(value)
    if _NUMBER.fullmatch(text):
        return text
    text = _CALL_INSIDE.sub(r"\1'", text)
    return "'" + text if _FORMULA.match(text) and not (for_programs and _INERT.match(text)) else text
