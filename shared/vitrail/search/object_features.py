"""The background jobs that give local features to the images that need them, and take them from the rest."""

from collections.abc import Callable, Sequence

from vitrail.context import Context
from vitrail.jobs import backfill
from vitrail.store.catalog import images
from vitrail.store.index import cache, object_keys, segments
from vitrail.store.index.keys import OBJECTS
from vitrail.store.jobs import backfills, leases
from vitrail.store.jobs.jobs import Kind
from vitrail.store.jobs.leases import Lease
from vitrail.vision.objects import thumbnail_features
from vitrail.vision.objects.features import Features

_DESCRIBED_AT_ONCE, _DELETED_AT_ONCE = 100, 5_000


def schedule_objects(context: Context) -> None:
    with context.database.transaction() as cursor:
        wanted = object_keys.wanted(cursor)
    if wanted.collections:
        backfill.schedule(context, wanted)


def fill_step(context: Context, lease: Lease, _time_is_up: Callable[[], bool]) -> float:
    with context.database.transaction() as cursor:
        wanted = object_keys.wanted(cursor)
    return backfill.step(context, lease, wanted, _describe, object_keys.add, _DESCRIBED_AT_ONCE)


def free_step(context: Context, lease: Lease, _time_is_up: Callable[[], bool]) -> float:
    """The index builder then rebuilds the segments that have lost many images."""
    with context.database.transaction() as cursor:
        images.block_deletes(cursor)
        if last := object_keys.delete_unwanted(cursor, lease.position, _DELETED_AT_ONCE):
            leases.advance(cursor, lease, _DELETED_AT_ONCE, position=last)
            return 0
        if not object_keys.wanted(cursor).collections:
            segments.delete_all(cursor, OBJECTS)
            cache.release(cursor, OBJECTS)
        # An image may have joined a collection with objects on just as its features were deleted.
        backfills.forget(cursor, Kind.OBJECTS, 0)
        leases.finish(cursor, lease)
    return 0


def describe_now(context: Context, image_ids: Sequence[int]) -> None:
    """For those who cannot wait for the job. Images that have features, or need none, are passed over."""
    with context.database.transaction() as cursor:
        lacking = backfills.still_lacking(cursor, object_keys.wanted(cursor), image_ids)
        thumbnails = images.thumbnails(cursor, lacking)
    if features := _describe(thumbnails):
        with context.database.transaction() as cursor:
            lacking = backfills.still_lacking(cursor, object_keys.wanted(cursor), lacking)
            object_keys.add(cursor, {image_id: features[image_id] for image_id in lacking})


def _describe(thumbnails: dict[int, bytes]) -> dict[int, Features]:
    return {image_id: thumbnail_features(jpeg) for image_id, jpeg in thumbnails.items()}
