"""The images that a collection holds, read in order of id."""

from collections.abc import Sequence

from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans

_NEXT = """SELECT DISTINCT image_id FROM list_rows
           WHERE collection_id = %(collection)s AND image_id > %(after)s ORDER BY 1 LIMIT %(limit)s"""


def ids_after(cursor: Cursor, collection_id: int, after: int, limit: int) -> list[int]:
    return [image_id for (image_id,) in _read_on(cursor, _NEXT, collection_id, after, limit)]


def exceeds(cursor: Cursor, collection_id: int, images: int) -> bool:
    [(count,)] = _read_on(cursor, f"SELECT count(*) FROM ({_NEXT}) held", collection_id, 0, images + 1)
    return count > images


def counts_after(cursor: Cursor, collection_id: int, after: int, limit: int) -> list[tuple[int, ...]]:
    """The id, MC, IA, PX, M and D of the next images."""
    query = f"SELECT id, mc, ia, px, m, d FROM ({_NEXT}) held JOIN images ON id = image_id ORDER BY id"
    return _read_on(cursor, query, collection_id, after, limit)


def counts(cursor: Cursor, ids: Sequence[int]) -> dict[int, tuple[int, ...]]:
    """The MC, C, CR, IA, PX, M and D of each image."""
    cursor.execute("SELECT id, mc, c, cr, ia, px, m, d FROM images WHERE id = ANY(%s)", [list(ids)])
    return {row[0]: row[1:] for row in cursor}


def among(cursor: Cursor, collection_id: int, ids: Sequence[int]) -> list[int]:
    """Those of the images that the collection holds, in the order given."""
    cursor.execute(
        """SELECT wanted FROM unnest(%s::bigint[]) wanted
           WHERE EXISTS (SELECT FROM list_rows WHERE collection_id = %s AND image_id = wanted OFFSET 0)""",
        [list(ids), collection_id],
    )
    return [image_id for (image_id,) in cursor]


def by_value(
    cursor: Cursor, collection_id: int, column: str, ignored: Sequence[str], limit: int
) -> dict[str, list[int]]:
    """The images under each value of a metadata column, without those whose rows disagree."""
    cursor.execute(
        """SELECT value, array_agg(image_id) AS ids FROM (
               SELECT image_id, min(value) AS value
               FROM list_rows, btrim(metadata ->> %(column)s, E' \\t\\r\\n') value
               WHERE collection_id = %(collection)s AND image_id IS NOT NULL
                   AND jsonb_typeof(metadata -> %(column)s) NOT IN ('array', 'object')
                   AND value <> '' AND lower(value) <> ALL(SELECT lower(unnest(%(ignored)s::text[])))
               GROUP BY 1 HAVING min(lower(value)) = max(lower(value))) labelled
           GROUP BY 1 ORDER BY 1 LIMIT %(limit)s""",
        {"collection": collection_id, "column": column, "ignored": list(ignored), "limit": limit},
    )
    return {row.value: row.ids for row in cursor}


def columns(cursor: Cursor, collection_id: int) -> list[str]:
    """The metadata columns of the collection's oldest and newest rows."""
    rows = """SELECT metadata FROM list_rows WHERE collection_id = %(collection)s AND image_id IS NOT NULL
              ORDER BY image_id"""
    cursor.execute(
        f"""SELECT DISTINCT jsonb_object_keys(metadata)
            FROM (({rows} LIMIT 100) UNION ALL ({rows} DESC LIMIT 100)) ends ORDER BY 1 LIMIT 200""",
        {"collection": collection_id},
    )
    return [name for (name,) in cursor]


def _read_on(cursor: Cursor, query: str, collection_id: int, after: int, limit: int) -> list[tuple[int, ...]]:
    force_index_scans(cursor)
    cursor.execute(query, {"collection": collection_id, "after": after, "limit": limit})
    return list(cursor)
