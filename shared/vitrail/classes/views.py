"""Looking at a collection's classes, its integral table and its scatter plot."""

from collections import defaultdict

from vitrail.catalog.images import load_images
from vitrail.catalog.paging import read_cursor, write_cursor
from vitrail.classes import rankings
from vitrail.classes.integral import places_of
from vitrail.classes.models import (
    MAX_CLASSES,
    Class,
    ClassList,
    Cut,
    InCollection,
    Label,
    LabelledImage,
    LabelledPage,
    LabelsRequest,
    Point,
    Scatter,
    ScatterRequest,
    Table,
    TableRequest,
    TableRow,
)
from vitrail.classes.rules import meets
from vitrail.context import Context
from vitrail.filters import Filters
from vitrail.store.catalog import browsing, collection_images, collections
from vitrail.store.catalog.selection import select
from vitrail.store.classes import classes, sweeps
from vitrail.store.classes import members as class_members
from vitrail.store.db.database import Cursor
from vitrail.vision.tree.coefficients import Coefficients


def list_classes(context: Context, request: InCollection) -> ClassList:
    with context.database.transaction() as cursor:
        collection_id = collections.find(cursor, request.collection)
        sweep = sweeps.get(cursor, collection_id)
        rows = classes.listed(cursor, collection_id)
    tested = sum(row.tested for row in rows)
    return ClassList(
        classes=[as_class(row) for row in rows],
        accuracy=sum(row.confirmed for row in rows) / tested if tested else None,
        tested=tested,
        updating=bool(sweep and (sweep.thorough or not sweep.fitted)),
    )


def as_class(row: classes.ClassRow) -> Class:
    return Class(**row._asdict(), accuracy=row.confirmed / row.tested if row.tested else None)


def filter_names(context: Context, collection: str | None) -> list[str]:
    """The values that the filter `in_class` can take beside this collection filter."""
    with context.database.transaction() as cursor:
        return classes.usable_names(cursor, collection, MAX_CLASSES)


def metadata_columns(context: Context, request: InCollection) -> list[str]:
    """Columns to offer for teaching. A collection of many lists may have more."""
    with context.database.transaction() as cursor:
        return collection_images.columns(cursor, collections.find(cursor, request.collection))


def table(context: Context, request: TableRequest) -> Table:
    """A page of the integral classification. Its cursor keeps to the same ranking while images arrive."""
    ranking_id, passed = map(int, read_cursor(request.cursor, 2) or (0, 0))
    with context.database.transaction() as cursor:
        collection_id = collections.find(cursor, request.collection)
        ranking = (
            rankings.stored(cursor, collection_id, ranking_id)
            if request.cursor
            else rankings.obtain(cursor, collection_id, request)
        )
        if not ranking:
            return Table(ranking=None, current=False)
        ahead = ranking.span(request.label)[:: -1 if request.descending else 1][max(passed, 0) :]
        standings = ranking.rows(cursor, request.sort, ahead[: request.limit], by_class=bool(request.label))
        ids = collection_images.among(cursor, collection_id, list(standings))
        coefficients = coefficients_of(cursor, ids)
        images = load_images(
            cursor, list(coefficients), select(cursor, Filters(collection=request.collection))
        )
    groups = ranking.classes
    return Table(
        ranking=ranking.row.id,
        current=ranking.current,
        ranked_at=ranking.row.ranked_at,
        classes=groups,
        rows=[
            TableRow(
                label=groups[standings[image_id]["group"]].label,
                places=places_of(standings[image_id]),
                coefficients=coefficients[image_id].as_dict(),
                image=image,
            )
            for image_id, image in images.items()
        ],
        next=write_cursor((ranking.row.id, passed + request.limit)) if ahead[request.limit :] else None,
    )


def scatter(context: Context, request: ScatterRequest) -> Scatter:
    """Two coefficients of the collection's images, or of a sample, and how many meet some ranges."""
    with context.database.transaction() as cursor:
        ranking = rankings.obtain(cursor, collections.find(cursor, request.collection), Cut())
        sample = coefficients_of(cursor, ranking.sample(cursor)) if ranking else {}
    points = [
        Point(id=id_, x=getattr(one, request.x), y=getattr(one, request.y), inside=meets(one, request.ranges))
        for id_, one in sample.items()
    ]
    images = ranking.images if ranking else 0
    return Scatter(
        ready=bool(ranking),
        current=bool(ranking and ranking.current),
        images=images,
        inside=round(images * sum(point.inside for point in points) / max(len(points), 1)),
        sampled=len(points) < images,
        points=points,
    )


def labelled_images(context: Context, request: LabelsRequest) -> LabelledPage:
    """Images of a collection, each with its classes."""
    with context.database.transaction() as cursor:
        collection_id = collections.find(cursor, request.collection)
        selection = select(cursor, Filters(collection=request.collection))
        wanted = request.limit + 1
        if request.in_class:
            class_id = classes.find(cursor, request.in_class, collection_id)
            after, descending = read_cursor(request.cursor, 2), request.order == "surest"
            places = class_members.by_confidence(cursor, class_id, after, wanted, descending=descending)
        elif request.id:
            places = [(image_id,) for image_id in request.id]
        else:
            newest = browsing.ORDERS["newest"]
            places = browsing.page(cursor, selection, newest, read_cursor(request.cursor, 1), wanted)
        shown = places if request.id else places[: request.limit]
        ids = collection_images.among(cursor, collection_id, [int(place[-1]) for place in shown])
        labels = defaultdict(list)
        for row in class_members.of_images(cursor, collection_id, list(set(ids))):
            fields = row._asdict() | {"confidence": row.confidence / class_members.CERTAIN}
            labels[row.image_id].append(Label(**fields))
        images = load_images(cursor, ids, selection)
    return LabelledPage(
        images=[LabelledImage(**dict(image), classes=labels[image.id]) for image in images.values()],
        next=write_cursor(shown[-1]) if shown != places else None,
    )


def coefficients_of(cursor: Cursor, ids: list[int]) -> dict[int, Coefficients]:
    """In the order given, without any image that was deleted meanwhile."""
    counts = collection_images.counts(cursor, ids)
    return {image_id: Coefficients(*counts[image_id]) for image_id in ids if image_id in counts}
