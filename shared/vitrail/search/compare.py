"""Why two images match."""

import re
from collections.abc import Sequence

from vitrail.context import Context
from vitrail.search import queries, scores
from vitrail.search.copies import verdict_fields
from vitrail.search.models import Box, Compared, CompareRequest, Comparison
from vitrail.search.subject import Subject
from vitrail.store.catalog import images
from vitrail.store.index import keys
from vitrail.store.index.keys import Space
from vitrail.vision.copies import judge_query
from vitrail.vision.decode import WHOLE
from vitrail.vision.key import Key
from vitrail.vision.tree.coefficients import Coefficients


def compare(context: Context, request: CompareRequest) -> Comparison:
    a, b = subject_of(context, request.a, request.box), subject_of(context, request.b)
    search, coefficient, _ = b.spaces = a.spaces
    key, other = a.key(search), b.key(search)
    verdict = judge_query(a.matchable, b.matchable)
    return Comparison(
        a=_side(a, request.a, verdict.differences_in_a if verdict else ()),
        b=_side(b, request.b, verdict.differences_in_b if verdict else ()),
        score=_score(search, scores.weighted(key, request.color), other),
        structure_score=_score(search, scores.weighted(key, 0), other),
        color_score=_score(search, scores.weighted(key, 1), other),
        coefficients_score=_score(coefficient, a.key(coefficient), b.key(coefficient)),
        better=verdict.better if verdict else None,
        **verdict_fields(verdict),
    )


def subject_of(context: Context, name: str, box: Box | None = None) -> Subject:
    """`name` is a stored image's id or a kept query."""
    with context.database.transaction() as cursor:
        spaces = keys.active(cursor)
    if re.fullmatch("[0-9]{1,18}", name):
        return Subject(context, spaces, ids=(int(name),), box=box)
    return Subject(context, spaces, content=queries.kept_content(context, name), box=box)


def _score(space: Space, query: Key, key: Key) -> float:
    return scores.score(space, scores.distance(space, query, key))


def _side(subject: Subject, name: str, differences: Sequence[Box]) -> Compared:
    places = [_on_whole_image(place, subject.box or WHOLE) for place in differences]
    if not subject.ids:
        image = subject.description
        coefficients = image.coefficients.as_dict()
        return Compared(
            id=None,
            query=name,
            width=image.width,
            height=image.height,
            coefficients=coefficients,
            differences=places,
        )
    with subject.context.database.transaction() as cursor:
        row = images.get(cursor, subject.ids[0])
    coefficients = (subject.description.coefficients if subject.box else Coefficients(*row.counts)).as_dict()
    return Compared(
        id=row.id,
        query=None,
        width=row.width,
        height=row.height,
        coefficients=coefficients,
        differences=places,
    )


def _on_whole_image(place: Box, part: Box) -> Box:
    left, right = (round(part[0] + x * (part[2] - part[0]), 4) for x in place[::2])
    top, bottom = (round(part[1] + y * (part[3] - part[1]), 4) for y in place[1::2])
    return left, top, right, bottom
