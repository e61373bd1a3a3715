"""Images that people searched with, kept for a while so that a search has an address."""

import secrets
from datetime import datetime, timedelta

from vitrail.errors import NotFoundError
from vitrail.store.db import reserve
from vitrail.store.db.bulk import copy_binary
from vitrail.store.db.database import Cursor

LIFETIME = timedelta(hours=24)
TOTAL_BYTES = 2**30

_ROW_BYTES = 4096  # Charged on top of the file, which bounds the number of rows too.


def fits(cursor: Cursor, size: int) -> bool:
    """Whoever may only search must not hold crawls up, so queries take a quarter of the room at most."""
    if (left := reserve.room(cursor)) is None or left > reserve.PLENTY:
        return True
    cursor.execute("SELECT WHERE 3 * (pg_total_relation_size('queries') + %s) < %s", [size, left])
    return bool(cursor.rowcount)


def add(cursor: Cursor, content: bytes) -> tuple[str, datetime]:
    """Keep the file, dropping the oldest to make room. Returns its token and when it expires."""
    token = f"q{secrets.token_hex(16)}"  # The letter tells it from an image's id.
    cursor.execute(
        """SELECT coalesce(max(running_bytes), 0) + %s, now() + %s AS expires_at, timestamptz_send(now() + %s)
           FROM queries""",
        [len(content) + _ROW_BYTES, LIFETIME, LIFETIME],
    )
    running_bytes, expires_at, sent_expiry = cursor.fetchone()
    row = token.encode(), running_bytes.to_bytes(8), bytes(sent_expiry), content
    copy_binary(cursor, "queries (token, running_bytes, expires_at, content)", [row])
    _drop(cursor, "running_bytes <= %s", running_bytes - TOTAL_BYTES)
    return token, expires_at


def content(cursor: Cursor, token: str) -> bytes:
    cursor.execute("SELECT content FROM queries WHERE token = %s AND expires_at > now()", [token])
    for (kept,) in cursor:
        return bytes(kept)
    raise gone()


def check_kept(cursor: Cursor, token: str) -> None:
    cursor.execute("SELECT 1 FROM queries WHERE token = %s AND expires_at > now()", [token])
    if not cursor.rowcount:
        raise gone()


def expire(cursor: Cursor) -> None:
    _drop(cursor, "expires_at <= now()")


def gone() -> NotFoundError:
    return NotFoundError("unknown_query", "This image is not kept any more. Upload it again.")


def _drop(cursor: Cursor, condition: str, *values: object) -> None:
    cursor.execute(
        f"""DELETE FROM queries
            WHERE token = ANY(ARRAY(SELECT token FROM queries WHERE {condition} FOR UPDATE SKIP LOCKED))""",
        values,
    )
