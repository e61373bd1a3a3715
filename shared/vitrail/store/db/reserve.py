"""Keeping the tables and the write-ahead log out of the disk's reserve.

At the reserve, a trigger on every table refuses INSERT and COPY with the error `disk_full`, so a new writer
or table needs no check of its own. Reads, updates and deletes go on.
"""

import math
from collections.abc import Iterable

from vitrail import disk
from vitrail.errors import UnavailableError
from vitrail.store.db import locks
from vitrail.store.db.database import Cursor

BOOKKEEPING = {
    *("migrations", "disk_reports", "workers", "fetch_rules"),  # To start up.
    *("logins", "image_counts"),  # To read.
    *("jobs", "origin_queues"),  # To put work aside.
}
"""Small tables that take rows at the reserve too."""

PLENTY = 8 * 2**30
"""With this much room, neither the log nor writers at the same moment can reach the reserve."""

_LOG_SEGMENT_BYTES = 16 * disk.MIB


def guard(cursor: Cursor, tables: Iterable[str]) -> None:
    """Give the trigger to those that lack it."""
    cursor.execute(
        """SELECT name FROM unnest(%s::text[]) name
           WHERE NOT EXISTS (
               SELECT FROM pg_trigger WHERE tgrelid = name::regclass AND tgname = 'keep_reserve')""",
        [sorted(set(tables) - BOOKKEEPING)],
    )
    for (table,) in cursor.fetchall():
        cursor.execute(
            f"CREATE TRIGGER keep_reserve BEFORE INSERT ON {table} EXECUTE FUNCTION keep_reserve()"
        )


def room(cursor: Cursor) -> int | None:
    """Free bytes beyond the reserve, measured now or else as reported. None if no process sees the disk."""
    if cursor.disk:
        return disk.room(cursor.disk)
    cursor.execute("SELECT disk_room()")
    reported: int | None = cursor.fetchone()[0]
    return reported


def is_reached(cursor: Cursor) -> bool:
    return (left := room(cursor)) is not None and left <= 0


def fits(cursor: Cursor, size: int) -> bool:
    """Whether a large write and its log leave the reserve whole. Those that ask take turns until commit."""
    if (left := room(cursor)) is None or left > PLENTY + 2 * size:
        return True
    locks.hold(cursor, locks.Lock.RESERVE)
    return (room(cursor) or 0) > 2 * size


def require(cursor: Cursor, size: int = 0) -> None:
    if is_reached(cursor) or (size and not fits(cursor, size)):
        raise UnavailableError("disk_full", disk.FULL)


def use(cursor: Cursor) -> None:
    """Let a transaction that must go on insert at the reserve. Call this before it takes any lock."""
    cursor.execute("SET LOCAL vitrail.may_use_reserve = on")
    if cursor.disk:
        recycle_log(cursor, disk.room(cursor.disk))


def report(cursor: Cursor, left: int) -> None:
    """Tell the processes that cannot see the disk."""
    cursor.execute("SELECT WHERE to_regclass('disk_reports') IS NULL")
    if cursor.rowcount:  # A migration is yet to make it.
        return
    cursor.execute(
        """SET LOCAL synchronous_commit = off;
           INSERT INTO disk_reports (room) SELECT %(room)s WHERE NOT EXISTS (
               SELECT FROM disk_reports WHERE room = %(room)s AND reported_at > now() - interval '1 minute')
           ON CONFLICT (only_row) DO UPDATE SET room = excluded.room, reported_at = now()""",
        {"room": math.ceil(left / disk.MIB) * disk.MIB},  # Rounded, so that it seldom has to be written.
    )


def may_recycle_log(cursor: Cursor) -> bool:
    cursor.execute("SELECT FROM pg_roles WHERE rolname = 'pg_checkpoint' AND pg_has_role(oid, 'USAGE')")
    return bool(cursor.rowcount)


def recycle_log(cursor: Cursor, left: int) -> None:
    """Ask for a checkpoint once the log is large for the room that is left, if this user may.

    Until a checkpoint, the log grows with every change, deletes too, by as much as `max_wal_size`.
    """
    if left > PLENTY or not may_recycle_log(cursor):
        return
    cursor.execute(
        "SELECT WHERE pg_current_wal_insert_lsn() - (pg_control_checkpoint()).redo_lsn > %s",
        [max(left // 4, _LOG_SEGMENT_BYTES)],
    )
    if cursor.rowcount:
        cursor.execute("SET LOCAL statement_timeout = 0; CHECKPOINT")
