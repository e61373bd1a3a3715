"""Creating, renaming and listing collections."""

from vitrail.catalog.models import (
    Collection,
    CollectionList,
    CollectionRequest,
    ObjectsRequest,
    RenameRequest,
)
from vitrail.context import Context
from vitrail.store.catalog import collections, image_counts


def list_collections(context: Context) -> CollectionList:
    return CollectionList(collections=_counted(context))


def collection(context: Context, request: CollectionRequest) -> Collection:
    (found,) = _counted(context, request.name)
    return found


def create(context: Context, request: CollectionRequest) -> Collection:
    with context.database.transaction() as cursor:
        collections.create(cursor, request.name)
    return collection(context, request)


def rename(context: Context, request: RenameRequest) -> Collection:
    with context.database.transaction() as cursor:
        collections.rename(cursor, collections.find(cursor, request.name), request.new_name)
    return collection(context, CollectionRequest(name=request.new_name))


def set_objects(context: Context, request: ObjectsRequest) -> Collection:
    with context.database.transaction() as cursor:
        collections.set_objects(cursor, collections.find(cursor, request.name), request.objects)
    return collection(context, request)


def _counted(context: Context, name: str | None = None) -> list[Collection]:
    with context.database.transaction() as cursor:
        rows = collections.listed(cursor, name)
        return [Collection(**row._asdict(), images=image_counts.get(cursor, row.id)) for row in rows]
