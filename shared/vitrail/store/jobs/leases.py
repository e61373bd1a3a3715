"""Leases: the right to take one step of a job.

A job goes through stages. In each it has a position, the last id handed out, which serves as its checkpoint.
Every write here first checks that the lease still stands, so a step that was given up for dead, or whose job
has started over, commits nothing.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from vitrail.store.db import rates
from vitrail.store.db.database import LEASE, Cursor
from vitrail.store.jobs.jobs import RUNNABLE, Kind


class LeaseLostError(Exception):
    """The step is void, and its transaction must roll back."""


class Lease(NamedTuple):
    id: int
    job_id: int
    kind: Kind
    subject: int
    stage: str
    position: int
    """The job's, when the lease began."""


def claim(
    cursor: Cursor, worker: str, kinds: Collection[Kind], seconds: float, preferred: int | None
) -> Lease | None:
    """Lease an urgent job, or else the preferred one, or else the one that has waited longest."""
    cursor.execute(
        f"""SET LOCAL synchronous_commit = off;
            SELECT id FROM jobs WHERE kind = ANY(%s) AND {RUNNABLE}
            ORDER BY urgent DESC, id IS DISTINCT FROM %s, due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED""",
        [list(kinds), preferred],
    )
    if not (found := cursor.fetchone()):
        return None
    # Checked again under the lock, as another worker may have leased it since the first look began.
    cursor.execute(
        f"""DELETE FROM job_leases WHERE job_id = %s AND expires_at <= now();
            WITH job AS (SELECT * FROM jobs WHERE id = %s AND {RUNNABLE}), lease AS (
                INSERT INTO job_leases (job_id, worker, expires_at) SELECT id, %s, {LEASE} FROM job
                RETURNING id, job_id)
            SELECT lease.*, kind, subject, stage, position FROM lease, job""",
        [found.id, found.id, worker, seconds],
    )
    return cursor.row(Lease)


def renew(cursor: Cursor, lease: Lease, seconds: float) -> None:
    cursor.execute(f"UPDATE job_leases SET expires_at = {LEASE} WHERE id = %s", [seconds, lease.id])


def release(cursor: Cursor, lease: Lease, delay: float) -> None:
    """The job's next step may begin after `delay` seconds."""
    cursor.execute("SET LOCAL synchronous_commit = off")
    _update(cursor, lease, "due_at = now() + %s * interval '1 second'", delay)
    cursor.execute("DELETE FROM job_leases WHERE id = %s", [lease.id])


def fail(cursor: Cursor, lease: Lease, error: str) -> None:
    _update(cursor, lease, "state = 'failed', error = %s", error)


def hold(cursor: Cursor, lease: Lease) -> int:
    """Lock the job until the transaction ends, and return its position. Raises `LeaseLostError`."""
    cursor.execute("SELECT position FROM jobs WHERE id = %s FOR NO KEY UPDATE", [lease.job_id])
    job = cursor.fetchone()
    cursor.execute("SELECT FROM job_leases WHERE id = %s", [lease.id])
    if not cursor.rowcount:
        raise LeaseLostError
    return int(job.position)


def take_batch(
    cursor: Cursor, lease: Lease, waiting_after: Callable[[int], Sequence[int]]
) -> list[int] | None:
    """Share out a parallel stage's work. `waiting_after` gives the next ids that need it, in order.

    At the end of the ids it starts over, which finds what a killed or hurried step left undone. It returns
    None while others still work on their batches, and no ids once the stage is complete.
    """
    position = hold(cursor, lease)
    if not (ids := list(waiting_after(position))) and position:
        cursor.execute(
            """DELETE FROM job_leases WHERE job_id = %(job_id)s AND id <> %(id)s AND expires_at <= now();
               SELECT FROM job_leases WHERE job_id = %(job_id)s AND id <> %(id)s AND has_batch""",
            lease._asdict(),
        )
        if cursor.rowcount:
            return None
        ids = list(waiting_after(0))
    if ids:
        cursor.execute("UPDATE job_leases SET has_batch = true WHERE id = %s", [lease.id])
    cursor.execute("UPDATE jobs SET position = %s WHERE id = %s", [ids[-1] if ids else 0, lease.job_id])
    return ids


def advance(cursor: Cursor, lease: Lease, done: int, position: int | None = None) -> None:
    """Count progress. A stage with one worker at a time moves its own position, along with the work."""
    _update(
        cursor,
        lease,
        f"done = done + %s, {rates.ADD_TO_RECENT}, position = coalesce(%s, position)",
        done,
        done,
        position,
    )


def begin_stage(cursor: Cursor, lease: Lease, stage: str, total: int = 0, *, parallel: bool = False) -> None:
    """Other steps that are under way become void."""
    changes = (
        "stage = %s, total = %s, parallel = %s, position = 0, done = 0, recent = 0, stage_began_at = DEFAULT"
    )
    _update(cursor, lease, changes, stage, total, parallel)
    cursor.execute("DELETE FROM job_leases WHERE job_id = %s AND id <> %s", [lease.job_id, lease.id])


def finish(cursor: Cursor, lease: Lease) -> None:
    hold(cursor, lease)
    cursor.execute("DELETE FROM jobs WHERE id = %s", [lease.job_id])


def _update(cursor: Cursor, lease: Lease, changes: str, *values: object) -> None:
    hold(cursor, lease)
    cursor.execute(f"UPDATE jobs SET {changes} WHERE id = %s", [*values, lease.job_id])
