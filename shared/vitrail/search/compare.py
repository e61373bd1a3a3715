"""Why two images match."""

import re
from collections.abc import Sequence

from vitrail.context import Context
from vitrail.search import queries, scores
from vitrail.search.copies import verdict_fields
from vitrail.search.models import Box, Compared, CompareRequest, Comparison
from vitrail.search.query_image import QueryImage
from vitrail.store.catalog import images
from vitrail.store.index import keys
from vitrail.store.index.keys import Space
from vitrail.vision.copies import judge_query
from vitrail.vision.decode import WHOLE
from vitrail.vision.key import Key
from vitrail.vision.tree.coefficients import Coefficients


def compare(context: Context, request: CompareRequest) -> Comparison:
    a, b = query_image_of(context, request.a, request.box), query_image_of(context, request.b)
    search, coefficient, _ = b.spaces = a.spaces
    key, other = a.plain_search_key(), b.plain_search_key()
    verdict = judge_query(a.matchable, b.matchable)
    return Comparison(
        a=_side(a, request.a, verdict.differences_in_a if verdict else ()),
        b=_side(b, request.b, verdict.differences_in_b if verdict else ()),
        score=_score(search, scores.weighted(key, request.color), other),
        structure_score=_score(search, scores.weighted(key, 0), other),
        color_score=_score(search, scores.weighted(key, 1), other),
        coefficients_score=_score(coefficient, a.coefficient_key(), b.coefficient_key()),
        better=verdict.better if verdict else None,
        **verdict_fields(verdict),
    )


def query_image_of(context: Context, name: str, box: Box | None = None) -> QueryImage:
    """`name` is a stored image's id or a kept query."""
    with context.database.transaction() as cursor:
        spaces = keys.active(cursor)
    if re.fullmatch("[0-9]{1,18}", name):
        return QueryImage(context, spaces, ids=(int(name),), box=box)
    return QueryImage(context, spaces, content=queries.kept_content(context, name), box=box)


def _score(space: Space, query: Key, key: Key) -> float:
    return space.score(space.distance(query, key))


def _side(query_image: QueryImage, name: str, differences: Sequence[Box]) -> Compared:
    places = [_on_whole_image(place, query_image.box or WHOLE) for place in differences]
    if not query_image.ids:
        image = query_image.description
        coefficients = image.coefficients.as_dict()
        return Compared(
            id=None,
            query=name,
            width=image.width,
            height=image.height,
            coefficients=coefficients,
            differences=places,
        )
    with query_image.context.database.transaction() as cursor:
        row = images.get(cursor, query_image.ids[0])
    coefficients = (
        query_image.description.coefficients if query_image.box else Coefficients(*row.counts)
    ).as_dict()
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
