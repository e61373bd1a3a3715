"""Transactions on PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import psycopg2
import psycopg2.errors
from psycopg2.extensions import connection as Connection  # noqa: N812 - it is a class
from psycopg2.extras import NamedTupleCursor

from vitrail import disk
from vitrail.errors import UnavailableError
from vitrail.redaction import Redaction
from vitrail.store.db.connecting import Connector
from vitrail.store.db.pool import WEB_PROCESS, Pool, PoolSize

Row = TypeVar("Row", bound=NamedTuple)

Place = tuple[float, ...]
"""The sort keys of one row, from which the next page starts."""

LEASE = "statement_timestamp() + %s * interval '1 second'"
"""The end of a lease. It takes the seconds as its parameter."""


class Cursor(NamedTupleCursor):
    """Its rows are untyped named tuples. A row that leaves `store` gets a type from `rows` or `row`."""

    redaction: Redaction | None = None
    """What is hidden in the rows, if they are read for showing."""

    disk: Path | None = None
    """A folder on PostgreSQL's disk, if this process sees it."""

    url: str
    """Unlike the connection's own, it tells two schemas of one database apart."""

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
    """It may be shared by threads and survives a fork."""

    def __init__(self, url: str, disk: Path | None = None, pool: PoolSize = WEB_PROCESS) -> None:
        self._connector = Connector(url)
        self._pool = Pool(self._connector.connect, pool)
        self._url = url
        self._disk = disk

    @property
    def disk(self) -> Path | None:
        return self._disk if self._disk and self._disk.exists() else None

    @contextmanager
    def transaction(self) -> Iterator[Cursor]:
        """Commit when the block ends, roll back when it raises. Leave nothing in the session."""
        with self._borrow() as connection, connection.cursor(cursor_factory=Cursor) as cursor:
            cursor.url, cursor.disk = self._url, self.disk
            room = f"; SET LOCAL vitrail.room = {disk.room(cursor.disk)}" if cursor.disk else ""
            try:
                cursor.execute(self._connector.begin + room)
                yield cursor
            except BaseException:
                with suppress(psycopg2.Error):
                    cursor.execute("ROLLBACK")
                raise
            cursor.execute("COMMIT")

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _borrow(self) -> Iterator[Connection]:
        connection = None
        try:
            with self._pool.borrow() as connection:
                yield connection
        except psycopg2.errors.DiskFull as error:
            raise UnavailableError("disk_full", disk.FULL) from error
        except psycopg2.Error as error:
            # A pooler that has lost its server says so in an error of no particular class.
            lost = type(error) is psycopg2.DatabaseError and connection is not None and connection.closed
            if not (lost or isinstance(error, psycopg2.OperationalError | psycopg2.InterfaceError)):
                raise
            reason = str(error).strip().partition("\n")[0]
            raise UnavailableError("database_away", f"PostgreSQL is not answering: {reason}") from error
