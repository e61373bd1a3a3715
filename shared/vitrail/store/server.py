"""What the PostgreSQL server says of itself."""

from typing import Any

from vitrail.store.database import Cursor


def facts(cursor: Cursor) -> Any:
    """`pgvector` is the version in use, or else the one that a migration would install, or else None."""
    cursor.execute(
        """SELECT split_part(current_setting('server_version'), ' ', 1) AS version,
               (SELECT coalesce(installed_version, default_version) FROM pg_available_extensions
                WHERE name = 'vector') AS pgvector,
               (SELECT sum(numbackends) FROM pg_stat_database) AS connections,
               current_setting('max_connections')::int AS max_connections"""
    )
    return cursor.fetchone()
