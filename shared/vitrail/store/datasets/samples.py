"""A data set's samples, numbered from 0 through all its splits."""

from typing import Any, NamedTuple

from vitrail.store.datasets.candidates import Candidates, Column
from vitrail.store.db.bulk import copy_csv
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans

_ROWS_AT_ONCE = 100_000
_WITH_ROWS = """dataset_samples s, LATERAL (
    SELECT * FROM list_rows WHERE crawl_id = s.crawl_id AND position = s.position
        AND image_id + 0 = s.image_id OFFSET 0) r"""
_INTACT = f"""{_WITH_ROWS}, LATERAL (
        SELECT * FROM kept_images WHERE image_id = s.image_id AND NOT lost OFFSET 0) kept
    WHERE dataset_id = %s AND number >= %s AND number < %s"""


class SampleRow(NamedTuple):
    number: int
    image_id: int
    size: int
    url: str
    item: str | None
    metadata: dict[str, Any]
    name: str
    """This and the next two are of its kept file."""
    bytes: int
    kept_size: int


def add(cursor: Cursor, dataset_id: int, rows: Candidates, chosen: Column) -> None:
    for first in range(0, len(chosen), _ROWS_AT_ONCE):
        part = chosen[first : first + _ROWS_AT_ONCE]
        columns = (
            column[part].tolist() for column in (rows.crawl_id, rows.position, rows.image_id, rows.size)
        )
        numbered = (
            (dataset_id, number, *row) for number, row in enumerate(zip(*columns, strict=True), first)
        )
        target = "dataset_samples (dataset_id, number, crawl_id, position, image_id, size)"
        copy_csv(cursor, target, numbered, never_null="size")


def column_types(cursor: Cursor, dataset_id: int) -> dict[str, str]:
    """Each metadata column with the one Parquet type that holds its values in all shards."""
    cursor.execute(
        f"""SET LOCAL statement_timeout = 0;
            SELECT key, CASE
                WHEN bool_and(jsonb_typeof(value) = 'boolean') THEN 'bool'
                WHEN NOT bool_and(jsonb_typeof(value) = 'number') THEN 'string'
                WHEN bool_and(value::text ~ '^-?[0-9]{{1,19}}$' AND value BETWEEN '-9223372036854775808'
                    AND '9223372036854775807') THEN 'int64'
                WHEN bool_or(value::text ~ '^-?[0-9]{{16,}}$') THEN 'string'
                ELSE 'double' END
            FROM {_WITH_ROWS}, jsonb_each(r.metadata) WHERE dataset_id = %s AND value <> 'null'
            GROUP BY key ORDER BY key""",
        [dataset_id],
    )
    return dict(cursor.fetchall())


def page(cursor: Cursor, dataset_id: int, numbers: range) -> list[SampleRow]:
    """Those that still have their row and their file."""
    force_index_scans(cursor)
    cursor.execute(
        f"""SELECT number, s.image_id, s.size, url, item, metadata, name, bytes, kept.size AS kept_size
            FROM {_INTACT} ORDER BY number""",
        [dataset_id, numbers.start, numbers.stop],
    )
    return [SampleRow(*row) for row in cursor]


def count_intact(cursor: Cursor, dataset_id: int, numbers: range) -> int:
    force_index_scans(cursor)
    cursor.execute(f"SELECT count(*) FROM {_INTACT}", [dataset_id, numbers.start, numbers.stop])
    return int(cursor.fetchone()[0])
