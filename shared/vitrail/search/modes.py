"""How each mode finds its matches."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from vitrail.context import Context
from vitrail.search import by_subject, objects
from vitrail.search.copies import find_copies, verdict_fields
from vitrail.search.models import Mode, StoredSearch
from vitrail.search.query_image import QueryImage
from vitrail.store.catalog.selection import Selection
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys
from vitrail.store.index.keys import OBJECTS, Space
from vitrail.store.index.nearest import Hit, KeyIndex
from vitrail.vision.key import Key

Find = Callable[[int], list[Hit]]
"""Gives the nearest so many."""


class Matches(NamedTuple):
    space: Space
    """It turns their distances into scores."""
    finder: Callable[[Cursor], Find]
    confirmed: Mapping[int, dict[str, Any]] = {}
    """Further fields of each result, in the modes that check every match."""


def _similar(_context: Context, request: StoredSearch, image: QueryImage, selection: Selection) -> Matches:
    return _nearest(image.spaces.search, image.search_key(request.color), selection)


def _coefficients(
    _context: Context, _request: StoredSearch, image: QueryImage, selection: Selection
) -> Matches:
    return _nearest(image.spaces.coefficient, image.coefficient_key(), selection)


def _copies(context: Context, request: StoredSearch, image: QueryImage, selection: Selection) -> Matches:
    space, key = image.spaces.search, image.search_key(request.color)
    found = find_copies(context, image, selection)
    with context.database.transaction() as cursor:
        stored = keys.read(cursor, space, list(found))
    hits = [Hit(space.distance(key, other), id_) for id_, other in stored.items()]
    return _listed(space, hits, {id_: verdict_fields(verdict) for id_, verdict in found.items()})


def _objects(context: Context, _request: StoredSearch, image: QueryImage, selection: Selection) -> Matches:
    found = objects.find_objects(context, image, selection)
    hits = [Hit(-one.overlap.agreement, id_) for id_, one in found.items()]
    return _listed(OBJECTS, hits, {id_: objects.appearance_fields(one) for id_, one in found.items()})


def _subject(context: Context, request: StoredSearch, image: QueryImage, selection: Selection) -> Matches:
    search = by_subject.subject_search(context, request, image)
    return Matches(search.model.space, lambda cursor: lambda depth: search.nearest(cursor, selection, depth))


def _nearest(space: Space, key: Key, selection: Selection) -> Matches:
    def finder(cursor: Cursor) -> Find:
        index = KeyIndex(cursor, space, selection)
        return lambda depth: index.nearest(key, depth)

    return Matches(space, finder)


def _listed(space: Space, hits: list[Hit], confirmed: dict[int, dict[str, Any]]) -> Matches:
    return Matches(space, lambda _: lambda depth: sorted(hits)[:depth], confirmed)


MODES: dict[Mode, Callable[[Context, StoredSearch, QueryImage, Selection], Matches]] = {
    "similar": _similar,
    "coefficients": _coefficients,
    "copies": _copies,
    "objects": _objects,
    "subject": _subject,
}
