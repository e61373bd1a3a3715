"""Duplicates jobs: their state and progress."""

from datetime import datetime
from typing import NamedTuple

from vitrail.errors import NotFoundError
from vitrail.store.db import locks
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.jobs import jobs, leases
from vitrail.store.jobs.jobs import Kind, NewJob
from vitrail.store.jobs.leases import Lease

# A duplicates job has finished when it has no background job.
_SELECT = f"""SELECT d.*, (SELECT name FROM collections WHERE id = d.collection_id) AS collection,
                  (SELECT name FROM collections WHERE id = against_id) AS against,
                  coalesce(state::text, 'done') AS state, error, coalesce(stage, 'done') AS step,
                  coalesce(done, 0) AS step_done, coalesce(total, 0) AS step_total, stage_began_at,
                  EXISTS (SELECT FROM scratch_collections WHERE collection_id = d.collection_id) AS is_scratch
              FROM duplicate_jobs d LEFT JOIN jobs ON kind = '{Kind.DUPLICATES}' AND subject = d.id"""


class JobRow(NamedTuple):
    id: int
    collection_id: int
    collection: str
    against_id: int | None
    against: str | None
    is_scratch: bool
    level: str
    state: str
    error: str | None
    step: str
    stage_began_at: datetime | None
    step_done: int
    step_total: int
    images: int
    own_images: int
    other_images: int
    new: int
    groups: int | None
    copies: int | None
    variants: int | None
    accepted: int | None
    searched_through: int
    watch: bool
    is_update: bool
    last_found_at: datetime
    first_finished_at: datetime | None
    started_at: datetime
    finished_at: datetime | None


def start(cursor: Cursor, collection_id: int, against_id: int | None, level: str) -> int:
    """Create the job, or have it look at its collections again. What it has checked stays checked."""
    values = [collection_id, against_id, level]
    # An insert that conflicts would use up an id.
    cursor.execute(
        """UPDATE duplicate_jobs
           SET finished_at = NULL, started_at = CASE WHEN finished_at IS NULL THEN started_at ELSE now() END,
               new = CASE WHEN finished_at IS NULL OR is_update THEN new ELSE 0 END, is_update = false
           WHERE (collection_id, against_id, level) IS NOT DISTINCT FROM (%s, %s, %s) RETURNING id""",
        values,
    )
    if not cursor.rowcount:
        cursor.execute(
            """INSERT INTO duplicate_jobs (collection_id, against_id, level) VALUES (%s, %s, %s)
               ON CONFLICT (collection_id, against_id, level) DO UPDATE SET finished_at = NULL
               RETURNING id""",
            values,
        )
    job_id = int(cursor.fetchone().id)
    jobs.restart(cursor, NewJob(Kind.DUPLICATES, job_id, "listing", collection_id))
    return job_id


def get(cursor: Cursor, job_id: int) -> JobRow:
    cursor.execute(f"{_SELECT} WHERE d.id = %s", [job_id])
    if job := cursor.row(JobRow):
        return job
    raise NotFoundError("no_job", f"There is no duplicates job {job_id}.")


def newest(cursor: Cursor, before: float | None, limit: int) -> list[JobRow]:
    cursor.execute(
        f"{_SELECT} WHERE %(before)s IS NULL OR d.id < %(before)s ORDER BY d.id DESC LIMIT %(limit)s",
        {"before": before, "limit": limit},
    )
    return cursor.rows(JobRow)


def delete(cursor: Cursor, job_id: int) -> None:
    locks.hold(cursor, locks.Lock.CATALOG, shared=True)
    cursor.execute("DELETE FROM duplicate_jobs WHERE id = %s", [job_id])


def lock(cursor: Cursor, job_id: int, *, to_delete_rows: bool = False) -> None:
    """Begin to write for a job. Nobody else deletes a row or an image meanwhile."""
    force_index_scans(cursor)
    locks.hold(cursor, locks.Lock.CATALOG, shared=not to_delete_rows)
    cursor.execute("SELECT FROM duplicate_jobs WHERE id = %s FOR NO KEY UPDATE", [job_id])


def lock_for_step(cursor: Cursor, lease: Lease) -> None:
    """Raises `LeaseLostError`."""
    lock(cursor, lease.subject)
    leases.hold(cursor, lease)


def count_members(cursor: Cursor, job_id: int) -> None:
    cursor.execute(
        """UPDATE duplicate_jobs SET (images, own_images, other_images) = (
               SELECT count(*), count(*) FILTER (WHERE own), count(*) FILTER (WHERE other)
               FROM duplicate_members WHERE job_id = %(job)s)
           WHERE id = %(job)s""",
        {"job": job_id},
    )


def count_new(cursor: Cursor, job_id: int, new: int) -> None:
    cursor.execute("UPDATE duplicate_jobs SET new = new + %s WHERE id = %s", [new, job_id])


def count_groups(cursor: Cursor, job_id: int) -> None:
    cursor.execute(
        """UPDATE duplicate_jobs SET (groups, accepted, copies, variants) = (
               SELECT count(*), count(*) FILTER (WHERE accepted), coalesce(sum(copies), 0),
                   coalesce(sum(variants), 0)
               FROM duplicate_members WHERE job_id = %(job)s AND listed)
           WHERE id = %(job)s""",
        {"job": job_id},
    )


def finish(cursor: Cursor, job_id: int) -> None:
    count_groups(cursor, job_id)
    cursor.execute(
        """UPDATE duplicate_jobs SET finished_at = clock_timestamp(), is_update = false,
               first_finished_at = coalesce(first_finished_at, greatest(clock_timestamp(), last_found_at))
           WHERE id = %s""",
        [job_id],
    )
