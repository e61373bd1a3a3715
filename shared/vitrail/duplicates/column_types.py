"""Writing a list's rows, which are stored as JSON, to Parquet with the types that their columns had."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

import pyarrow as pa
from pydantic import TypeAdapter

from vitrail.tables import parquet_chunks

_ROWS_AT_ONCE = 2000
_MISFITS = (pa.ArrowException, ValueError, TypeError, ArithmeticError)
_TIMEDELTA = TypeAdapter(timedelta)

Row = Mapping[str, Any]


def typed_parquet_chunks(
    columns: Sequence[str], declared: Mapping[str, Any], rows: Iterable[Row]
) -> Iterator[bytes]:
    """`rows` is read twice, as a file's types must be known before its first row is written.

    A column takes its declared type if its values fit, or else the type that they share. If they share none,
    it is text, with JSON for the values that are not.
    """
    fitting, inferred = dict(declared), dict.fromkeys(columns, pa.null())
    for page in _pages(rows):
        for name in columns:
            values = [row.get(name) for row in page]
            if name in fitting and not _fits(values, fitting[name]):
                del fitting[name]
            if name in inferred:
                inferred[name] = _widen(inferred[name], values)
    types = {name: kind for name, kind in inferred.items() if _can_be_written(kind)} | fitting
    schema = pa.schema((name, types.get(name, pa.string())) for name in columns)

    def cell(row: Row, name: str) -> Any:
        value = row.get(name)
        if name in types:
            return _restore(value, types[name])
        return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    yield from parquet_chunks(schema, ({name: cell(row, name) for name in columns} for row in rows))


def _pages(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rest = iter(rows)
    return iter(lambda: list(islice(rest, _ROWS_AT_ONCE)), [])


def _fits(values: Sequence[Any], kind: Any) -> bool:
    try:
        pa.array([_restore(value, kind) for value in values], kind)
    except _MISFITS:
        return False
    return True


def _widen(kind: Any, values: Sequence[Any]) -> Any:
    """The type that holds both. None if there is none."""
    with suppress(*_MISFITS):
        if kind is not None:
            schemas = [pa.schema({"column": one}) for one in (kind, pa.array(values).type)]
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return None


def _can_be_written(kind: Any) -> bool:
    """Parquet has no empty struct."""
    if kind is None or (pa.types.is_struct(kind) and not kind.num_fields):
        return False
    return all(_can_be_written(kind.field(place).type) for place in range(kind.num_fields))


def _restore(value: Any, kind: Any) -> Any:
    """Undo `tables.json_value`."""
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {field.name: _restore(dict(value).get(field.name), field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(_restore(key, kind.key_type), _restore(item, kind.item_type)) for key, item in value]
    if kind.num_fields:
        return [_restore(item, kind.value_type) for item in (value if isinstance(value, list) else [value])]
    if pa.types.is_time(kind):
        return time.fromisoformat(value)
    if pa.types.is_date(kind):
        return date.fromisoformat(value)
    if pa.types.is_timestamp(kind):
        return datetime.fromisoformat(value)
    if pa.types.is_duration(kind):
        return _TIMEDELTA.validate_python(value)
    if pa.types.is_decimal(kind):
        return Decimal(str(value))
    return float(value) if pa.types.is_floating(kind) else value
