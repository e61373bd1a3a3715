"""Bring a database to this release's schema: the files of `schema/`, in the order of their numbers."""

from importlib.resources import files

from vitrail.errors import UnavailableError
from vitrail.store import locks
from vitrail.store.database import Cursor, Database

_STEPS = {int(step.name[:3]): step for step in (files("vitrail.store") / "schema").iterdir()}


def migrate(database: Database) -> int:
    """Apply the missing steps, all or none, and return how many there were."""
    with database.transaction() as cursor:
        locks.hold(cursor, locks.Lock.MIGRATION)
        cursor.execute(
            """CREATE TABLE IF NOT EXISTS migrations (
                   version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""
        )
        missing = _missing_steps(cursor)
        for version in missing:
            cursor.execute(_STEPS[version].read_text("utf-8"))
            cursor.execute("INSERT INTO migrations (version) VALUES (%s)", [version])
    return len(missing)


def require_current(database: Database) -> None:
    with database.transaction() as cursor:
        cursor.execute("SELECT 1 WHERE to_regclass('migrations') IS NULL")
        if cursor.rowcount or _missing_steps(cursor):
            raise UnavailableError("old_schema", "The database is not up to date. Run `vitrail migrate`.")


def _missing_steps(cursor: Cursor) -> list[int]:
    cursor.execute("SELECT version FROM migrations")
    applied = {version for (version,) in cursor}
    if applied - _STEPS.keys():
        raise UnavailableError("new_schema", "A newer Vitrail wrote this database. Upgrade this program.")
    return sorted(_STEPS.keys() - applied)
