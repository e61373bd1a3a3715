"""Deleting."""

from vitrail.catalog.removal import Removal, RemovalRequest, preview_removal, remove
from vitrail.fields import Id
from vitrail_web.current import current_context
from vitrail_web.plumbing.operations import ApiBlueprint

blueprint = ApiBlueprint("removal", __name__)


@blueprint.operation("GET", "/removal")
def preview(request: RemovalRequest) -> Removal:
    """Say what a deletion would take, without deleting."""
    return preview_removal(current_context(), request)


@blueprint.operation("POST", "/removal")
def delete(request: RemovalRequest) -> Removal:
    """Delete an image, a URL, a host, an item, a crawl or a collection.

    An image named by its id always goes. Otherwise, images that something else still holds stay.
    """
    return remove(current_context(), request)


@blueprint.operation("DELETE", "/images/<int:id>", status=204)
def delete_image(id: Id) -> None:
    """Delete an image, with every row that holds it."""
    remove(current_context(), RemovalRequest(image=id))


@blueprint.operation("DELETE", "/crawls/<int:crawl_id>", status=204)
def delete_crawl(crawl_id: Id) -> None:
    """Delete a crawl, with the images that nothing else holds."""
    remove(current_context(), RemovalRequest(crawl=crawl_id))
