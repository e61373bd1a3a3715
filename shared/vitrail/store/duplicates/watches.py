"""Watched jobs. Triggers queue each image that arrives in their collections, and an update takes some in."""

from typing import NamedTuple

from vitrail.store.db import locks
from vitrail.store.db.database import Cursor
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.jobs import jobs
from vitrail.store.jobs.jobs import Kind, NewJob

# An update is kept short, since review and deletion wait for its end. A long queue makes it longer.
_USUAL_UPDATE, _LARGEST_UPDATE, _UPDATES_IN_A_QUEUE = 500, 20_000, 10
_HOLD, _LONGEST_HOLD = "5 seconds", "1 minute"


class WatchRow(NamedTuple):
    id: int
    collection: str
    against: str | None
    findings: int
    waiting: int


def switch(cursor: Cursor, job_id: int, on: bool) -> None:
    """The caller has taken `block_arrivals`, and starts a full run, which sees all that came before."""
    cursor.execute("UPDATE duplicate_jobs SET watch = %s WHERE id = %s", [on, job_id])


def block_arrivals(cursor: Cursor) -> None:
    """Wait for the writers whose triggers may have run before a watch began."""
    locks.hold(cursor, locks.Lock.CATALOG)


def start_updates(cursor: Cursor) -> int:
    """Start one for each finished job that images wait for. Returns how many."""
    cursor.execute(
        f"""UPDATE duplicate_jobs SET is_update = true, new = 0 WHERE id = ANY(ARRAY(
                SELECT id FROM duplicate_jobs d
                WHERE watch AND finished_at IS NOT NULL AND NOT is_update
                    AND (held_at < now() - interval '{_HOLD}'
                         OR finished_at < now() - interval '{_LONGEST_HOLD}')
                    AND EXISTS (SELECT FROM duplicate_arrivals WHERE job_id = d.id)
                FOR NO KEY UPDATE SKIP LOCKED))
            RETURNING id, collection_id"""
    )
    started = cursor.fetchall()
    for job_id, collection_id in started:
        jobs.ensure(cursor, NewJob(Kind.DUPLICATES, job_id, "listing", collection_id))
    return len(started)


def hold(cursor: Cursor, job_id: int) -> None:
    """Put the next update off for a moment, because someone is at work on the findings."""
    cursor.execute("UPDATE duplicate_jobs SET held_at = now() WHERE id = %s", [job_id])


def count_arrivals(cursor: Cursor, job_id: int) -> int:
    cursor.execute("SELECT count(*) FROM duplicate_arrivals WHERE job_id = %s", [job_id])
    return int(cursor.fetchone().count)


def take_arrivals(cursor: Cursor, job: JobRow) -> list[int]:
    """The images of the next update."""
    limit = min(max(_USUAL_UPDATE, count_arrivals(cursor, job.id) // _UPDATES_IN_A_QUEUE), _LARGEST_UPDATE)
    cursor.execute(
        """DELETE FROM duplicate_arrivals WHERE job_id = %(id)s AND id = ANY(ARRAY(
               SELECT id FROM duplicate_arrivals WHERE job_id = %(id)s ORDER BY id LIMIT %(limit)s))
           RETURNING image_id""",
        {"id": job.id, "limit": limit},
    )
    return list({image_id for (image_id,) in cursor})


def drop_arrivals(cursor: Cursor, job: JobRow) -> None:
    """For a full run, before it lists its collections."""
    cursor.execute("DELETE FROM duplicate_arrivals WHERE job_id = %s", [job.id])


def listed(cursor: Cursor) -> list[WatchRow]:
    cursor.execute(
        """SELECT id, findings, (SELECT name FROM collections WHERE id = d.collection_id) AS collection,
               (SELECT name FROM collections WHERE id = against_id) AS against,
               (SELECT count(*) FROM duplicate_arrivals WHERE job_id = d.id) AS waiting
           FROM duplicate_jobs d WHERE watch ORDER BY id"""
    )
    return cursor.rows(WatchRow)
