"""The schema that `search_path` in the database URL names first. Our tables go there and nowhere else."""

from psycopg2 import sql
from psycopg2.errors import InsufficientPrivilege

from vitrail.errors import UnavailableError
from vitrail.store.db.connecting import names_in
from vitrail.store.db.database import Cursor


def named(cursor: Cursor) -> str | None:
    cursor.execute("SELECT setting FROM pg_settings WHERE name = 'search_path' AND source = 'session'")
    first = next((name for (setting,) in cursor for name in names_in(setting)), None)
    return None if first in ("", "$user") else first


def create(cursor: Cursor) -> None:
    """PostgreSQL would pass over a schema that is missing or closed to us, and use the next."""
    if not (schema := named(cursor)):
        return
    cursor.execute("SELECT has_schema_privilege(oid, 'USAGE') FROM pg_namespace WHERE nspname = %s", [schema])
    if (found := cursor.fetchone()) == (True,):
        return
    refusal = UnavailableError(
        "unfit_database",
        f'This user may not {"use" if found else "create"} the schema "{schema}", which search_path names. '
        "Have it created with this user as its owner.",
    )
    if found:
        raise refusal
    try:
        cursor.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(schema)))
    except InsufficientPrivilege:
        raise refusal from None


def has_table(cursor: Cursor, table: str) -> bool:
    """Without a named schema, a table anywhere on the search path counts."""
    cursor.execute(
        """SELECT FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
           WHERE pg_class.oid = to_regclass(%s) AND nspname = coalesce(%s, nspname)""",
        [table, named(cursor)],
    )
    return bool(cursor.rowcount)
