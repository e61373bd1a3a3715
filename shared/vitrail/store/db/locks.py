"""Advisory locks. To avoid deadlocks, take them in the order listed here, and before any row lock."""

from collections.abc import Iterable
from enum import IntEnum

from vitrail.store.db.database import Cursor


class Lock(IntEnum):
    MIGRATION = 1
    # One per collection. Held to change its classes or their members.
    CLASSES = 20
    # Shared to tie a row to an image, exclusive to drop images that no row holds.
    CATALOG = 2
    # One per crawl. Shared to store its results, exclusive to add rows or to change many at once.
    CRAWL = 3
    # Held from measuring the room for a large write until that write commits.
    RESERVE = 30
    # Held while host permits and origin queues change, so that two workers never take the same permit.
    SCHEDULE = 4
    # These pick the one process that asks for a checkpoint, or counts images. Nobody waits for them.
    CHECKPOINT = 31
    COUNT = 32


def hold(cursor: Cursor, lock: Lock, subject: int = 0, *, shared: bool = False) -> None:
    """Wait for the lock and keep it until the transaction ends."""
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    cursor.execute(f"SELECT {function}(%s, %s)", [lock.value, subject % 2**31])


def try_hold(cursor: Cursor, lock: Lock) -> bool:
    """Take the lock if it is free, and keep it until the transaction ends."""
    cursor.execute("SELECT WHERE pg_try_advisory_xact_lock(%s, 0)", [lock.value])
    return bool(cursor.rowcount)


def hold_crawls(cursor: Cursor, crawl_ids: Iterable[int], *, shared: bool = False) -> None:
    for crawl_id in sorted(set(crawl_ids)):
        hold(cursor, Lock.CRAWL, crawl_id, shared=shared)
