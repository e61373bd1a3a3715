"""Taking a checked list's columns from the Parquet files that it was read from.

The server stores rows as JSON, which has no place for embedded files, binary hashes, NaN or nanoseconds.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vitrail import disk
from vitrail.errors import InputError
from vitrail.tables import table_chunks

_ROWS_AT_ONCE = 4096
_ADDED = ("outcome", "group", "keep", "reason", "line", "flags", "list", "review")


def can_restore(paths: Sequence[Path]) -> bool:
    """They must be Parquet files with one schema."""
    try:
        first, *rest = map(pq.read_schema, paths)
    except (pa.ArrowException, OSError):
        return False
    return len(set(first.names)) == len(first.names) and all(schema == first for schema in rest)


def restore(
    checked: Iterable[bytes], paths: Sequence[Path], url_columns: Collection[str | None], kept_only: bool
) -> Iterator[bytes]:
    """`checked` is a Parquet file of every row. Its URLs stay, as a cell with several gave several rows."""
    with disk.temporary_file() as file:
        file.writelines(checked)
        file.seek(0)
        rows, source = pq.ParquetFile(file), pq.read_schema(paths[0])
        extra = {
            name.split("vitrail_")[-1]: name for name in rows.schema_arrow.names if name not in source.names
        }
        ours = {role: name for role, name in extra.items() if role in _ADDED}
        names = [name for name in rows.schema_arrow.names if not (kept_only and name in ours.values())]
        original = {name for name in source.names if name not in url_columns and name in names}
        schema = pa.schema((source if name in original else rows.schema_arrow).field(name) for name in names)

        def tables() -> Iterator[Any]:
            # The rows of one record share their line and list.
            listed = (row for batch in rows.iter_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())
            by_record = groupby(listed, itemgetter(ours["line"], ours.get("list", ours["line"])))
            for path in paths:
                for batch in pq.ParquetFile(path).iter_batches(_ROWS_AT_ONCE):
                    records = [list(of_record) for _, of_record in islice(by_record, len(batch))]
                    if len(records) < len(batch):
                        raise _changed()
                    wanted = [
                        (place, row)
                        for place, of_record in enumerate(records)
                        for row in of_record
                        if not (kept_only and row[ours["keep"]] is False)
                    ]
                    taken = batch.take(pa.array([place for place, _ in wanted], pa.int64()))
                    columns = [
                        taken[name] if name in original else [row[name] for _, row in wanted]
                        for name in names
                    ]
                    yield pa.table(columns, schema=schema)
            if next(by_record, None):
                raise _changed()

        yield from table_chunks(schema, tables())


def _changed() -> InputError:
    return InputError("list_changed", "The list has changed since it was read, so no file was written.")
