"""Objects: the stored pictures that appear in a query, and those in which it appears."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from vitrail.context import Context
from vitrail.errors import ConflictError
from vitrail.search.models import Overlap
from vitrail.search.query_image import QueryImage
from vitrail.store.catalog import collections, images
from vitrail.store.catalog.selection import Selection
from vitrail.store.index import cache, nearest, object_index
from vitrail.store.index.keys import OBJECTS
from vitrail.vision.objects import (
    CLOSER_PIXELS,
    NEIGHBORS,
    QUERY_PIXELS,
    Appearance,
    Candidate,
    ObjectQuery,
    has_small_pictures,
    is_crowded,
    without_lookalikes,
)

MAX_OBJECTS = 1_000

_MOST_NEIGHBORS = 1_024
# Checking ends after this many misses in a row: few among weak candidates, more among strong ones.
_WEAK_MISSES, _STRONG_MISSES = 6, 30
_FETCHED_AT_ONCE = 12


def is_on(context: Context, collection: str | None) -> bool:
    """Whether that collection has objects on, or with none named, whether any has."""
    with context.database.transaction() as cursor:
        ids = collections.with_objects(cursor)
        if not ids:  # No search will come by to tidy up this machine's copy of the index.
            cache.release(cursor, OBJECTS)
        return bool(ids) if collection is None else collections.find(cursor, collection) in ids


def require_on(context: Context, collection: str | None) -> None:
    if not is_on(context, collection):
        where = f"the collection {collection!r}" if collection else "every collection"
        raise ConflictError(
            "objects_off",
            f"Objects are off in {where}. Turn them on with the switch on a collection's page, "
            "or with `vitrail collections objects NAME on`.",
        )


def find_objects(context: Context, query_image: QueryImage, selection: Selection) -> dict[int, Appearance]:
    """By id, the best appearance with any of the query's images."""
    found: list[tuple[int, Appearance]] = []
    for image in query_image.each():
        picture = image.picture(QUERY_PIXELS)
        seen = _objects_of(context, ObjectQuery(picture.rgb), selection)
        if has_small_pictures(seen.values()) and picture.width * picture.height > 1.5 * QUERY_PIXELS:
            seen |= _objects_of(context, ObjectQuery(image.picture(CLOSER_PIXELS).rgb), selection)
        found += without_lookalikes(seen).items()
    return dict(sorted(found, key=lambda pair: pair[1].overlap.agreement))


def _objects_of(context: Context, query: ObjectQuery, selection: Selection) -> dict[int, Appearance]:
    """Asks for more neighbors while many images show one picture, and so fill its features' lists."""
    with context.database.transaction() as cursor:
        files = object_index.open_files(cursor)
    checked: dict[int, Appearance | None] = {}
    neighbors, only = NEIGHBORS, None
    while True:
        candidates = query.candidates(files, neighbors, only)
        with context.database.transaction() as cursor:
            passing = object_index.passing(cursor, selection, [one.id for one in candidates])
        checked |= _check_in_turn(
            context, query, [one for one in candidates if one.id in passing - checked.keys()]
        )
        found = {image_id: one for image_id, one in checked.items() if one}
        left_out = [one for one in candidates if one.is_strong and one.id not in passing]
        if only is None and not selection.takes_all and is_crowded(left_out, neighbors):
            with context.database.transaction() as cursor:
                only = nearest.members(cursor, selection)
        elif (
            is_crowded([*left_out, *(one for one in candidates if one.id in found)], neighbors)
            and neighbors < _MOST_NEIGHBORS
            and len(found) < MAX_OBJECTS
        ):
            neighbors *= 4
        else:
            return found


def _check_in_turn(
    context: Context, query: ObjectQuery, candidates: Sequence[Candidate]
) -> dict[int, Appearance | None]:
    checked: dict[int, Appearance | None] = {}
    misses, thumbnails = 0, {}
    for at, candidate in enumerate(candidates[:MAX_OBJECTS]):
        if misses >= (_STRONG_MISSES if candidate.is_strong else _WEAK_MISSES):
            break
        if at % _FETCHED_AT_ONCE == 0:
            with context.database.transaction() as cursor:
                thumbnails = images.thumbnails(cursor, [one.id for one in candidates[at:][:_FETCHED_AT_ONCE]])
        if candidate.id in thumbnails:
            checked[candidate.id] = query.confirm(candidate, thumbnails[candidate.id])
            misses = 0 if checked[candidate.id] else misses + 1
    return checked


def appearance_fields(appearance: Appearance) -> dict[str, Any]:
    """What a result says of it."""
    return {
        "overlap": Overlap(**asdict(appearance.overlap)),
        "relation": None,
        "reason": None,
        "appearance": asdict(appearance),
    }
