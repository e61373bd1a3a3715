"""Permits: a session needs one for each request that it keeps open to a host."""

from collections import Counter
from collections.abc import Collection, Sequence

from vitrail.store.db.database import Cursor


def taken(cursor: Cursor, hosts: Collection[str]) -> Counter[str]:
    cursor.execute("SELECT host FROM host_permits WHERE host = ANY(%s)", [list(hosts)])
    return Counter(host for (host,) in cursor)


def take(cursor: Cursor, session_id: int, hosts: Sequence[str]) -> list[int]:
    """Return a permit id for each of `hosts`, in their order."""
    if not hosts:
        return []
    cursor.execute(
        "INSERT INTO host_permits (session_id, host) SELECT %s, unnest(%s::text[]) RETURNING id",
        [session_id, list(hosts)],
    )
    return [permit_id for (permit_id,) in cursor]


def release(cursor: Cursor, permit_ids: Sequence[int]) -> None:
    if permit_ids:
        cursor.execute("DELETE FROM host_permits WHERE id = ANY(%s)", [list(permit_ids)])
