"""Scratch collections, which expire unless they are renewed."""

from vitrail.store.db.database import LEASE, Cursor


def add(cursor: Cursor, collection_id: int, seconds: float | None) -> None:
    """Without `seconds`, it never expires."""
    cursor.execute(f"INSERT INTO scratch_collections VALUES (%s, {LEASE})", [collection_id, seconds])


def renew(cursor: Cursor, collection_id: int, seconds: float) -> bool:
    """False if it is no scratch collection, or its deletion has begun."""
    cursor.execute(
        f"""UPDATE scratch_collections SET expires_at = CASE WHEN expires_at IS NOT NULL THEN {LEASE} END
            WHERE collection_id = %s AND deleting_until IS NULL""",
        [seconds, collection_id],
    )
    return bool(cursor.rowcount)


def take_expired(cursor: Cursor, seconds: float) -> str | None:
    """The name of an expired one. Others leave it to the caller for `seconds`."""
    cursor.execute(
        f"""UPDATE scratch_collections SET deleting_until = {LEASE} WHERE collection_id = (
                SELECT collection_id FROM scratch_collections
                WHERE expires_at < now() AND (deleting_until < now()) IS NOT FALSE
                LIMIT 1 FOR UPDATE SKIP LOCKED)
            RETURNING (SELECT name FROM collections WHERE id = collection_id)""",
        [seconds],
    )
    return next((name for (name,) in cursor), None)
