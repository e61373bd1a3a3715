"""Items: the things that a list's id column names. One item may have several images."""

from vitrail.catalog.images import load_images
from vitrail.catalog.models import MAX_PAGE, Item, ItemRequest
from vitrail.context import Context
from vitrail.errors import InputError, NotFoundError
from vitrail.store.catalog import collections, sources
from vitrail.store.db.database import Cursor


def item(context: Context, request: ItemRequest) -> Item:
    with context.database.transaction() as cursor:
        collection, name = find_item(cursor, request.item, request.collection)
        ids = sources.item_images(cursor, name, MAX_PAGE)
        images = load_images(cursor, ids, sources.item_selection(name))
    return Item(item=request.item, collection=collection, images=list(images.values()))


def find_item(
    cursor: Cursor, item: str, collection: str | None, *, likely: str | None = None
) -> tuple[str, sources.ItemName]:
    """The item and its collection's name. If several collections use the name, `likely` decides."""
    holders = sources.item_collections(cursor, item)
    if collection:
        collections.find(cursor, collection)
        holders = {collection: holders[collection]} if collection in holders else {}
    elif likely is not None and likely in holders:
        holders = {likely: holders[likely]}
    if not holders:
        place = f" in the collection {collection!r}" if collection else ""
        raise NotFoundError("unknown_item", f"No indexed image belongs to the item {item[:200]!r}{place}.")
    if len(holders) > 1:
        names = ", ".join(map(repr, list(holders)[:10]))
        raise InputError("ambiguous_item", f"Several collections have this item: {names}. Name one.")
    ((collection, collection_id),) = holders.items()
    return collection, sources.ItemName(collection_id, item)
