"""Confirmed copies: candidates from the index, each checked against its thumbnail."""

from dataclasses import asdict
from itertools import islice
from typing import Any

from vitrail.context import Context
from vitrail.search.models import Overlap
from vitrail.search.subject import Subject
from vitrail.store.catalog import images
from vitrail.store.catalog.selection import Selection
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys
from vitrail.store.index.keys import Space
from vitrail.store.index.nearest import KeyIndex
from vitrail.vision.copies import (
    CANDIDATES_PER_PROBE,
    SHORTLIST_LENGTH,
    Candidate,
    CopyQuery,
    Matchable,
    Verdict,
    judge_query,
)

MAX_COPIES = 1_000

_MISSES_IN_A_ROW = 10


def find_copies(context: Context, subject: Subject, selection: Selection) -> dict[int, Verdict]:
    """The copies of any of the subject's images, by id. A duplicate of any of them is a duplicate."""
    copies: dict[int, Verdict] = {}
    for image in subject.each():
        for image_id, verdict in _copies_of(context, image, selection).items():
            if image_id not in copies or (copies[image_id].relation, verdict.relation) == (
                "variant",
                "duplicate",
            ):
                copies[image_id] = verdict
    return copies


def _copies_of(context: Context, subject: Subject, selection: Selection) -> dict[int, Verdict]:
    """Goes past the shortlist while candidates keep succeeding, and probes wider if copies fill a probe."""
    space, query = subject.spaces.copy, subject.copy_query()
    verdicts: dict[int, Verdict | None] = {}
    per_probe = CANDIDATES_PER_PROBE
    while True:
        with context.database.transaction() as cursor:
            found = [
                one
                for one in candidates(cursor, space, query, selection, per_probe)
                if one.id not in verdicts
            ]
        verdicts |= _judge_in_turn(
            context, subject.matchable, query.shortlist(found, MAX_COPIES - len(verdicts))
        )
        copies = {image_id: verdict for image_id, verdict in verdicts.items() if verdict}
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


def _judge_in_turn(context: Context, query: Matchable, ids: list[int]) -> dict[int, Verdict | None]:
    verdicts: dict[int, Verdict | None] = {}
    waiting, allowed = iter(ids), SHORTLIST_LENGTH
    while batch := list(islice(waiting, allowed - len(verdicts))):
        with context.database.transaction() as cursor:
            thumbnails, rows = images.thumbnails(cursor, batch), images.by_id(cursor, batch)
        for image_id in batch:
            verdicts[image_id] = None
            if image_id in thumbnails and image_id in rows:
                stored = Matchable.from_thumbnail(thumbnails[image_id], rows[image_id])
                verdicts[image_id] = judge_query(query, stored)
            if verdicts[image_id]:
                allowed = max(allowed, len(verdicts) + _MISSES_IN_A_ROW)
    return verdicts


def verdict_fields(verdict: Verdict | None) -> dict[str, Any]:
    """What a result and a comparison both say of a pair."""
    if verdict is None:
        return {"overlap": None, "relation": None, "reason": None}
    overlap = Overlap(**asdict(verdict.overlap))
    return {"overlap": overlap, "relation": verdict.relation, "reason": verdict.reason}
