"""Leases: the windows that workers run, and the host slots those hold."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from vitrail.store import locks, queue
from vitrail.store.database import Cursor

LEASE = "statement_timestamp() + %s * interval '1 second'"


class Renewal(NamedTuple):
    now: float
    windows: int
    running_crawls: list[int]


def live_processes(cursor: Cursor) -> int:
    cursor.execute("SELECT processes FROM workers WHERE expires_at > now()")
    return sum(processes for (processes,) in cursor)


def count(cursor: Cursor) -> int:
    cursor.execute("SELECT FROM windows")
    return cursor.rowcount


def open_window(cursor: Cursor, worker: str, lease_seconds: float) -> int:
    cursor.execute(
        f"INSERT INTO windows (worker, expires_at) VALUES (%s, {LEASE}) RETURNING id", [worker, lease_seconds]
    )
    return int(cursor.fetchall()[0].id)


def renew(cursor: Cursor, window_id: int, lease_seconds: float) -> Renewal | None:
    """Extend the lease. None means that it had run out and the work was given to others."""
    # Losing this transaction to a crash loses only claims, and those are checked when results are stored.
    cursor.execute("SET LOCAL synchronous_commit = off")
    cursor.execute(
        f"""UPDATE windows SET expires_at = {LEASE} WHERE id = %s
            RETURNING extract(epoch FROM statement_timestamp())::float8 AS now,
                (SELECT count(*) FROM windows) AS windows,
                ARRAY(SELECT id FROM crawls WHERE state = 'running') AS running_crawls""",
        [lease_seconds, window_id],
    )
    return next((Renewal(*row) for row in cursor), None)


def close(cursor: Cursor, window_id: int) -> None:
    locks.hold(cursor, locks.Lock.SCHEDULE)
    cursor.execute("DELETE FROM windows WHERE id = %s", [window_id])
    queue.release(cursor, [window_id], crashed=False)


def recover_expired(cursor: Cursor) -> int:
    """Give the work of windows that have gone silent to others, and count those windows."""
    cursor.execute("SELECT FROM windows WHERE expires_at < now()")
    if not cursor.rowcount:
        return 0
    locks.hold(cursor, locks.Lock.SCHEDULE)
    cursor.execute("DELETE FROM windows WHERE expires_at < now() RETURNING id")
    expired = [window_id for (window_id,) in cursor]
    queue.release(cursor, expired, crashed=True)
    return len(expired)


def taken_slots(cursor: Cursor, hosts: Collection[str]) -> Counter[str]:
    cursor.execute("SELECT host FROM slots WHERE host = ANY(%s)", [list(hosts)])
    return Counter(host for (host,) in cursor)


def take_slots(cursor: Cursor, window_id: int, hosts: Sequence[str]) -> list[int]:
    """Return a slot id for each of `hosts`, in their order."""
    if not hosts:
        return []
    cursor.execute(
        "INSERT INTO slots (window_id, host) SELECT %s, unnest(%s::text[]) RETURNING id",
        [window_id, list(hosts)],
    )
    return [slot_id for (slot_id,) in cursor]


def free_slots(cursor: Cursor, slot_ids: Sequence[int]) -> None:
    if slot_ids:
        cursor.execute("DELETE FROM slots WHERE id = ANY(%s)", [list(slot_ids)])
