"""A process's connections to PostgreSQL, and how many it may have."""

import os
import select
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from psycopg2.extensions import TRANSACTION_STATUS_IDLE
from psycopg2.extensions import connection as Connection  # noqa: N812 - it is a class

from vitrail.errors import BusyError

WAIT_SECONDS = 20
_SLOW_SECONDS = 0.5


class PoolSize(NamedTuple):
    connections: int
    strict: bool
    """When all stay in use: refuse, or else open another and close it after use."""


WEB_PROCESS = PoolSize(4, strict=True)
# Workers have few threads, and the renewal of a lease must not wait behind a slow query.
WORKER_MAIN = PoolSize(1, strict=False)
WORKER_PROCESS = PoolSize(2, strict=False)

MOST_WEB_PROCESSES = 4
PER_WEB_SERVER = MOST_WEB_PROCESSES * WEB_PROCESS.connections


def connections_needed(web_servers: int, workers: int, worker_processes: int) -> int:
    return (
        web_servers * PER_WEB_SERVER
        + workers * WORKER_MAIN.connections
        + worker_processes * WORKER_PROCESS.connections
    )


class Pool:
    """Opens connections on demand. It may be shared by threads and survives a fork."""

    def __init__(self, connect: Callable[[], Connection], size: PoolSize) -> None:
        self._connect = connect
        self._size = size
        self._reset()

    @contextmanager
    def borrow(self) -> Iterator[Connection]:
        if self._pid != os.getpid():
            self._reset()
        with self._turn():
            connection = self._reuse() or self._connect()
            try:
                yield connection
            finally:
                self._give_back(connection)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._idle: list[Connection] = []
        self._returned = threading.Condition()
        self._held_since: dict[int, float] = {}

    @contextmanager
    def _turn(self) -> Iterator[None]:
        # Threads that held one connection and waited for a second could wait for each other.
        if (thread := threading.get_ident()) in self._held_since:
            yield
            return
        with self._returned:
            patience = WAIT_SECONDS if self._size.strict else _SLOW_SECONDS
            if not self._returned.wait_for(self._has_room, patience) and self._size.strict:
                raise BusyError(
                    "database_busy", "PostgreSQL is busy with earlier requests. Try again shortly."
                )
            self._held_since[thread] = time.monotonic()
        try:
            yield
        finally:
            with self._returned:
                del self._held_since[thread]
                self._returned.notify()

    def _has_room(self) -> bool:
        """A pool that is not strict counts no slow borrower, so the others do not all wait for it."""
        now = time.monotonic()
        counted = sum(self._size.strict or now - since < _SLOW_SECONDS for since in self._held_since.values())
        return counted < self._size.connections

    def _reuse(self) -> Connection | None:
        with suppress(IndexError):
            while _was_dropped(connection := self._idle.pop()):
                connection.close()
            return connection
        return None

    def _give_back(self, connection: Connection) -> None:
        sound = connection.info.transaction_status == TRANSACTION_STATUS_IDLE
        if sound and len(self._idle) < self._size.connections:
            self._idle.append(connection)
        else:
            connection.close()


def _was_dropped(connection: Connection) -> bool:
    """An idle connection has something to read only when the server said goodbye."""
    poller = select.poll()
    poller.register(connection.fileno(), select.POLLIN)
    return bool(poller.poll(0))
