"""A finished job's findings as a file."""

from collections.abc import Iterator
from typing import Any

from vitrail.context import Context
from vitrail.duplicates import groups
from vitrail.duplicates.models import FileRequest
from vitrail.duplicates.regrouping import finished_job
from vitrail.duplicates.rows import Rows
from vitrail.flags import flags_of
from vitrail.store.catalog import images
from vitrail.store.duplicates.jobs import JobRow
from vitrail.tables import arrow_type, csv_chunks, jsonl_chunks, parquet_chunks

# Each column with its type in Parquet.
_GROUP_COLUMNS = {
    "group": "int64",
    "keep": "bool",
    **dict.fromkeys(("collection", "url", "item"), "string"),
    **dict.fromkeys(("image_id", "width", "height", "bytes"), "int64"),
    **dict.fromkeys(("format", "outcome", "reason"), "string"),
    "duplicate_of": "int64",
    **dict.fromkeys(("review", "found_at"), "string"),
    "flags": "names",
}


def export(context: Context, job_id: int, request: FileRequest) -> Iterator[bytes]:
    job = finished_job(context, job_id)
    if request.what == "groups":
        lines = _group_lines(context, job, request.drop_variants)
        if request.type == "parquet":
            import pyarrow as pa

            return parquet_chunks(
                pa.schema({name: arrow_type(kind) for name, kind in _GROUP_COLUMNS.items()}), lines
            )
        return csv_chunks(list(_GROUP_COLUMNS), lines) if request.type == "csv" else jsonl_chunks(lines)

    rows = Rows(context, job, request)
    if request.type == "parquet":
        from vitrail.duplicates.column_types import typed_parquet_chunks

        return typed_parquet_chunks(rows.header.columns, rows.header.arrow_types(), rows)
    if request.type == "csv":
        return csv_chunks(rows.header.columns, rows, for_programs=request.kept_only)
    return jsonl_chunks(rows)


def _group_lines(context: Context, job: JobRow, drop_variants: bool) -> Iterator[dict[str, Any]]:
    """A line for each URL of each group, best first."""
    for group in groups.each(context, job, drop_variants):
        with context.database.transaction() as cursor:
            stored = images.by_id(cursor, list(group.members))
            times = {row: time.isoformat() for row, time in group.times(cursor, job).items()}
        for row, outcome in group.urls.items():
            if row.image_id in stored:
                line = stored[row.image_id]._asdict() | group.members[row.image_id]._asdict() | row._asdict()
                line |= (
                    outcome._asdict()
                    | {"found_at": times.get(row)}
                    | {"flags": flags_of(stored[row.image_id].scores)}
                )
                line |= {"group": group.id, "collection": job.collection if row.own else job.against}
                yield {column: line[column] for column in _GROUP_COLUMNS}
