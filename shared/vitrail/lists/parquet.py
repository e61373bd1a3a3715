"""Parquet files, read a few pages at a time however large their row groups are."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vitrail.lists.source import MAX_RECORD_LENGTH, Source, broken, too_long, unreadable
from vitrail.lists.table import Record, Table
from vitrail.tables import json_value

_BATCH_ROWS = 256
_BATCH_BYTES = 2**20
_BLOB_BYTES = 2_000
# pyarrow reports damage as any of these, and values that Python cannot hold as the last two.
_FAILURES = (pa.ArrowException, OSError, ValueError, OverflowError)


def read_parquet(source: Source) -> Table:
    unpacked = source.unpacked_file()
    try:
        file = pq.ParquetFile(unpacked, buffer_size=2**16, pre_buffer=False)
        names = file.schema_arrow.names
        columns, row_bytes = _columns_to_read(file)
    except _FAILURES as error:
        raise unreadable(f"the Parquet file is cut short or damaged ({error})") from None
    if row_bytes > MAX_RECORD_LENGTH:
        raise too_long("a Parquet row")
    # Old writers store text, URLs included, as bytes.
    binary = [field.name for field in file.schema_arrow if pa.types.is_binary(field.type)]
    batch_rows = max(1, min(_BATCH_ROWS, _BATCH_BYTES // row_bytes))

    def records() -> Iterator[Record]:
        number = 0
        try:
            # One reader for the whole file would keep memory for each row group that it has passed.
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(batch_rows, [group], columns, use_threads=False):
                    for values in _rows(batch):
                        number += 1
                        for name in binary:
                            values[name] = json_value(values.get(name))
                        yield number, values
        except _FAILURES as error:
            raise broken(f"the Parquet data cannot be read ({error})") from None

    return Table("parquet", names, records, file.schema_arrow.remove_metadata().serialize().to_pybytes())


def _columns_to_read(file: Any) -> tuple[list[str], int]:
    """Every column but embedded files, and how many bytes those columns take in the widest rows."""
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    columns, row_bytes = [], 1
    for index, column in enumerate(file.schema):
        sizes = (group.column(index).total_uncompressed_size // max(1, group.num_rows) for group in groups)
        size = max(sizes, default=0)
        is_binary = column.physical_type == "BYTE_ARRAY" and column.logical_type.type == "NONE"
        if not (is_binary and size > _BLOB_BYTES):
            columns.append(column.path)
            row_bytes += size
    return columns, row_bytes


def _rows(batch: Any) -> list[dict[str, Any]]:
    columns = [_values(column) for column in batch.columns]
    return [dict(zip(batch.schema.names, values, strict=True)) for values in zip(*columns, strict=True)]


def _values(column: Any) -> list[Any]:
    """What Python cannot hold, such as the year 20000, is text, or else null. It costs no other value."""
    for convert in (_without_nanoseconds, _as_text) if len(column) == 1 else (_without_nanoseconds,):
        with suppress(*_FAILURES, LookupError):
            kind = _with_leaves(column.type, convert)
            return list((column if kind == column.type else column.cast(kind, safe=False)).to_pylist())
    if len(column) == 1:
        return [None]
    return [value for place in range(len(column)) for value in _values(column.slice(place, 1))]


def _with_leaves(kind: Any, convert: Callable[[Any], Any]) -> Any:
    if not kind.num_fields:
        return convert(kind)
    if pa.types.is_map(kind):
        return pa.map_(_with_leaves(kind.key_type, convert), _with_leaves(kind.item_type, convert))
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_with_leaves(field.type, convert)) for field in kind)
    inner = _with_leaves(kind.value_type, convert)
    return kind if inner == kind.value_type else pa.large_list(inner)


def _without_nanoseconds(kind: Any) -> Any:
    if getattr(kind, "unit", None) != "ns":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.time64("us") if pa.types.is_time64(kind) else pa.duration("us")


def _as_text(kind: Any) -> Any:
    return pa.string() if pa.types.is_temporal(kind) else kind
