"""The index at a glance."""

from vitrail.catalog.models import Status
from vitrail.context import Context
from vitrail.store.catalog import image_counts
from vitrail.store.monitoring import activity


def status(context: Context) -> Status:
    with context.database.transaction() as cursor:
        return Status(images=image_counts.get(cursor, image_counts.WHOLE_INDEX), **activity.read(cursor))
