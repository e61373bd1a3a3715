"""Confirmed copies: candidates from the index, each checked against its thumbnail."""

from dataclasses import asdict
from itertools import islice
from typing import Any

from vitrail.context import Context
from vitrail.search.models import Overlap
from vitrail.search.query_image import QueryImage
from vitrail.store.catalog import images
from vitrail.store.catalog.selection import Selection
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys
from vitrail.store.index.keys import Space
from vitrail.store.index.nearest import KeyIndex
from vitrail.vision.copies import (
    CANDIDATES_PER_PROBE,
    Candidate,
    CopyQuery,
    Matchable,
    Verdict,
    judge_query,
)

MAX_COPIES = 1_000


def find_copies(context: Context, query_image: QueryImage, selection: Selection) -> dict[int, Verdict]:
    """The copies of any of the query's images, by id. A duplicate of any of them is a duplicate."""
    copies: dict[int, Verdict] = {}
    for image in query_image.each():
        for image_id, verdict in _copies_of(context, image, selection).items():
            if image_id not in copies or (copies[image_id].relation, verdict.relation) == (
                "variant",
                "duplicate",
            ):
                copies[image_id] = verdict
    return copies


def _copies_of(context: Context, query_image: QueryImage, selection: Selection) -> dict[int, Verdict]:
    """Probes wider if copies fill a probe."""
    space, query = query_image.spaces.copy, query_image.copy_query()
    verdicts: dict[int, Verdict | None] = {}
    per_probe = CANDIDATES_PER_PROBE
    while True:
        with context.database.transaction() as cursor:
            found = candidates(cursor, space, query, selection, per_probe)
        new = (id_ for id_ in query.shortlist(found, verdicts.get) if id_ not in verdicts)
        for image_id in islice(new, MAX_COPIES - len(verdicts)):
            verdicts[image_id] = _judge(context, query_image.matchable, image_id)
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


def _judge(context: Context, query: Matchable, image_id: int) -> Verdict | None:
    with context.database.transaction() as cursor:
        stored = images.with_thumbnails(cursor, [image_id]).get(image_id)
    return judge_query(query, Matchable.from_thumbnail(*stored)) if stored else None


def verdict_fields(verdict: Verdict | None) -> dict[str, Any]:
    """What a result and a comparison both say of a pair."""
    if verdict is None:
        return {"overlap": None, "relation": None, "reason": None}
    overlap = Overlap(**asdict(verdict.overlap))
    return {"overlap": overlap, "relation": verdict.relation, "reason": verdict.reason}
