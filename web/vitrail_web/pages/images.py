"""One image: its areas, coefficients, sources, copies and neighbors."""

from flask import Blueprint, render_template

from vitrail.catalog import images
from vitrail.catalog.models import SourcesRequest
from vitrail.search.actions import search
from vitrail.search.models import StoredSearch
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import read_address
from vitrail_web.pages.search import leading_copies, without

SOURCES = 10
NEIGHBORS = 12

blueprint = Blueprint("images", __name__)


@blueprint.get("/images/<int:id>")
def image(id: int) -> str:
    context = current_context()
    asked = read_address(SourcesRequest, id=id, limit=SOURCES)
    image = images.details(context, asked)
    alike = StoredSearch(id=[image.id], exclude_self=True, limit=NEIGHBORS)
    copies = leading_copies(alike)
    return render_template(
        "image.html",
        image=image,
        sources=images.sources(context, asked),
        copies=copies,
        neighbors=without(copies, search(context, alike)),
    )
