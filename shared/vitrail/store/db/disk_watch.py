"""A thread in each process that sees PostgreSQL's disk. It reports the room, and keeps the log small."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from vitrail import disk
from vitrail.errors import VitrailError
from vitrail.store.db import locks, reserve
from vitrail.store.db.database import Database

_SECONDS = 0.25
_SECONDS_WITH_PLENTY = 5

_log = logging.getLogger(__name__)


def start(database: Database, stopping: threading.Event) -> threading.Thread:
    thread = threading.Thread(target=_watch, args=(database, stopping), name="disk", daemon=True)
    thread.start()
    return thread


@contextmanager
def running(database: Database) -> Iterator[None]:
    stopping = threading.Event()
    thread = start(database, stopping)
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _watch(database: Database, stopping: threading.Event) -> None:
    while (folder := database.disk) and not stopping.is_set():
        left = reserve.PLENTY
        try:
            left = disk.room(folder)
            _look(database, left)
        except VitrailError:
            pass  # Others say that PostgreSQL is away.
        except Exception:  # noqa: BLE001 - the watch must go on
            _log.exception("Watching the disk failed.")
        stopping.wait(_SECONDS if left < reserve.PLENTY else _SECONDS_WITH_PLENTY)


def _look(database: Database, left: int) -> None:
    with database.transaction() as cursor:
        reserve.report(cursor, left)
    if left < reserve.PLENTY:
        with database.transaction() as cursor:
            if locks.try_hold(cursor, locks.Lock.CHECKPOINT):
                reserve.recycle_log(cursor, left)
