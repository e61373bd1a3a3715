"""Reading the index."""

from flask import Response
from pydantic import BaseModel, Field

from vitrail.catalog import export as exporting
from vitrail.catalog import images, items
from vitrail.catalog.fields import FieldList, FieldsRequest, list_fields
from vitrail.catalog.models import (
    BrowseRequest,
    ExportRequest,
    ImageDetails,
    ImagePage,
    ImageRequest,
    Item,
    ItemRequest,
    ItemScope,
    Paging,
    SourcePage,
    SourcesRequest,
    Status,
)
from vitrail.catalog.status import status as index_status
from vitrail.fields import Id, Text
from vitrail.kept import files as kept_files
from vitrail.tables import MEDIA_TYPES
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint, download
from vitrail_web.plumbing.caching import cacheable

# Not longer: an image may be deleted, and a new index at the same address uses the same ids.
THUMBNAIL_SECONDS = 300

blueprint = ApiBlueprint("images", __name__)


class ItemInQuery(BaseModel):
    item: Text | None = Field(None, description="Replaces the name in the path, which cannot be `..`.")


class ItemFields(ItemScope, ItemInQuery):
    pass


@blueprint.operation("GET", "/images")
def browse(fields: BrowseRequest) -> ImagePage:
    """The indexed images that pass the filters, newest first."""
    return images.browse(current_context(), fields)


@blueprint.operation("GET", "/images/<int:id>")
def details(id: Id) -> ImageDetails:
    """An image with its sources and coefficients."""
    return images.details(current_context(), ImageRequest(id=id))


@blueprint.operation("GET", "/images/<int:id>/sources")
def sources(id: Id, fields: Paging) -> SourcePage:
    """Every list row that holds an image, newest first."""
    return images.list_sources(current_context(), SourcesRequest(id=id, **dict(fields)))


@blueprint.operation("GET", "/images/<int:id>/thumbnail", produces=["image/jpeg"])
def thumbnail(id: Id) -> Response:
    """An image as a small JPEG."""
    jpeg = images.thumbnail(current_context(), ImageRequest(id=id))
    return cacheable(Response(jpeg, mimetype="image/jpeg"), THUMBNAIL_SECONDS)


@blueprint.operation("GET", "/images/<int:id>/picture", produces=["image/jpeg"])
def picture(id: Id) -> Response:
    """An image as a JPEG, from its kept copy if it has one. The shorter side is at most 1,024 pixels."""
    jpeg = kept_files.sharpest_picture(current_context(), id)
    return cacheable(Response(jpeg, mimetype="image/jpeg"), 0)


@blueprint.operation("GET", "/items/<text:item>")
def item(item: Text, fields: ItemFields) -> Item:
    """An item with its images."""
    return items.item(current_context(), ItemRequest(item=fields.item or item, collection=fields.collection))


@blueprint.operation("GET", "/export", produces=list(MEDIA_TYPES.values()))
def export(fields: ExportRequest) -> Response:
    """URLs, metadata, coefficients and keys as a file, with a line for each source of each image."""
    chunks = exporting.export(current_context(), fields)
    return download(
        chunks, f"{fields.collection or 'vitrail'}-images.{fields.type}", MEDIA_TYPES[fields.type]
    )


@blueprint.operation("GET", "/fields")
def filter_fields(fields: FieldsRequest) -> FieldList:
    """The fields that `where` can name, and their common values. Columns come from a sample of the rows."""
    return list_fields(current_context(), fields)


@blueprint.operation("GET", "/status")
def status() -> Status:
    """The size of the index, and the work under way."""
    return index_status(current_context())
