"""Collections and their image counts."""

from datetime import datetime
from typing import NamedTuple

import psycopg2.errors

from vitrail.errors import ConflictError, NotFoundError
from vitrail.store.database import Cursor

WHOLE_INDEX = 0
"""Stands for all collections together."""

_WORTH_KEEPING = 200  # Fewer images are counted anew for each request.
_MAY_LAG = 5_000  # Fewer images are counted anew after each change.


class CollectionRow(NamedTuple):
    id: int
    name: str
    created_at: datetime
    crawls: int


def find(cursor: Cursor, name: str) -> int:
    cursor.execute("SELECT id FROM collections WHERE name = %s", [name])
    for (collection_id,) in cursor:
        return int(collection_id)
    raise _missing(name)


def _missing(name: str) -> NotFoundError:
    return NotFoundError("unknown_collection", f"There is no collection {name!r}.")


def create(cursor: Cursor, name: str) -> None:
    cursor.execute("INSERT INTO collections (name) VALUES (%s) ON CONFLICT DO NOTHING", [name])
    if not cursor.rowcount:
        raise _taken(name)


def rename(cursor: Cursor, collection_id: int, name: str) -> None:
    try:
        cursor.execute("UPDATE collections SET name = %s WHERE id = %s", [name, collection_id])
    except psycopg2.errors.UniqueViolation:
        raise _taken(name) from None


def _taken(name: str) -> ConflictError:
    return ConflictError("collection_exists", f"There is already a collection {name!r}.")


def delete(cursor: Cursor, collection_id: int) -> bool:
    """Delete it unless it has a crawl, and say whether it is gone."""
    cursor.execute("SELECT FROM collections WHERE id = %s FOR UPDATE", [collection_id])
    if crawl_ids(cursor, collection_id):
        return False
    cursor.execute("DELETE FROM collections WHERE id = %s", [collection_id])
    return True


def ids(cursor: Cursor) -> list[int]:
    cursor.execute("SELECT id FROM collections")
    return [collection_id for (collection_id,) in cursor]


def crawl_ids(cursor: Cursor, collection_id: int) -> list[int]:
    cursor.execute("SELECT id FROM crawls WHERE collection_id = %s ORDER BY id", [collection_id])
    return [crawl_id for (crawl_id,) in cursor]


def listed(cursor: Cursor, name: str | None = None) -> list[CollectionRow]:
    """All collections, or the one with this name."""
    cursor.execute(
        """SELECT id, name, created_at, (SELECT count(*) FROM crawls WHERE collection_id = c.id)
           FROM collections c WHERE %(name)s IS NULL OR name = %(name)s ORDER BY lower(name), name""",
        {"name": name},
    )
    if name and not cursor.rowcount:
        raise _missing(name)
    return [CollectionRow(*row) for row in cursor]


def count_images(cursor: Cursor, collection_id: int, *, patience: float = 60) -> int:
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


def with_large_counts(cursor: Cursor) -> list[int]:
    cursor.execute("SELECT collection_id FROM image_counts WHERE images >= %s", [_MAY_LAG])
    return [collection_id for (collection_id,) in cursor]
