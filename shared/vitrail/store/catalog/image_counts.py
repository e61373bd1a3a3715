"""How many distinct images a collection holds. Large counts are cached."""

from vitrail.store.db.database import Cursor

WHOLE_INDEX = 0
"""Stands for all collections together."""

_WORTH_KEEPING = 200  # Fewer images are counted anew for each request.
_MAY_LAG = 5_000  # Fewer images are counted anew after each change.


def get(cursor: Cursor, collection_id: int, *, patience: float = 60) -> int:
    """Count distinct images, or reuse the count while nothing has changed.

    While a crawl runs, the count changes all the time, so a large one may be `patience` seconds old.
    """
    whole = collection_id == WHOLE_INDEX
    scope = "true" if whole else "collection_id = %(id)s"
    values = {"id": collection_id, "patience": patience}
    # Whatever adds or removes images also changes a row of `crawls`, and so that row's xmin.
    cursor.execute(
        f"""WITH seen AS (
                SELECT concat_ws(' ', count(*), sum(xmin::text::bigint), sum(indexed),
                           (SELECT max(image_id) FROM list_rows WHERE {scope})) AS stamp,
                       bool_or(state = 'running') AS busy
                FROM crawls WHERE {scope})
            SELECT seen.stamp, kept.images FROM seen LEFT JOIN image_counts kept
            ON kept.collection_id = %(id)s AND (kept.stamp = seen.stamp
                OR busy AND images >= {_MAY_LAG}
                    AND counted_at > now() - make_interval(secs => %(patience)s))""",
        values,
    )
    ((stamp, kept),) = cursor.fetchall()
    if kept is not None:
        return int(kept)

    held = f"(SELECT DISTINCT image_id FROM list_rows WHERE {scope} AND image_id IS NOT NULL) held"
    cursor.execute(f"SELECT count(*) FROM {'images' if whole else held}", values)
    ((images,),) = cursor.fetchall()
    if images < _WORTH_KEEPING:
        cursor.execute("DELETE FROM image_counts WHERE collection_id = %s", [collection_id])
    else:
        cursor.execute(
            """INSERT INTO image_counts (collection_id, images, stamp) VALUES (%s, %s, %s)
               ON CONFLICT (collection_id) DO UPDATE
               SET images = excluded.images, stamp = excluded.stamp, counted_at = now()""",
            [collection_id, images, stamp],
        )
    return int(images)


def large(cursor: Cursor) -> list[int]:
    cursor.execute("SELECT collection_id FROM image_counts WHERE images >= %s", [_MAY_LAG])
    return [collection_id for (collection_id,) in cursor]
