"""Bring a database to this release's schema: the files of `schema/`, in the order of their numbers."""

import re
from collections.abc import Iterable
from importlib.resources import files

from vitrail.errors import UnavailableError
from vitrail.store import locks
from vitrail.store.database import Cursor, Database
from vitrail.store.requirements import prepare_server

_STEPS = {int(step.name[:3]): step for step in (files("vitrail.store") / "schema").iterdir()}


def migrate(database: Database) -> int:
    """Apply the missing steps, all or none, and return how many there were."""
    with database.transaction() as cursor:
        return apply(cursor)


def apply(cursor: Cursor, versions: Iterable[int] = _STEPS) -> int:
    """Apply those of the steps that are missing, and count them."""
    locks.hold(cursor, locks.Lock.MIGRATION)
    prepare_server(cursor)
    cursor.execute(
        """CREATE TABLE IF NOT EXISTS migrations (
               version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""
    )
    missing = sorted(_known(versions) - applied(cursor))
    for version in missing:
        cursor.execute(_STEPS[version].read_text("utf-8"))
        cursor.execute("INSERT INTO migrations (version) VALUES (%s)", [version])
    return len(missing)


def require_current(database: Database) -> None:
    with database.transaction() as cursor:
        if applied(cursor) != _STEPS.keys():
            raise UnavailableError("old_schema", "The database is not up to date. Run `vitrail migrate`.")


def applied(cursor: Cursor) -> set[int]:
    cursor.execute("SELECT WHERE to_regclass('migrations') IS NULL")
    if cursor.rowcount:
        return set()
    cursor.execute("SELECT version FROM migrations")
    return _known(version for (version,) in cursor)


def lasting_tables() -> set[str]:
    """Every table that a step makes, but for the unlogged ones, which only hold what can be lost."""
    steps = (step.read_text("utf-8") for step in _STEPS.values())
    return {name for step in steps for name in re.findall(r"^CREATE TABLE (\w+)", step, re.MULTILINE)}


def _known(versions: Iterable[int]) -> set[int]:
    known = set(versions)
    if known - _STEPS.keys():
        raise UnavailableError("new_schema", "A newer Vitrail wrote this data. Upgrade this program.")
    return known
