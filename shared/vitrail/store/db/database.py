"""Connections to PostgreSQL."""

import os
import select
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import psycopg2
import psycopg2.errors
from psycopg2.extensions import connection as Connection  # noqa: N812 - it is a class
from psycopg2.extras import NamedTupleCursor

from vitrail import disk
from vitrail.errors import UnavailableError
from vitrail.redaction import Redaction

Row = TypeVar("Row", bound=NamedTuple)

Place = tuple[float, ...]
"""The sort keys of one row, from which the next page starts."""

LEASE = "statement_timestamp() + %s * interval '1 second'"
"""The end of a lease. It takes the seconds as its parameter."""


class Cursor(NamedTupleCursor):
    """Its rows are untyped named tuples. A row that leaves `store` gets a type from `rows` or `row`."""

    redaction: Redaction | None = None
    """What is hidden in the rows, if they are read for showing."""

    def rows(self, kind: type[Row]) -> list[Row]:
        """Columns are matched to fields by name, and others are left out."""
        return [kind._make(getattr(row, name) for name in kind._fields) for row in self.fetchall()]

    def row(self, kind: type[Row]) -> Row | None:
        return next(iter(self.rows(kind)), None)

    if TYPE_CHECKING:

        def fetchone(self) -> Any: ...
        def fetchall(self) -> list[Any]: ...
        def __iter__(self) -> Iterator[Any]: ...  # type: ignore[override]


class Database:
    """A pool that opens connections on demand. It may be shared by threads and survives a fork."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._idle: list[Connection] = []
        self._pid = os.getpid()

    @contextmanager
    def transaction(self) -> Iterator[Cursor]:
        """Commit when the block ends, roll back when it raises. Rows are named tuples."""
        with self._borrow() as connection, connection, connection.cursor(cursor_factory=Cursor) as cursor:
            yield cursor

    @contextmanager
    def autocommit(self) -> Iterator[Cursor]:
        """Run each statement by itself, on a connection whose locks and settings end with the block."""
        with self._borrow() as connection:
            try:
                connection.autocommit = True
                yield connection.cursor(cursor_factory=Cursor)
            finally:
                connection.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _borrow(self) -> Iterator[Connection]:
        connection = None
        try:
            connection = self._reuse() or self._connect()
            yield connection
        except psycopg2.errors.DiskFull as error:
            raise UnavailableError("disk_full", disk.FULL) from error
        except (psycopg2.OperationalError, psycopg2.InterfaceError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise UnavailableError("database_away", f"PostgreSQL is not answering: {reason}") from error
        finally:
            if connection is not None and not connection.closed:
                self._idle.append(connection)

    def _reuse(self) -> Connection | None:
        if self._pid != os.getpid():
            self._idle, self._pid = [], os.getpid()
        with suppress(IndexError):
            while _was_dropped(connection := self._idle.pop()):
                connection.close()
            return connection
        return None

    def _connect(self) -> Connection:
        return psycopg2.connect(
            self._url,
            application_name="vitrail",
            client_encoding="utf8",
            connect_timeout=5,
            keepalives_idle=10,
            keepalives_interval=5,
            keepalives_count=3,
            # A frozen process must not keep the locks that the others wait for.
            options="-c jit=off -c idle_in_transaction_session_timeout=30s",
        )


def _was_dropped(connection: Connection) -> bool:
    """An idle connection has something to read only when the server said goodbye."""
    poller = select.poll()
    poller.register(connection.fileno(), select.POLLIN)
    return bool(poller.poll(0))
