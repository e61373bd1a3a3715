"""Bring a database to this release's schema: the files of `schema/`, in the order of their numbers."""

from collections.abc import Iterable
from importlib.resources import files

from vitrail.errors import UnavailableError
from vitrail.store.db import locks, own_schema, reserve
from vitrail.store.db.database import Cursor, Database
from vitrail.store.db.requirements import prepare_server

_STEPS = {int(step.name[:3]): step for step in (files("vitrail.store.db") / "schema").iterdir()}
# The comment on each table that a step has made. It tells ours from other tables in the same schema.
_MARK = "Vitrail"


def migrate(database: Database) -> int:
    """Apply the missing steps, all or none, and return how many there were."""
    with database.transaction() as cursor:
        return apply(cursor)


def apply(cursor: Cursor, versions: Iterable[int] = _STEPS) -> int:
    """Apply those of the steps that are missing, and count them."""
    cursor.execute("SET LOCAL statement_timeout = 0")
    reserve.use(cursor)
    locks.hold(cursor, locks.Lock.MIGRATION)
    own_schema.create(cursor)
    prepare_server(cursor)
    missing = sorted(_known(versions) - applied(cursor))
    cursor.execute(
        """CREATE TABLE IF NOT EXISTS migrations (
               version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""
    )
    for version in missing:
        before = _tables_in_schema(cursor)
        cursor.execute(_STEPS[version].read_text("utf-8"))
        for oid, table in _tables_in_schema(cursor).items():
            if oid not in before:
                cursor.execute(f"COMMENT ON TABLE {table} IS %s", [_MARK])
        cursor.execute("INSERT INTO migrations (version) VALUES (%s)", [version])
    if is_current(cursor):
        reserve.guard(cursor, tables(cursor))
    return len(missing)


def require_current(database: Database) -> None:
    with database.transaction() as cursor:
        if not is_current(cursor):
            raise UnavailableError("old_schema", "The database is not up to date. Run `vitrail migrate`.")


def is_current(cursor: Cursor) -> bool:
    return applied(cursor) == _STEPS.keys()


def applied(cursor: Cursor) -> set[int]:
    if not own_schema.has_table(cursor, "migrations"):
        _refuse_to_hide_first_release(cursor)
        return set()
    cursor.execute("SELECT version FROM migrations")
    return _known(version for (version,) in cursor)


def tables(cursor: Cursor) -> list[str]:
    """The tables that the steps have made, under their present names. Release 0.1.0 marked none."""
    cursor.execute(
        "SELECT oid::regclass::text FROM unnest(%s::oid[]) oid WHERE obj_description(oid, 'pg_class') = %s",
        [list(_tables_in_schema(cursor)), _MARK],
    )
    return sorted(name for (name,) in cursor)


def all_tables(cursor: Cursor) -> list[str]:
    """Every table in our schema that this user may read, whoever made it."""
    return sorted(_tables_in_schema(cursor).values())


def _refuse_to_hide_first_release(cursor: Cursor) -> None:
    """Release 0.1.0 ignored `search_path`. An empty index in the named schema would look like lost data."""
    if not (schema := own_schema.named(cursor)):
        return
    cursor.execute(
        """SELECT relnamespace::regnamespace FROM pg_class
           WHERE relname = 'list_rows' AND relkind = 'r' AND obj_description(oid, 'pg_class') IS NULL"""
    )
    for (elsewhere,) in cursor:
        raise UnavailableError(
            "unfit_database",
            f'The database URL names the schema "{schema}", but Vitrail 0.1.0 ignored that and put its index '
            f"in {elsewhere}. Take search_path out of the URL, and run `vitrail migrate`.",
        )


def _tables_in_schema(cursor: Cursor) -> dict[int, str]:
    cursor.execute(
        """SELECT oid, oid::regclass::text AS name FROM pg_class
           WHERE relkind IN ('r', 'p') AND has_table_privilege(oid, 'SELECT')
               AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = to_regclass('migrations'))"""
    )
    return dict(cursor.fetchall())


def _known(versions: Iterable[int]) -> set[int]:
    known = set(versions)
    if known - _STEPS.keys():
        raise UnavailableError("new_schema", "A newer Vitrail wrote this data. Upgrade this program.")
    return known
