"""The index at a glance."""

from vitrail.catalog.models import Status
from vitrail.context import Context
from vitrail.store import catalog, collections


def status(context: Context) -> Status:
    with context.database.transaction() as cursor:
        return Status(
            images=collections.count_images(cursor, collections.WHOLE_INDEX), **catalog.activity(cursor)
        )
