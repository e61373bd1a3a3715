"""Searching, in every mode and with every kind of query."""

import hashlib
from contextlib import suppress
from typing import Any

from vitrail.catalog.images import as_source, load_images, source_fields
from vitrail.catalog.items import find_item
from vitrail.catalog.models import Image
from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.search import objects, queries, scores
from vitrail.search.copies import find_copies, verdict_fields
from vitrail.search.models import (
    MAX_QUERY_IMAGES,
    NeighborsRequest,
    Result,
    Results,
    SearchRequest,
    StoredSearch,
)
from vitrail.search.ranking import Entry, Ranker
from vitrail.search.subject import Subject
from vitrail.store.catalog import images, sources
from vitrail.store.catalog.selection import Selection, select
from vitrail.store.catalog.sources import ItemName
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys
from vitrail.store.index.keys import OBJECTS, Space
from vitrail.store.index.nearest import Hit, KeyIndex


def search(context: Context, request: StoredSearch) -> Results:
    """A `SearchRequest` may bring an upload or a URL, which is then kept and named in the answer."""
    with context.database.transaction() as cursor:
        subject, item = Subject(context, keys.active(cursor), box=request.box), None
        selection = select(cursor, request)
        if request.item is not None:
            _, item = find_item(cursor, request.item, request.item_collection, likely=request.collection)
        subject.ids = tuple(sources.item_images(cursor, item, MAX_QUERY_IMAGES) if item else set(request.id))
    if request.mode == "objects":
        objects.require_on(context, request.collection)
    if request.query:
        subject.content = queries.kept_content(context, request.query)
    elif isinstance(request, SearchRequest) and not (request.id or item):
        subject.content = queries.receive(context, request)

    results, more = _rank(context, request, subject, item, selection)
    token = request.query
    if subject.content is not None and not token:
        with suppress(UnavailableError):  # The results are good without it.
            token = queries.keep_content(context, subject.content).query
    return Results(results=results, next=more, query=token)


def neighbors(context: Context, request: NeighborsRequest) -> Results:
    """The items most like a stored item. They come from its own collection unless another is named."""
    with context.database.transaction() as cursor:
        home, _ = find_item(cursor, request.item, request.item_collection, likely=request.collection)
    fields = dict(request) | {"item_collection": home, "collection": request.collection or home}
    return search(context, StoredSearch(**fields, per_item=True, exclude_item=True))


def _rank(
    context: Context, request: StoredSearch, subject: Subject, item: ItemName | None, selection: Selection
) -> tuple[list[Result], str | None]:
    # The modes that confirm their results find them all at once.
    hits: list[Hit] | None = None
    confirmed: dict[int, dict[str, Any]] = {}
    if request.mode == "objects":
        space, found = OBJECTS, objects.find_objects(context, subject, selection)
        hits = sorted(Hit(-one.overlap.agreement, id_) for id_, one in found.items())
        confirmed = {id_: objects.appearance_fields(one) for id_, one in found.items()}
    else:
        space = subject.spaces.coefficient if request.mode == "coefficients" else subject.spaces.search
        key = subject.key(space)
        if request.mode != "coefficients":
            key = scores.weighted(key, request.color)
    if request.mode == "copies":
        confirmed = {
            id_: verdict_fields(one) for id_, one in find_copies(context, subject, selection).items()
        }

    with context.database.transaction() as cursor:
        ranker = Ranker(request, space, selection, *_exclusions(cursor, request, subject, item))
        if request.mode == "copies":
            stored = keys.read(cursor, space, list(confirmed))
            hits = sorted(Hit(scores.distance(space, key, other), id_) for id_, other in stored.items())
        if hits is not None:
            entries, more = ranker.page(cursor, lambda depth: hits[:depth])
        else:
            finder = KeyIndex(cursor, space, selection)
            entries, more = ranker.page(cursor, lambda depth: finder.nearest(key, depth))
        images = load_images(cursor, [entry.hit.image_id for entry in entries], selection)
    shown = [(entry, id_) for entry in entries if (id_ := entry.hit.image_id) in images]
    return [_result(entry, space, images[id_], confirmed.get(id_)) for entry, id_ in shown], more


def _exclusions(
    cursor: Cursor, request: StoredSearch, subject: Subject, item: ItemName | None
) -> tuple[set[int], set[ItemName]]:
    if not (request.exclude_self or request.exclude_item):
        return set(), set()
    ids = list(subject.ids)
    if subject.content is not None:  # An upload is the same as a stored image when their bytes are.
        ids = images.with_digest(cursor, hashlib.sha256(subject.content).digest())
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
    return Result(
        **fields, score=scores.score(space, entry.hit.distance), **confirmed or verdict_fields(None)
    )
