"""Asking for background jobs, watching them, and pausing them.

Take any advisory lock, and lock the job's subject, before writing to its row here.
"""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple

from vitrail.errors import NotFoundError
from vitrail.store.db import rates
from vitrail.store.db.database import Cursor

State = Literal["running", "paused", "failed"]

LIVE_LEASES = "SELECT worker FROM job_leases WHERE job_id = jobs.id AND expires_at > now()"
RUNNABLE = f"state = 'running' AND due_at <= now() AND (parallel OR NOT EXISTS ({LIVE_LEASES}))"
"""The jobs that a free process may take a step of."""

URGENT_JOB_WAITS = f"""EXISTS (
    SELECT FROM jobs WHERE urgent AND due_at < now() - interval '0.5 seconds' AND {RUNNABLE})"""


class Kind(StrEnum):
    """Beside each kind stands what its subject is."""

    DUPLICATES = "duplicates"  # the id of a duplicates job
    CLASSES = "classes"  # a collection's id
    RANKING = "ranking"  # a collection's id
    INDEX = "index"  # the number of a key space
    REKEY = "rekey"  # the new key version
    FLAGS = "flags"  # always 0
    OBJECTS = "objects"  # 0
    OBJECTS_OFF = "objects_off"  # 0
    SUBJECT = "subject"  # the version of a model
    OVERVIEW = "overview"  # a collection's id
    SYNC = "sync"  # a crawl's id
    DATASET = "dataset"  # a data set's id
    CLEANUP = "cleanup"  # always 0
    KEPT_CHECK = "kept_check"  # always 0


GENERAL_KINDS = [kind for kind in Kind if kind != Kind.SUBJECT]
"""Those that need no model."""


class NewJob(NamedTuple):
    kind: Kind
    subject: int
    stage: str
    collection_id: int | None = None
    """The job is deleted with this collection."""
    urgent: bool = False
    """Someone waits for it and it is short, so a crawl makes way for it."""
    delay: float = 0


class JobRow(NamedTuple):
    id: int
    kind: Kind
    subject: int
    collection: str | None
    state: State
    error: str | None
    stage: str
    done: int
    total: int
    stage_began_at: datetime
    seconds_left: float | None
    workers: list[str]


_INSERT = """INSERT INTO jobs (kind, subject, stage, collection_id, urgent, due_at)
             VALUES (%s, %s, %s, %s, %s, now() + %s * interval '1 second')
             ON CONFLICT (kind, subject) DO UPDATE"""
_RATE = rates.per_second("stage_began_at")
_SELECT = f"""SELECT *, CASE WHEN state = 'running' AND total > done
                      AND recent_at > now() - interval '1 minute'
                      THEN ceil((total - done) / nullif({_RATE}, 0))::float8 END AS seconds_left,
                  ARRAY({LIVE_LEASES} ORDER BY 1) AS workers,
                  (SELECT name FROM collections WHERE id = collection_id) AS collection
              FROM jobs"""


def ensure(cursor: Cursor, job: NewJob) -> None:
    """Create the job unless it exists. One that exists cannot finish before this transaction ends."""
    cursor.execute(f"{_INSERT} SET urgent = excluded.urgent", job)


def restart(cursor: Cursor, job: NewJob) -> None:
    """Run the job from its first stage, even if it was paused or failed. Steps under way are void."""
    cursor.execute(
        f"""{_INSERT} SET state = 'running', error = NULL, stage = excluded.stage, parallel = false,
                position = 0, done = 0, total = 0, stage_began_at = DEFAULT, due_at = excluded.due_at
            RETURNING id""",
        job,
    )
    cursor.execute("DELETE FROM job_leases WHERE job_id = %s", cursor.fetchone())


def delete(cursor: Cursor, kind: Kind, subject: int) -> None:
    cursor.execute("DELETE FROM jobs WHERE kind = %s AND subject = %s", [kind, subject])


def get(cursor: Cursor, job_id: int) -> JobRow:
    cursor.execute(f"{_SELECT} WHERE id = %s", [job_id])
    if job := cursor.row(JobRow):
        return job
    raise NotFoundError("no_job", f"There is no background job {job_id}. It may have finished.")


def find(cursor: Cursor, kind: Kind, subject: int) -> JobRow | None:
    cursor.execute(f"{_SELECT} WHERE kind = %s AND subject = %s", [kind, subject])
    return cursor.row(JobRow)


def listed(cursor: Cursor) -> list[JobRow]:
    cursor.execute(f"{_SELECT} ORDER BY id")
    return cursor.rows(JobRow)


def any_running(cursor: Cursor, kind: Kind) -> bool:
    cursor.execute("SELECT FROM jobs WHERE kind = %s AND state = 'running' LIMIT 1", [kind])
    return bool(cursor.rowcount)


def pause(cursor: Cursor, job_id: int) -> None:
    """Steps under way still finish."""
    cursor.execute("UPDATE jobs SET state = 'paused' WHERE id = %s AND state = 'running'", [job_id])


def resume(cursor: Cursor, job_id: int) -> None:
    cursor.execute("UPDATE jobs SET state = 'running', error = NULL, due_at = now() WHERE id = %s", [job_id])


def processes_wanted(cursor: Cursor, kinds: Collection[Kind], processes: int) -> int:
    """How many of this many processes could take a step now."""
    cursor.execute(f"SELECT parallel FROM jobs WHERE kind = ANY(%s) AND {RUNNABLE}", [list(kinds)])
    return min(sum(processes if parallel else 1 for (parallel,) in cursor), processes)
