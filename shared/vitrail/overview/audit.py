"""A collection's overview as the page, the API and `vitrail audit` show it."""

from collections import defaultdict

from vitrail.context import Context
from vitrail.flags import FLAGS
from vitrail.overview import passes
from vitrail.overview.models import (
    Audit,
    AuditRequest,
    Bar,
    Duplicates,
    DuplicatesFound,
    Group,
    MetadataField,
)
from vitrail.store.catalog import collection_images, collections
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys
from vitrail.store.jobs import jobs
from vitrail.store.jobs.jobs import Kind
from vitrail.store.overview import counts, overviews
from vitrail.store.overview.counts import SHORTER_SIDES

_BARS, _OUTLIERS_SHOWN = 10, 24


def audit(context: Context, request: AuditRequest) -> Audit:
    with context.database.transaction() as cursor:
        collection_id = collections.find(cursor, request.collection)
        outdated = not passes.is_current(cursor, overviews.get(cursor, collection_id))
    if outdated:
        passes.refresh(context, collection_id)
    with context.database.transaction() as cursor:
        return _present(cursor, request.collection, collection_id)


def _present(cursor: Cursor, name: str, collection_id: int) -> Audit:
    overview = overviews.get(cursor, collection_id)
    charts: dict[str, dict[str, int]] = defaultdict(dict)
    fields: dict[str, dict[str, int]] = defaultdict(dict)
    for count in counts.published(cursor, collection_id):
        (fields[count.field] if count.field else charts[count.chart])[count.value] = count.images

    def total(chart: str) -> int:
        return sum(charts[chart].values())

    def bar(label: str, images: int, **filters: str) -> Bar:
        return Bar(label=label, images=images, filters={"collection": name, **filters})

    def bars(values: dict[str, int], by: str, prefix: str = "") -> list[Bar]:
        return [bar(value, images, **{by: prefix + value}) for value, images in values.items()][:_BARS]

    def group(label: str, images: int, number: str, examples: list[int]) -> Group:
        held = collection_images.among(cursor, collection_id, examples)
        return Group(**dict(bar(label, images, group=number)), examples=held)

    examples, outliers = (overview.examples, overview.outliers) if overview else ({}, [])
    by_structure = not overview or overview.space in (None, keys.active(cursor).search.number)
    found = overviews.duplicates_found(cursor, collection_id)
    job = jobs.find(cursor, Kind.OVERVIEW, collection_id)
    return Audit(
        collection=name,
        made_at=overview and overview.made_at,
        current=passes.is_current(cursor, overview),
        counting=bool(job and job.state == "running"),
        images=total("images"),
        unchecked=total("unscored"),
        sizes=[bar(label, images, where=where) for label, images, where in _sizes(charts["sizes"])],
        shapes=bars(charts["shapes"], "orientation"),
        formats=bars(charts["formats"], "format"),
        hosts=bars(charts["hosts"], "host"),
        flagged=bar("any", charts["flags"].get("any", 0), flag="any"),
        flags=bars({flag: charts["flags"].get(flag, 0) for flag in FLAGS}, "flag"),
        duplicates=Duplicates(
            repeated=bar("repeated", total("repeated"), group="repeated"),
            found=found and DuplicatesFound(**found._asdict()),
        ),
        metadata=[
            MetadataField(field=field, common=bars(values, "metadata", f"{field}="))
            for field, values in sorted(fields.items())
        ],
        grouped_by="structure" if by_structure else "subject",
        groups=[
            group(f"Group {n}", images, n, examples.get(n, [])) for n, images in charts["groups"].items()
        ],
        ungrouped=total("ungrouped"),
        outliers=group("Outliers", len(outliers), "outliers", outliers[:_OUTLIERS_SHOWN]),
    )


def _sizes(by_place: dict[str, int]) -> list[tuple[str, int, str]]:
    """The label, count and condition of each bar from the smallest size to the largest."""
    places = [int(place) for place in by_place]
    sizes = []
    for place in range(min(places, default=1), max(places, default=0) + 1):
        low, *beyond = SHORTER_SIDES[place - 1 :]
        label, ends = (
            (f"{low} to {beyond[0] - 1}", f"{low}..{beyond[0] - 1}")
            if beyond
            else (f"{low} and more", f"{low}..")
        )
        sizes.append((label, by_place.get(str(place), 0), f"shorter_side={ends}"))
    return sizes
