"""Browsing the index and looking at one image."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from vitrail.catalog.models import (
    BrowseRequest,
    Image,
    ImageDetails,
    ImagePage,
    ImageRequest,
    Source,
    SourcePage,
    SourcesRequest,
)
from vitrail.catalog.paging import read_cursor, write_cursor
from vitrail.context import Context
from vitrail.flags import flags_of
from vitrail.store.catalog import browsing, images, kept_images, sources
from vitrail.store.catalog.selection import Selection, select
from vitrail.store.db.database import Cursor
from vitrail.vision.decode.copying import ORIGINAL
from vitrail.vision.tree.coefficients import Coefficients

MAX_SOURCES = 100


def browse(context: Context, request: BrowseRequest) -> ImagePage:
    order = browsing.ORDERS[request.order]
    after = read_cursor(request.cursor, len(order.terms) + 1)
    with context.database.transaction() as cursor:
        selection = select(cursor, request)
        places = browsing.page(cursor, selection, order, after, request.limit + 1)
        shown = places[: request.limit]
        found = load_images(cursor, [int(place[-1]) for place in shown], selection)
    return ImagePage(images=list(found.values()), next=write_cursor(shown[-1]) if places != shown else None)


def details(context: Context, request: ImageRequest) -> ImageDetails:
    with context.database.transaction() as cursor:
        row = images.get(cursor, request.id)
        rows = sources.of_images(cursor, [request.id], Selection(), MAX_SOURCES + 1)
        copy = kept_images.of_image(cursor, request.id)
    return ImageDetails(
        **dict(_image(row, rows)),
        sha256=row.digest.hex(),
        kept=copy and ("original" if copy.size == ORIGINAL else min(copy.size, row.width, row.height)),
        coefficients=Coefficients(*row.counts).as_dict(),
    )


def list_sources(context: Context, request: SourcesRequest) -> SourcePage:
    """Every list row that holds the image, newest first."""
    after = read_cursor(request.cursor, 2)
    with context.database.transaction() as cursor:
        images.get(cursor, request.id)
        rows = sources.of_image_after(cursor, request.id, Selection(), after, request.limit + 1)
    shown = rows[: request.limit]
    more = write_cursor((shown[-1].crawl, shown[-1].position)) if len(rows) > len(shown) else None
    return SourcePage(sources=[as_source(row) for row in shown], next=more)


def thumbnail(context: Context, request: ImageRequest) -> bytes:
    """A JPEG, which stays the same for as long as the image exists."""
    with context.database.transaction() as cursor:
        return images.thumbnail(cursor, request.id)


def load_images(cursor: Cursor, ids: Sequence[int], selection: Selection) -> dict[int, Image]:
    """The images in the order given, each with its sources that pass. One deleted meanwhile is left out."""
    rows = images.by_id(cursor, ids)
    newest = defaultdict(list)
    for source in sources.of_images(cursor, list(rows), selection, MAX_SOURCES + 1):
        newest[source.image_id].append(source)
    return {id_: _image(rows[id_], newest[id_]) for id_ in ids if id_ in newest}


def source_fields(sources: Sequence[Source]) -> dict[str, Any]:
    """The fields of an `Image` that follow from its sources, without those that only repeat another."""
    by_content: dict[str, Source] = {}
    for source in sources:
        by_content.setdefault(source_content(source), source)
    return {
        "sources": list(by_content.values()),
        "urls": list(dict.fromkeys(source.url for source in sources)),
        "item": sources[0].item if sources else None,
        "metadata": sources[0].metadata if sources else {},
    }


def source_content(source: Source) -> str:
    return source.model_dump_json(exclude={"crawl"})


def as_source(row: sources.SourceRow) -> Source:
    return Source(**row._asdict())


def _image(row: images.ImageRow, newest: list[sources.SourceRow]) -> Image:
    return Image(
        **row._asdict(),
        flags=flags_of(row.scores),
        flag_scores=dict(row.scores),
        **source_fields([as_source(source) for source in newest[:MAX_SOURCES]]),
        more_sources=len(newest) > MAX_SOURCES,
    )
