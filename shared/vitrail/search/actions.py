"""Searching, in every mode and with every kind of query."""

import hashlib
from contextlib import suppress
from typing import Any

from vitrail.catalog.images import as_source, load_images, source_fields
from vitrail.catalog.items import find_item
from vitrail.catalog.models import Image
from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.search import by_subject, objects, queries
from vitrail.search.copies import verdict_fields
from vitrail.search.models import (
    MAX_QUERY_IMAGES,
    NeighborsRequest,
    Result,
    Results,
    SearchRequest,
    StoredSearch,
)
from vitrail.search.modes import MODES
from vitrail.search.query_image import QueryImage
from vitrail.search.ranking import Entry, Ranker
from vitrail.store.catalog import images, sources
from vitrail.store.catalog.selection import Selection, select
from vitrail.store.catalog.sources import ItemName
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys
from vitrail.store.index.keys import Space


def search(context: Context, request: StoredSearch) -> Results:
    """A `SearchRequest` may bring an upload or a URL, which is then kept and named in the answer."""
    with context.database.transaction() as cursor:
        query_image, item = QueryImage(context, keys.active(cursor), box=request.box), None
        selection = select(cursor, request)
        if request.item is not None:
            _, item = find_item(cursor, request.item, request.item_collection, likely=request.collection)
        query_image.ids = tuple(
            sources.item_images(cursor, item, MAX_QUERY_IMAGES) if item else set(request.id)
        )
    if request.mode == "objects":
        objects.require_on(context, request.collection)
    coverage = by_subject.coverage(context) if request.mode == "subject" else None
    if request.query:
        query_image.content = queries.kept_content(context, request.query)
    elif isinstance(request, SearchRequest) and request.has_image and not (request.id or item):
        query_image.content = queries.receive(context, request)

    results, more = _rank(context, request, query_image, item, selection)
    token = request.query
    if query_image.content is not None and not token:
        with suppress(UnavailableError):  # The results are good without it.
            token = queries.keep_content(context, query_image.content).query
    return Results(results=results, next=more, query=token, subject=coverage)


def neighbors(context: Context, request: NeighborsRequest) -> Results:
    """The items most like a stored item. They come from its own collection unless another is named."""
    with context.database.transaction() as cursor:
        home, _ = find_item(cursor, request.item, request.item_collection, likely=request.collection)
    fields = dict(request) | {"item_collection": home, "collection": request.collection or home}
    return search(context, StoredSearch(**fields, per_item=True, exclude_item=True))


def _rank(
    context: Context,
    request: StoredSearch,
    query_image: QueryImage,
    item: ItemName | None,
    selection: Selection,
) -> tuple[list[Result], str | None]:
    space, finder, confirmed = MODES[request.mode](context, request, query_image, selection)
    with context.database.transaction() as cursor:
        ranker = Ranker(request, space, selection, *_exclusions(cursor, request, query_image, item))
        entries, more = ranker.page(cursor, finder(cursor))
        images = load_images(cursor, [entry.hit.image_id for entry in entries], selection)
    shown = [(entry, id_) for entry in entries if (id_ := entry.hit.image_id) in images]
    return [_result(entry, space, images[id_], confirmed.get(id_)) for entry, id_ in shown], more


def _exclusions(
    cursor: Cursor, request: StoredSearch, query_image: QueryImage, item: ItemName | None
) -> tuple[set[int], set[ItemName]]:
    if not (request.exclude_self or request.exclude_item):
        return set(), set()
    ids = list(query_image.ids)
    if query_image.content is not None:  # An upload is the same as a stored image when their bytes are.
        ids = images.with_digest(cursor, hashlib.sha256(query_image.content).digest())
    items = set()
    if request.exclude_item and item:
        items = {item}
    elif request.exclude_item:
        held = sources.items_of(cursor, ids, Selection(), MAX_QUERY_IMAGES)
        items = {name for names in held.values() for name in names}
    # An image that has no item is an item by itself.
    return set(ids) if request.exclude_self or not items else set(), items


def _result(entry: Entry, space: Space, image: Image, confirmed: dict[str, Any] | None) -> Result:
    fields = dict(image)
    if entry.source:
        item = entry.source.collection, entry.source.item
        own = [source for source in image.sources if (source.collection, source.item) == item]
        fields |= source_fields([as_source(entry.source), *own])
    return Result(**fields, score=space.score(entry.hit.distance), **confirmed or verdict_fields(None))
