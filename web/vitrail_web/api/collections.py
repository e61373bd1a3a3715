"""Collections."""

from vitrail.catalog import collections
from vitrail.catalog.models import (
    Collection,
    CollectionList,
    CollectionRequest,
    ObjectsRequest,
    RenameRequest,
)
from vitrail.fields import Name
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint

blueprint = ApiBlueprint("collections", __name__)


@blueprint.operation("GET", "/collections")
def list_collections() -> CollectionList:
    """All collections, with their counts."""
    return collections.list_collections(current_context())


@blueprint.operation("POST", "/collections", status=201)
def create(fields: CollectionRequest) -> Collection:
    """Create an empty collection. A crawl that names a new collection creates it too."""
    return collections.create(current_context(), fields)


@blueprint.operation("GET", "/collections/<text:name>")
def collection(name: Name) -> Collection:
    """One collection, with its counts."""
    return collections.collection(current_context(), CollectionRequest(name=name))


@blueprint.operation("PATCH", "/collections")
def rename(fields: RenameRequest) -> Collection:
    """Rename a collection."""
    return collections.rename(current_context(), fields)


@blueprint.operation("PUT", "/objects")
def set_objects(fields: ObjectsRequest) -> Collection:
    """Turn objects on or off for a collection. `objects.pending` in the status counts the work left."""
    return collections.set_objects(current_context(), fields)
