"""Adding a list, and watching crawls."""

from flask import Blueprint, render_template

from vitrail.catalog.collections import list_collections
from vitrail.catalog.flagging import placeholders_of
from vitrail.catalog.images import browse
from vitrail.catalog.models import BrowseRequest
from vitrail.catalog.status import status
from vitrail.crawls import progress
from vitrail.crawls.models import DEFAULT_COLLECTION
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import read_address

IMAGES = 18

blueprint = Blueprint("crawls", __name__)


@blueprint.get("/add")
def add() -> str:
    context = current_context()
    return render_template(
        "add.html",
        collections=list_collections(context).collections,
        default_collection=DEFAULT_COLLECTION,
        max_image_bytes=context.settings.max_image_bytes,
    )


@blueprint.get("/crawls")
def index() -> str:
    context = current_context()
    page = progress.list_crawls(context, read_address(progress.CrawlsRequest))
    return render_template("crawls.html", page=page, status=status(context))


@blueprint.get("/crawls/<int:id>")
def crawl(id: int) -> str:
    context = current_context()
    crawl = progress.get_crawl(context, id)
    # The oldest stay in place while the page keeps itself up to date.
    first = browse(context, BrowseRequest(crawl=crawl.id, order="oldest", limit=IMAGES))
    return render_template(
        "crawl.html",
        crawl=crawl,
        problems=progress.problems(context, id).groups,
        placeholders=placeholders_of(context, id),
        images=first.images,
        status=status(context),
    )
