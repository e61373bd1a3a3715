"""The browsers that are logged in."""

from collections.abc import Sequence
from datetime import timedelta

from vitrail.store.db.database import Cursor

MAX_LOGINS = 10_000
"""For each role. Past it, the oldest end."""


def add(cursor: Cursor, digest: bytes, role: str, lasts: timedelta) -> None:
    cursor.execute(
        """DELETE FROM logins WHERE expires_at <= now() OR digest IN (
               SELECT digest FROM logins WHERE role = %s ORDER BY expires_at DESC OFFSET %s)""",
        [role, MAX_LOGINS - 1],
    )
    cursor.execute("INSERT INTO logins VALUES (%s, %s, now() + %s)", [digest, role, lasts])


def find(cursor: Cursor, digests: Sequence[bytes]) -> bytes | None:
    """The one of these digests that is logged in."""
    cursor.execute("SELECT digest FROM logins WHERE digest = ANY(%s) AND expires_at > now()", [list(digests)])
    return next((bytes(digest) for (digest,) in cursor), None)


def end(cursor: Cursor, digests: Sequence[bytes]) -> None:
    cursor.execute("DELETE FROM logins WHERE digest = ANY(%s)", [list(digests)])
