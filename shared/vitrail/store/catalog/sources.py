"""The list rows that hold an image, and the items that they name."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vitrail.store.catalog.selection import Selection
from vitrail.store.db.database import Cursor, Place


class SourceRow(NamedTuple):
    image_id: int
    crawl: int
    position: int
    url: str
    collection: str
    item: str | None
    metadata: dict[str, Any]


class ItemName(NamedTuple):
    collection_id: int
    item: str


_SOURCE_COLUMNS = """r.image_id, r.crawl_id, r.position, r.url,
    (SELECT name FROM collections WHERE id = r.collection_id), r.item, r.metadata"""

IS_ITEM = "left(r.item, 200) = left(%(item)s, 200) AND r.item = %(item)s AND r.image_id IS NOT NULL"
"""The condition on `list_rows r` that finds an item through its index."""


def _rows_of_each(selection: Selection, condition: str = "true") -> str:
    """Each image's newest rows that pass, as `r`.

    It is written so that the planner uses the index by image.
    """
    return f"""unnest(%(ids)s::bigint[]) wanted, LATERAL (
        SELECT * FROM (SELECT * FROM list_rows WHERE image_id = wanted
                       ORDER BY crawl_id DESC, position DESC OFFSET 0) r
        WHERE {selection.row_condition} AND {condition} LIMIT %(each)s) r"""


def of_images(cursor: Cursor, ids: Sequence[int], selection: Selection, each: int) -> list[SourceRow]:
    """Up to `each` rows of every image, newest first."""
    cursor.execute(
        f"SELECT {_SOURCE_COLUMNS} FROM {_rows_of_each(selection)} ORDER BY 2 DESC, 3 DESC",
        selection.values | {"ids": list(ids), "each": each},
    )
    return [SourceRow(*row) for row in cursor]


def of_image_after(
    cursor: Cursor, image_id: int, selection: Selection, after: Place | None, limit: int
) -> list[SourceRow]:
    """One image's rows, newest first, from a (crawl, position) on."""
    cursor.execute(
        f"""SELECT {_SOURCE_COLUMNS} FROM list_rows r
            WHERE r.image_id = %(id)s AND {selection.row_condition}
                  {"AND (r.crawl_id, r.position) < %(after)s" if after else ""}
            ORDER BY r.crawl_id DESC, r.position DESC LIMIT %(limit)s""",
        selection.values | {"id": image_id, "after": after, "limit": limit},
    )
    return [SourceRow(*row) for row in cursor]


def items_of(
    cursor: Cursor, ids: Sequence[int], selection: Selection, each: int
) -> dict[int, dict[ItemName, SourceRow]]:
    """The items of every image that has any, each with its newest row."""
    cursor.execute(
        f"""SELECT r.collection_id, {_SOURCE_COLUMNS} FROM {_rows_of_each(selection, "r.item IS NOT NULL")}
            ORDER BY r.crawl_id DESC, r.position DESC""",
        selection.values | {"ids": list(ids), "each": each},
    )
    found: dict[int, dict[ItemName, SourceRow]] = {}
    for collection_id, *values in cursor:
        row = SourceRow(*values)
        found.setdefault(row.image_id, {}).setdefault(ItemName(collection_id, row.item or ""), row)
    return found


def item_collections(cursor: Cursor, item: str) -> dict[str, int]:
    """The collections that have an item of this name."""
    cursor.execute(
        f"""SELECT name, id FROM collections
            WHERE id = ANY(ARRAY(SELECT DISTINCT collection_id FROM list_rows r WHERE {IS_ITEM}))
            ORDER BY name""",
        {"item": item},
    )
    return {str(name): int(collection_id) for name, collection_id in cursor}


def item_selection(name: ItemName) -> Selection:
    conditions = [IS_ITEM, "r.collection_id = %(collection)s"]
    return Selection(conditions, values={"item": name.item, "collection": name.collection_id})


def item_images(cursor: Cursor, name: ItemName, limit: int) -> list[int]:
    """An item's images in the order of its list."""
    selection = item_selection(name)
    cursor.execute(
        f"""SELECT r.image_id FROM list_rows r WHERE {selection.row_condition}
            GROUP BY 1 ORDER BY min(ARRAY[r.crawl_id, r.position]) LIMIT %(limit)s""",
        selection.values | {"limit": limit},
    )
    return [image_id for (image_id,) in cursor]
