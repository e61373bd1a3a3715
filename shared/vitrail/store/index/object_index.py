"""The images whose local features match a query's, among those that pass some filters."""

from collections.abc import Sequence

from vitrail.store.catalog.selection import Selection
from vitrail.store.db.database import Cursor
from vitrail.store.index import cache, object_keys
from vitrail.store.index.keys import OBJECTS
from vitrail.vision.objects.postings import Postings


def open_files(cursor: Cursor) -> list[Postings]:
    """Those of the built segments, and one made on the spot for the tail. They outlast the transaction."""
    layout, files = cache.open_files(cursor, OBJECTS, Postings)
    if layout.tail and (late := object_keys.read(cursor, layout.tail)):
        files.append(Postings(object_keys.build(late).content))
    return files


def passing(cursor: Cursor, selection: Selection, ids: Sequence[int]) -> set[int]:
    """Files keep an image for a while after it is deleted, or its collection has turned objects off."""
    cursor.execute(
        f"""SELECT candidate FROM unnest(%(ids)s::bigint[]) candidate
            WHERE {object_keys.searchable("candidate")} AND {selection.passes("candidate")}""",
        selection.values | {"ids": list(ids)},
    )
    return {image_id for (image_id,) in cursor}
