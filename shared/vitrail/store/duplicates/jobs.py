"""Duplicates jobs: their state and progress."""

from datetime import datetime
from typing import NamedTuple

from vitrail.errors import NotFoundError
from vitrail.store.db import locks
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans

_SELECT = """SELECT *, (SELECT name FROM collections WHERE id = collection_id) AS collection,
                 (SELECT name FROM collections WHERE id = against_id) AS against
             FROM duplicate_jobs"""


class JobRow(NamedTuple):
    id: int
    collection_id: int
    collection: str
    against_id: int | None
    against: str | None
    level: str
    state: str
    error: str | None
    step: str
    epoch: int
    step_done: int
    step_total: int
    images: int
    new: int
    groups: int | None
    copies: int | None
    started_at: datetime
    finished_at: datetime | None


def start(cursor: Cursor, collection_id: int, against_id: int | None, level: str) -> int:
    """Create the job, or have it look at its collections again. What it has checked stays checked."""
    values = [collection_id, against_id, level]
    # An insert that conflicts would use up an id.
    cursor.execute(
        """UPDATE duplicate_jobs
           SET state = 'running', error = NULL, step = 'listing', epoch = epoch + 1, finished_at = NULL,
               step_done = 0, step_total = 0,
               started_at = CASE state WHEN 'done' THEN now() ELSE started_at END,
               new = CASE state WHEN 'done' THEN 0 ELSE new END
           WHERE (collection_id, against_id, level) IS NOT DISTINCT FROM (%s, %s, %s) RETURNING id""",
        values,
    )
    if not cursor.rowcount:
        cursor.execute(
            """INSERT INTO duplicate_jobs (collection_id, against_id, level) VALUES (%s, %s, %s)
               ON CONFLICT (collection_id, against_id, level) DO UPDATE SET state = 'running' RETURNING id""",
            values,
        )
    return int(cursor.fetchone().id)


def get(cursor: Cursor, job_id: int) -> JobRow:
    cursor.execute(f"{_SELECT} WHERE id = %s", [job_id])
    if job := cursor.row(JobRow):
        return job
    raise NotFoundError("no_job", f"There is no duplicates job {job_id}.")


def newest(cursor: Cursor, before: float | None, limit: int) -> list[JobRow]:
    cursor.execute(
        f"{_SELECT} WHERE %(before)s IS NULL OR id < %(before)s ORDER BY id DESC LIMIT %(limit)s",
        {"before": before, "limit": limit},
    )
    return cursor.rows(JobRow)


def running(cursor: Cursor) -> list[JobRow]:
    """The one that has waited longest comes first."""
    cursor.execute(f"{_SELECT} WHERE state = 'running' ORDER BY worked_at")
    return cursor.rows(JobRow)


def halt(cursor: Cursor, job_id: int, error: str | None = None) -> None:
    cursor.execute(
        "UPDATE duplicate_jobs SET state = %s, error = %s WHERE id = %s AND state = 'running'",
        ["failed" if error else "paused", error, job_id],
    )


def delete(cursor: Cursor, job_id: int) -> None:
    locks.hold(cursor, locks.Lock.CATALOG, shared=True)
    cursor.execute("DELETE FROM duplicate_jobs WHERE id = %s", [job_id])


def lock(cursor: Cursor, job: JobRow, *, wait: bool) -> bool:
    """Begin to write for a job, unless it has moved on since it was read. No image is deleted meanwhile."""
    force_index_scans(cursor)
    locks.hold(cursor, locks.Lock.CATALOG, shared=True)
    cursor.execute(
        f"""SELECT FROM duplicate_jobs WHERE id = %s AND epoch = %s
            FOR NO KEY UPDATE {"" if wait else "SKIP LOCKED"}""",
        [job.id, job.epoch],
    )
    return bool(cursor.rowcount)


def count_members(cursor: Cursor, job_id: int, new: int) -> None:
    cursor.execute(
        """UPDATE duplicate_jobs
           SET new = new + %(new)s, images = (SELECT count(*) FROM duplicate_members WHERE job_id = %(job)s)
           WHERE id = %(job)s""",
        {"job": job_id, "new": new},
    )


def begin_step(cursor: Cursor, job_id: int, step: str, total: int) -> None:
    cursor.execute(
        """UPDATE duplicate_jobs SET step = %s, step_total = %s, step_done = 0, epoch = epoch + 1
           WHERE id = %s""",
        [step, total, job_id],
    )


def count_done(cursor: Cursor, job_id: int, done: int) -> None:
    cursor.execute(
        "UPDATE duplicate_jobs SET step_done = step_done + %s, worked_at = now() WHERE id = %s",
        [done, job_id],
    )


def finish(cursor: Cursor, job_id: int, groups: int, copies: int) -> None:
    begin_step(cursor, job_id, "done", 0)
    cursor.execute(
        """UPDATE duplicate_jobs SET state = 'done', groups = %s, copies = %s, finished_at = clock_timestamp()
           WHERE id = %s""",
        [groups, copies, job_id],
    )
