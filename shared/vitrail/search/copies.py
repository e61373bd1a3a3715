"""Confirmed copies: candidates from the index, each checked against its thumbnail."""

from dataclasses import asdict
from itertools import islice

from vitrail.context import Context
from vitrail.search.models import Overlap
from vitrail.search.subject import Subject
from vitrail.store.catalog import images
from vitrail.store.catalog.selection import Selection
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys
from vitrail.store.index.keys import Space
from vitrail.store.index.nearest import KeyIndex
from vitrail.vision.copies import CANDIDATES_PER_PROBE, SHORTLIST_LENGTH, Candidate, CopyQuery

MAX_COPIES = 1_000

_MISSES_IN_A_ROW = 10


def find_copies(context: Context, subject: Subject, selection: Selection) -> dict[int, Overlap]:
    """The copies of any of the subject's images, by id."""
    copies: dict[int, Overlap] = {}
    for image in subject.each():
        copies = copies_of(context, subject.spaces.copy, image.copy_query(), selection) | copies
    return copies


def overlap_with(subject: Subject, thumbnail: bytes) -> Overlap | None:
    return _confirm(subject.copy_query(), thumbnail)


def copies_of(context: Context, space: Space, query: CopyQuery, selection: Selection) -> dict[int, Overlap]:
    """Goes past the shortlist while candidates keep succeeding, and probes wider if copies fill a probe."""
    verdicts: dict[int, Overlap | None] = {}
    per_probe = CANDIDATES_PER_PROBE
    while True:
        with context.database.transaction() as cursor:
            found = [
                one
                for one in candidates(cursor, space, query, selection, per_probe)
                if one.id not in verdicts
            ]
        verdicts |= _confirm_in_turn(context, query, query.shortlist(found, MAX_COPIES - len(verdicts)))
        copies = {image_id: overlap for image_id, overlap in verdicts.items() if overlap}
        if 2 * len(copies) < per_probe or len(verdicts) >= MAX_COPIES:
            return copies
        per_probe = min(4 * per_probe, 2 * MAX_COPIES + 1)


def candidates(
    cursor: Cursor,
    space: Space,
    query: CopyQuery,
    selection: Selection,
    per_probe: int = CANDIDATES_PER_PROBE,
) -> list[Candidate]:
    """The images nearest to any of the query's probes."""
    near = KeyIndex(cursor, space, selection).roughly_nearest(query.probes, per_probe)
    return keys.copy_candidates(cursor, space, list(set().union(*near)))


def _confirm_in_turn(context: Context, query: CopyQuery, ids: list[int]) -> dict[int, Overlap | None]:
    verdicts: dict[int, Overlap | None] = {}
    waiting, allowed = iter(ids), SHORTLIST_LENGTH
    while batch := list(islice(waiting, allowed - len(verdicts))):
        with context.database.transaction() as cursor:
            thumbnails = images.thumbnails(cursor, batch)
        for image_id in batch:
            verdicts[image_id] = _confirm(query, thumbnails[image_id]) if image_id in thumbnails else None
            if verdicts[image_id]:
                allowed = max(allowed, len(verdicts) + _MISSES_IN_A_ROW)
    return verdicts


def _confirm(query: CopyQuery, thumbnail: bytes) -> Overlap | None:
    overlap = query.confirm(thumbnail)
    return Overlap(**asdict(overlap)) if overlap else None
