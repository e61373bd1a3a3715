"""The leases of crawl sessions. When one expires, its URLs and permits go to others."""

from typing import NamedTuple

from vitrail.store.crawl import queue
from vitrail.store.db import locks
from vitrail.store.db.database import LEASE, Cursor
from vitrail.store.jobs.jobs import URGENT_JOB_WAITS


class Renewal(NamedTuple):
    now: float
    sessions: int
    running_crawls: list[int]
    must_yield: bool
    """An urgent job finds no free process, and this is the oldest session."""


def count(cursor: Cursor) -> int:
    cursor.execute("SELECT FROM crawl_sessions")
    return cursor.rowcount


def start(cursor: Cursor, worker: str, lease_seconds: float) -> int:
    cursor.execute(
        f"INSERT INTO crawl_sessions (worker, expires_at) VALUES (%s, {LEASE}) RETURNING id",
        [worker, lease_seconds],
    )
    return int(cursor.fetchall()[0].id)


def renew(cursor: Cursor, session_id: int, lease_seconds: float) -> Renewal | None:
    """Extend the lease. None means that it had run out and the work was given to others."""
    # Losing this transaction to a crash loses only claims, and those are checked when results are stored.
    cursor.execute("SET LOCAL synchronous_commit = off")
    cursor.execute(
        f"""UPDATE crawl_sessions SET expires_at = {LEASE} WHERE id = %s
            RETURNING extract(epoch FROM statement_timestamp())::float8 AS now,
                (SELECT count(*) FROM crawl_sessions) AS sessions,
                ARRAY(SELECT id FROM crawls WHERE state = 'running') AS running_crawls,
                {URGENT_JOB_WAITS} AND id = (SELECT min(id) FROM crawl_sessions) AS must_yield""",
        [lease_seconds, session_id],
    )
    return next((Renewal(*row) for row in cursor), None)


def close(cursor: Cursor, session_id: int) -> None:
    locks.hold(cursor, locks.Lock.SCHEDULE)
    cursor.execute("DELETE FROM crawl_sessions WHERE id = %s", [session_id])
    queue.release(cursor, [session_id], crashed=False)


def recover_expired(cursor: Cursor) -> int:
    """Release the work of sessions whose lease has expired, and count those sessions."""
    cursor.execute("SELECT FROM crawl_sessions WHERE expires_at < now()")
    if not cursor.rowcount:
        return 0
    locks.hold(cursor, locks.Lock.SCHEDULE)
    cursor.execute("DELETE FROM crawl_sessions WHERE expires_at < now() RETURNING id")
    expired = [session_id for (session_id,) in cursor]
    queue.release(cursor, expired, crashed=True)
    return len(expired)
