"""One image: its areas, coefficients, sources, copies and neighbors."""

from flask import Blueprint, render_template

from vitrail.catalog import images
from vitrail.catalog.models import Image, SourcesRequest
from vitrail.classes.models import Label, LabelsRequest
from vitrail.classes.views import labelled_images
from vitrail.search.actions import search
from vitrail.search.models import StoredSearch
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import read_address
from vitrail_web.pages.search import leading_copies

SOURCES = 10
NEIGHBORS = 12

blueprint = Blueprint("images", __name__)


@blueprint.get("/images/<int:id>")
def image(id: int) -> str:
    context = current_context()
    asked = read_address(SourcesRequest, id=id, limit=SOURCES)
    image = images.details(context, asked)
    alike = StoredSearch(id=[image.id], exclude_self=True, limit=NEIGHBORS)
    return render_template(
        "image.html",
        image=image,
        classes=_classes(image),
        sources=images.list_sources(context, asked),
        neighbors=search(context, alike).results,
    )


@blueprint.get("/images/<int:id>/copies")
def copies(id: int) -> str:
    """Confirming copies takes longer than all the rest, so the image's page asks for them once it shows."""
    asked = read_address(StoredSearch, id=[id], exclude_self=True)
    return render_template("image_copies.html", id=id, copies=leading_copies(asked))


def _classes(image: Image) -> list[tuple[str, Label]]:
    """Each with its collection."""
    return [
        (collection, label)
        for collection in sorted({source.collection for source in image.sources})
        for found in labelled_images(
            current_context(), LabelsRequest(collection=collection, id=[image.id])
        ).images
        for label in found.classes
    ]
