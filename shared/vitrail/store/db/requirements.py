"""What Vitrail needs of a PostgreSQL server."""

import re
from typing import NamedTuple

from psycopg2.errors import InsufficientPrivilege

from vitrail.errors import UnavailableError
from vitrail.store.db.database import Cursor

OLDEST = {"PostgreSQL": "15", "pgvector": "0.8"}

PRIVATE_LOG = {
    "log_min_error_statement": ["panic"],
    "log_error_verbosity": ["terse"],
    "log_statement": ["none", "ddl"],
    "log_min_duration_statement": ["-1"],
    "log_min_duration_sample": ["-1"],
}
"""The values with which PostgreSQL logs no statement and no row. Those hold users' URLs."""


class Server(NamedTuple):
    version: str
    encoding: str
    pgvector: str | None
    connections: int
    max_connections: int
    """Less those kept for superusers."""


def server_facts(cursor: Cursor) -> Server:
    """`pgvector` is the version in use, or else the one that a migration would install, or else None."""
    cursor.execute(
        """SELECT split_part(current_setting('server_version'), ' ', 1) AS version,
               getdatabaseencoding() AS encoding,
               (SELECT coalesce(installed_version, default_version) FROM pg_available_extensions
                WHERE name = 'vector') AS pgvector,
               (SELECT sum(numbackends) FROM pg_stat_database) AS connections,
               current_setting('max_connections')::int
                   - current_setting('superuser_reserved_connections')::int AS max_connections"""
    )
    return cursor.rows(Server)[0]


def revealing_log_settings(cursor: Cursor) -> list[str]:
    cursor.execute(
        "SELECT name, setting FROM pg_settings WHERE name = ANY(%s) ORDER BY name", [list(PRIVATE_LOG)]
    )
    return [name for name, value in cursor if value not in PRIVATE_LOG[name]]


def user_name(cursor: Cursor) -> str:
    """Quoted for SQL."""
    cursor.execute("SELECT quote_ident(session_user)")
    return str(cursor.fetchone()[0])


def is_behind_pooler(cursor: Cursor) -> bool:
    """A pooler makes up the process number that it tells its client."""
    cursor.execute("SELECT WHERE pg_backend_pid() <> %s", [cursor.connection.info.backend_pid])
    return bool(cursor.rowcount)


def prepare_server(cursor: Cursor) -> None:
    """Turn pgvector on, or say what the server lacks."""
    server = server_facts(cursor)
    _require_version("PostgreSQL", server.version, "Upgrade the server.")
    if server.encoding != "UTF8":
        raise _unfit(f"The database's encoding is {server.encoding}. Create one with ENCODING 'UTF8'.")

    if not server.pgvector:
        raise _unfit(f"PostgreSQL has no pgvector. Install {OLDEST['pgvector']} or newer on its machine.")
    advice = "Install a newer one, and run `ALTER EXTENSION vector UPDATE` where it is in use."
    _require_version("pgvector", server.pgvector, advice)
    try:
        cursor.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except InsufficientPrivilege:
        raise _unfit(
            "This user may not turn pgvector on. In this database, have a superuser run "
            "`CREATE EXTENSION vector`."
        ) from None

    cursor.execute("SELECT to_regtype('halfvec'), has_schema_privilege(current_schema, 'CREATE')")
    key_type, may_create = cursor.fetchone()
    if not key_type:
        raise _unfit("pgvector is in a schema outside this user's search_path. Add that schema to it.")
    if not may_create:
        raise _unfit("This user may not create tables. Make it the database's owner.")


def is_too_old(version: str, oldest: str) -> bool:
    return _numbers(version) < _numbers(oldest)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall("[0-9]+", version)]


def _require_version(program: str, version: str, advice: str) -> None:
    if is_too_old(version, OLDEST[program]):
        raise _unfit(f"{program} {version} is too old: Vitrail needs {OLDEST[program]} or newer. {advice}")


def _unfit(message: str) -> UnavailableError:
    return UnavailableError("unfit_database", message)
