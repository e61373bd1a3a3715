"""The list of collections."""

from flask import Blueprint, render_template

from vitrail.catalog.collections import list_collections
from vitrail.catalog.images import browse
from vitrail.catalog.models import BrowseRequest
from vitrail_web.current import current_context

# Each cover costs a query.
MAX_COVERS = 60

blueprint = Blueprint("collections", __name__)


@blueprint.get("/collections")
def index() -> str:
    context = current_context()
    collections = list_collections(context).collections
    covers = {
        each.name: browse(context, BrowseRequest(collection=each.name, limit=3)).images
        for each in collections[:MAX_COVERS]
    }
    return render_template("collections.html", collections=collections, covers=covers)
