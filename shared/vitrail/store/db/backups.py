"""Backups: a zip file with a manifest and each table in PostgreSQL's binary COPY format.

Unlike pg_dump's output, this needs no program beside Vitrail and loads into an older PostgreSQL too.
"""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from graphlib import TopologicalSorter
from pathlib import Path
from typing import IO, cast

from psycopg2 import DataError, IntegrityError
from psycopg2.errors import QueryCanceled
from pydantic import BaseModel, ValidationError

from vitrail import disk
from vitrail.errors import ConflictError, InputError, UnavailableError
from vitrail.store.db import migrations, reserve
from vitrail.store.db.database import Cursor, Database

Progress = Callable[[int, int, str], None]
"""Called with the number of tables done, their total, and the current table's name."""

TRANSIENT = {
    *("migrations", "workers", "fetch_rules", "job_leases", "disk_reports", "logins"),  # Of a deployment.
    *("image_counts", "queries", "rankings", "ranking_arrays", "duplicate_probes", "backfills"),  # Caches.
    *("overviews", "overview_counts", "overview_images"),
    *("datasets", "dataset_samples"),  # The same request chooses them again.
    "unused_files",  # Since the backup, a file that was being written may have come into use.
}
"""The tables that a backup leaves out."""

_MANIFEST = "manifest.json"
_INCOMPRESSIBLE = "thumbnails", "_files", "_keys"  # Endings of table names.
_CHUNK_BYTES = 2**20


class Manifest(BaseModel):
    migrations: set[int]
    rows: dict[str, int]
    sequences: dict[str, int]


def write_backup(database: Database, file: IO[bytes], progress: Progress) -> Manifest:
    """Copy a consistent snapshot of the database. Crawls and searches go on meanwhile."""
    with database.transaction() as cursor, zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        cursor.execute(
            """SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
               SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0"""
        )
        if not (steps := migrations.applied(cursor)):
            raise InputError("no_index", "This database holds no Vitrail index.")
        # Where no table is marked as ours, too many is safer than too few. A restore loads only ours.
        tables = _in_load_order(cursor, migrations.tables(cursor) or migrations.all_tables(cursor))
        rows = {}
        for done, table in enumerate(tables):
            progress(done, len(tables), table)
            archive.compression = (
                zipfile.ZIP_STORED if table.endswith(_INCOMPRESSIBLE) else zipfile.ZIP_DEFLATED
            )
            member = cast(io.RawIOBase, archive.open(table, "w", force_zip64=True))
            with io.BufferedWriter(member, _CHUNK_BYTES) as buffered:  # COPY writes each row apart.
                cursor.copy_expert(f"COPY {table} TO STDOUT (FORMAT binary)", buffered)
            rows[table] = cursor.rowcount
        manifest = Manifest(migrations=steps, rows=rows, sequences=_sequences(cursor, tables))
        archive.writestr(_MANIFEST, manifest.model_dump_json())
    return manifest


def restore_backup(database: Database, file: IO[bytes], progress: Progress) -> Manifest:
    """Load a backup into a database that holds no index and bring it up to date, all or nothing."""
    try:
        with zipfile.ZipFile(file) as archive, database.transaction() as cursor:
            cursor.execute("SET LOCAL statement_timeout = 0")
            manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
            is_new = not migrations.applied(cursor)
            tables = _make_room(cursor, manifest)
            room = reserve.room(cursor) if cursor.disk or migrations.is_current(cursor) else None
            if room is not None and room < sum(member.file_size for member in archive.infolist()):
                raise _does_not_fit()
            with _without_triggers(cursor, tables), _without_indexes(cursor, tables if is_new else []):
                for table in reversed(tables):
                    cursor.execute(f"DELETE FROM {table}")
                for done, table in enumerate(tables):
                    progress(done, len(tables), table)
                    _load(cursor, table, archive)
            for sequence in _sequences(cursor, tables):
                cursor.execute("SELECT setval(%s, %s)", [sequence, manifest.sequences[sequence]])
            migrations.apply(cursor)
            if reserve.is_reached(cursor):
                raise _does_not_fit()
            cursor.execute(f"ANALYZE {', '.join(migrations.tables(cursor))}")
    except (zipfile.BadZipFile, zlib.error, KeyError, ValidationError, DataError, IntegrityError):
        raise _damaged() from None
    return manifest


def _make_room(cursor: Cursor, manifest: Manifest) -> list[str]:
    """Give the database the backup's schema, and return its tables. It must hold no index."""
    migrations.apply(cursor, manifest.migrations)
    tables = _in_load_order(cursor, migrations.tables(cursor))
    cursor.execute("LOCK collections IN EXCLUSIVE MODE; SELECT FROM collections LIMIT 1")
    if cursor.rowcount:
        raise ConflictError(
            "not_empty", "This database already holds an index. Restore into a new database or data folder."
        )
    if not tables or migrations.applied(cursor) != manifest.migrations:
        raise ConflictError(
            "already_migrated",
            "The backup is of an earlier release. Restore it into a database without tables.",
        )
    cursor.execute(f"LOCK {', '.join(tables)} IN EXCLUSIVE MODE")
    return tables


@contextmanager
def _without_triggers(cursor: Cursor, tables: list[str]) -> Iterator[None]:
    """What a trigger would write is in the backup already."""
    for table in tables:
        cursor.execute(f"ALTER TABLE {table} DISABLE TRIGGER USER")
    yield
    for table in tables:
        cursor.execute(f"ALTER TABLE {table} ENABLE TRIGGER USER")


@contextmanager
def _without_indexes(cursor: Cursor, tables: list[str]) -> Iterator[None]:
    """Building an index or checking a foreign key at the end is many times quicker than row by row.

    Dropping them shuts readers out, so this is for tables that nobody else can see yet.
    """
    cursor.execute(
        """SELECT format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
           FROM pg_index WHERE indrelid = ANY(%(tables)s::regclass[]) AND NOT indisunique
           UNION ALL
           SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
               format('ALTER TABLE %%s ADD CONSTRAINT %%I ', conrelid::regclass, conname)
                   || pg_get_constraintdef(oid)
           FROM pg_constraint WHERE conrelid = ANY(%(tables)s::regclass[]) AND contype = 'f'""",
        {"tables": tables},
    )
    statements = cursor.fetchall()
    for drop, _ in statements:
        cursor.execute(drop)
    yield
    for _, create in statements:
        cursor.execute(create)


def _load(cursor: Cursor, table: str, archive: zipfile.ZipFile) -> None:
    with archive.open(table) as member:
        try:
            source = _UntilReserve(member, cursor.disk)
            cursor.copy_expert(f"COPY {table} FROM STDIN (FORMAT binary)", source, size=_CHUNK_BYTES)
        except QueryCanceled:  # How psycopg2 reports that reading failed, as on a wrong checksum.
            raise (_does_not_fit() if source.stopped else _damaged()) from None


class _UntilReserve(io.RawIOBase):
    """One COPY can be larger than the reserve, so the disk is checked as it reads."""

    def __init__(self, member: IO[bytes], folder: Path | None) -> None:
        self._member = member
        self._folder = folder
        self.stopped = False

    def read(self, size: int = -1, /) -> bytes:
        self.stopped = disk.is_full(self._folder)
        if self.stopped:
            raise _does_not_fit()
        return self._member.read(size)


def _in_load_order(cursor: Cursor, tables: list[str]) -> list[str]:
    """Those that a backup holds, each after the ones that it refers to."""
    cursor.execute(
        """SELECT name, ARRAY(
               SELECT confrelid::regclass::text FROM pg_constraint
               WHERE conrelid = name::regclass AND contype = 'f' AND confrelid <> conrelid)
           FROM unnest(%s::text[]) name""",
        [[table for table in tables if table not in TRANSIENT]],
    )
    return list(TopologicalSorter(dict(cursor.fetchall())).static_order())


def _sequences(cursor: Cursor, tables: list[str]) -> dict[str, int]:
    """Ids go on from where they were, so that a deleted image's id never names another."""
    cursor.execute(
        """SELECT objid::regclass::text, coalesce(pg_sequence_last_value(objid), 1)
           FROM pg_depend JOIN pg_sequence ON seqrelid = objid
           WHERE classid = 'pg_class'::regclass AND refobjid = ANY(%s::regclass[])""",
        [tables],
    )
    return dict(cursor.fetchall())


def _does_not_fit() -> UnavailableError:
    return UnavailableError(
        "disk_full", "The backup does not fit on PostgreSQL's disk. Nothing was restored."
    )


def _damaged() -> InputError:
    return InputError("bad_backup", "This file is damaged, or is not a Vitrail backup. Nothing was restored.")
