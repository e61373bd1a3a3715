"""Data sets and their state."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from psycopg2.extras import Json

from vitrail.errors import NotFoundError
from vitrail.store.db.database import Cursor

DAYS_KEPT = 7


class DatasetRow(NamedTuple):
    id: int
    request: dict[str, Any]
    duplicates_job: int | None
    leak_jobs: list[int]
    plan: dict[str, Any] | None
    error: dict[str, str] | None


def create(
    cursor: Cursor, request: Mapping[str, Any], duplicates_job: int | None, leak_jobs: Sequence[int]
) -> int:
    cursor.execute(
        "INSERT INTO datasets (request, duplicates_job, leak_jobs) VALUES (%s, %s, %s::int[]) RETURNING id",
        [Json(request), duplicates_job, list(leak_jobs)],
    )
    return int(cursor.fetchone().id)


def get(cursor: Cursor, dataset_id: int, *, lock: bool = False) -> DatasetRow:
    cursor.execute(f"SELECT * FROM datasets WHERE id = %s {'FOR UPDATE' if lock else ''}", [dataset_id])
    if dataset := cursor.row(DatasetRow):
        return dataset
    raise NotFoundError(
        "no_dataset",
        f"There is no data set {dataset_id}. One is forgotten {DAYS_KEPT} days after its last use.",
    )


def settle(cursor: Cursor, dataset_id: int, *, plan: object = None, error: object = None) -> None:
    cursor.execute(
        "UPDATE datasets SET plan = %s, error = %s, used_at = now() WHERE id = %s",
        [plan and Json(plan), error and Json(error), dataset_id],
    )


def touch(cursor: Cursor, dataset_id: int) -> None:
    cursor.execute(
        "UPDATE datasets SET used_at = now() WHERE id = %s AND used_at < now() - interval '1 hour'",
        [dataset_id],
    )


def delete(cursor: Cursor, dataset_id: int) -> None:
    cursor.execute(
        "DELETE FROM datasets WHERE id = %(id)s; DELETE FROM dataset_samples WHERE dataset_id = %(id)s",
        {"id": dataset_id},
    )


def expire(cursor: Cursor) -> None:
    cursor.execute(
        "SELECT id FROM datasets WHERE used_at < now() - %s * interval '1 day' FOR UPDATE SKIP LOCKED",
        [DAYS_KEPT],
    )
    for (dataset_id,) in cursor.fetchall():
        delete(cursor, dataset_id)
