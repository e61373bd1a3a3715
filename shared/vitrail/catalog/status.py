"""The index at a glance, and the cached counts behind it."""

from vitrail.catalog.models import ObjectsStatus, Status
from vitrail.context import Context
from vitrail.store.catalog import collections, image_counts
from vitrail.store.db import planner
from vitrail.store.index import object_keys, subject_keys
from vitrail.store.monitoring import activity
from vitrail.subject.actions import progress

_MAX_AGE_SECONDS = 10


def status(context: Context) -> Status:
    with context.database.transaction() as cursor:
        objects = ObjectsStatus(
            collections=len(collections.with_objects(cursor)), pending=object_keys.pending(cursor)
        )
        return Status(
            objects=objects,
            images=image_counts.get(cursor, image_counts.WHOLE_INDEX),
            subject=progress(cursor, subject_keys.active_model(cursor)),
            **activity.read(cursor),
        )


def refresh_counts(context: Context) -> None:
    """Count large collections again, so that no request has to."""
    with context.database.transaction() as cursor:
        large = image_counts.large(cursor)
        images = image_counts.refresh(cursor, image_counts.WHOLE_INDEX, _MAX_AGE_SECONDS)
        if images is None:
            return
        planner.refresh_statistics(cursor, images)
    for collection_id in large:
        with context.database.transaction() as cursor:
            image_counts.refresh(cursor, collection_id, _MAX_AGE_SECONDS)
