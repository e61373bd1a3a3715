"""How many distinct images a collection holds. Large counts are cached."""

from vitrail.store.db import locks
from vitrail.store.db.database import Cursor

WHOLE_INDEX = 0
"""Stands for all collections together."""

_WORTH_KEEPING = 200  # Fewer images are counted anew for each request.
_MAY_LAG = 5_000  # Fewer images are counted anew after each change.


def get(cursor: Cursor, collection_id: int, *, max_age: float = 60) -> int:
    """Count distinct images, or reuse the count while nothing has changed.

    While a crawl runs, the count changes all the time, so a large one may be `max_age` seconds old.
    """
    whole = collection_id == WHOLE_INDEX
    scope = "true" if whole else "collection_id = %(id)s"
    values = {"id": collection_id, "max_age": max_age}
    cursor.execute(
        f"""WITH seen AS (
                SELECT coalesce(sum(revision), 0)::bigint AS revision,
                    EXISTS (SELECT FROM crawls WHERE state = 'running' AND {scope}) AS busy
                FROM collections WHERE %(id)s IN (id, {WHOLE_INDEX}))
            SELECT seen.revision, kept.images FROM seen LEFT JOIN image_counts kept
            ON kept.collection_id = %(id)s AND (kept.revision = seen.revision
                OR busy AND images >= {_MAY_LAG}
                    AND counted_at > now() - make_interval(secs => %(max_age)s))""",
        values,
    )
    ((revision, kept),) = cursor.fetchall()
    if kept is not None:
        return int(kept)

    held = f"(SELECT DISTINCT image_id FROM list_rows WHERE {scope} AND image_id IS NOT NULL) held"
    cursor.execute(f"SELECT count(*) FROM {'images' if whole else held}", values)
    ((images,),) = cursor.fetchall()
    if images < _WORTH_KEEPING:
        cursor.execute("DELETE FROM image_counts WHERE collection_id = %s", [collection_id])
    else:
        cursor.execute(
            """INSERT INTO image_counts (collection_id, images, revision) VALUES (%s, %s, %s)
               ON CONFLICT (collection_id) DO UPDATE
               SET images = excluded.images, revision = excluded.revision, counted_at = now()""",
            [collection_id, images, revision],
        )
    return int(images)


def refresh(cursor: Cursor, collection_id: int, max_age: float) -> int | None:
    """Like `get`, but None while another worker is counting."""
    if not locks.try_hold(cursor, locks.Lock.COUNT):
        return None
    return get(cursor, collection_id, max_age=max_age)


def forget(cursor: Cursor, collection_id: int) -> None:
    """Drop a deleted collection's count, and that of the whole index, whose revision is the sum of all."""
    cursor.execute("DELETE FROM image_counts WHERE collection_id IN (%s, %s)", [collection_id, WHOLE_INDEX])


def large(cursor: Cursor) -> list[int]:
    cursor.execute("SELECT collection_id FROM image_counts WHERE images >= %s", [_MAY_LAG])
    return [collection_id for (collection_id,) in cursor]
