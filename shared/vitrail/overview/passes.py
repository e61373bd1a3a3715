"""Keeping overviews up to date. A pass counts every image, and reads the keys of the new ones only."""

from collections.abc import Callable

from vitrail.context import Context
from vitrail.overview import grouping
from vitrail.store.catalog import collection_images, collections, image_counts
from vitrail.store.crawl import sessions
from vitrail.store.db import reserve
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys, subject_keys
from vitrail.store.index.keys import Space
from vitrail.store.jobs import jobs, leases
from vitrail.store.jobs.jobs import Kind, NewJob
from vitrail.store.jobs.leases import Lease
from vitrail.store.overview import counts, groups, overviews
from vitrail.store.overview.overviews import Overview

SMALL = 3_000
"""A request does the work for a collection of up to this many images. Workers do it for larger ones."""

BATCH = 5_000

_SAMPLE = 5_000
_LAST_ID = 2**63 - 1
_GROWTH_TO_REGROUP = 1.5
_SECONDS_DURING_CRAWLS = 1


def is_current(cursor: Cursor, overview: Overview | None) -> bool:
    return bool(
        overview
        and overview.complete
        and overview.revision == collections.revision(cursor, overview.collection_id)
        and overview.space == _space(cursor, overview.collection_id, overview.sample).number
    )


def refresh(context: Context, collection_id: int) -> None:
    """Make a small collection's overview now, or have the workers make a large one's."""
    with context.database.transaction() as cursor:
        if collection_images.exceeds(cursor, collection_id, SMALL):
            overview, revision = (
                overviews.get(cursor, collection_id),
                collections.revision(cursor, collection_id),
            )
            # Flags and keys may take hours to come, and an open page must not keep a worker counting them.
            if not (overview and overview.revision == revision and overview.resting):
                jobs.ensure(cursor, _job(collection_id))
            return
    with context.database.transaction() as cursor:
        reserve.use(cursor)  # These few counts help people to decide what to delete.
        overview = overviews.hold(cursor, collection_id)
        if overview and not is_current(cursor, overview):
            _begin(cursor, overview)
            position: int | None = 0
            while position is not None:
                position = _count_batch(cursor, collection_id, position)
            _end(cursor, collection_id)
        jobs.delete(cursor, Kind.OVERVIEW, collection_id)


def schedule_overviews(context: Context) -> None:
    """Go over large collections that have changed, once crawls and the search index need no workers."""
    with context.database.transaction() as cursor:
        if sessions.count(cursor) or jobs.any_running(cursor, Kind.INDEX):
            return
        for collection_id in overviews.rested(cursor, SMALL):
            if not is_current(cursor, overviews.get(cursor, collection_id)):
                jobs.ensure(cursor, _job(collection_id))


def step(context: Context, lease: Lease, _time_is_up: Callable[[], bool]) -> float:
    collection_id = lease.subject
    with context.database.transaction() as cursor:
        if not (overview := overviews.hold(cursor, collection_id)):
            leases.finish(cursor, lease)
        elif lease.stage == "sampling" or not overviews.has_draft(cursor, collection_id):
            leases.begin_stage(cursor, lease, "counting", _begin(cursor, overview))
        elif (position := _count_batch(cursor, collection_id, lease.position)) is not None:
            leases.advance(cursor, lease, BATCH, position)
        else:
            _end(cursor, collection_id)
            leases.finish(cursor, lease)
        return _SECONDS_DURING_CRAWLS if sessions.count(cursor) else 0


def _job(collection_id: int) -> NewJob:
    return NewJob(Kind.OVERVIEW, collection_id, "sampling", collection_id)


def _space(cursor: Cursor, collection_id: int, sample: list[int]) -> Space:
    """The subject key's, once most images have it."""
    if model := subject_keys.active_model(cursor):
        covered, some = subject_keys.wanted(cursor, model).collections, sample[:100]
        if (covered is None or collection_id in covered) and 2 * len(
            keys.read(cursor, model.space, some)
        ) > len(some):
            return model.space
    return keys.active(cursor).search


def _begin(cursor: Cursor, overview: Overview) -> int:
    """Returns the number of images."""
    collection_id = overview.collection_id
    overviews.begin_draft(cursor, collection_id)
    images = image_counts.get(cursor, collection_id)
    sample = counts.sample(cursor, collection_id, images, _SAMPLE)
    counts.choose_values(cursor, collection_id, sample)
    space = _space(cursor, collection_id, sample)
    # A large collection keeps its groups for as long as it stays much the same, and so do their numbers.
    stayed = collection_images.among(cursor, collection_id, overview.sample)
    if (
        images <= SMALL
        or space.number != overview.space
        or images > _GROWTH_TO_REGROUP * overview.fitted_images
        or _GROWTH_TO_REGROUP * len(stayed) <= len(overview.sample)
    ):
        known = keys.read(cursor, space, sample)
        sample = [image_id for image_id in sample if image_id in known]
        centers = grouping.find_centers([known[image_id] for image_id in sample])
        groups.reset(cursor, collection_id, space.number, images, centers, sample[: grouping.REFERENCES])
    return images


def _count_batch(cursor: Cursor, collection_id: int, after: int) -> int | None:
    """Returns the last id, or None at the end."""
    overview = overviews.get(cursor, collection_id)
    ids = collection_images.ids_after(cursor, collection_id, after, BATCH)
    last = ids[-1] if len(ids) == BATCH else _LAST_ID
    placed = []
    if overview and (new := groups.unplaced(cursor, collection_id, after, last, ids)):
        space = _space(cursor, collection_id, overview.sample)
        if space.number == overview.space:
            placer = grouping.Placer(overview.centers, keys.read(cursor, space, overview.sample))
            placed = placer.place(keys.read(cursor, space, new))
    groups.list_images(cursor, collection_id, after, last, placed)
    counts.add(cursor, collection_id, after, last)
    return None if last == _LAST_ID else last


def _end(cursor: Cursor, collection_id: int) -> None:
    overviews.publish(cursor, collection_id)
    grouped = [count for count in counts.published(cursor, collection_id) if count.chart == "groups"]
    outliers = grouping.outliers_among(sum(count.images for count in grouped))
    groups.choose_examples(cursor, collection_id, [int(count.value) for count in grouped], outliers)
