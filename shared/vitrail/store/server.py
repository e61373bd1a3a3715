"""Facts about the PostgreSQL server itself."""

from vitrail.store.database import Cursor


def is_on_this_machine(cursor: Cursor) -> bool:
    cursor.execute("SELECT WHERE inet_server_addr() IS NULL")
    return bool(cursor.rowcount)
