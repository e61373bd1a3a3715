"""The home page: the index, newest first."""

from flask import Blueprint, render_template

from vitrail.catalog import collections, images
from vitrail.catalog.models import BrowseRequest, CollectionRequest
from vitrail.catalog.status import status
from vitrail.filters import Filters
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import read_address

PAGE = 80

blueprint = Blueprint("browse", __name__)


@blueprint.get("/")
def home() -> str:
    context = current_context()
    asked = read_address(BrowseRequest, limit=PAGE)
    page = images.browse(context, asked)
    filters = asked.model_dump(include=set(Filters.model_fields), exclude_defaults=True)
    template = "home.html" if page.images or filters or asked.cursor else "welcome.html"
    collection = asked.collection and collections.collection(
        context, CollectionRequest(name=asked.collection)
    )
    return render_template(
        template, asked=asked, collection=collection, filters=filters, page=page, status=status(context)
    )
