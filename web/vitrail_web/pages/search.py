"""Search results, and the comparison of two images."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from vitrail.catalog.models import MAX_PAGE
from vitrail.errors import InputError
from vitrail.search import compare as comparing
from vitrail.search.actions import search
from vitrail.search.models import CompareRequest, Results, StoredSearch
from vitrail.vision.key import DEFAULT_COLOR
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import here, read_address

PAGE = 60
LEADING_COPIES = 6

blueprint = Blueprint("search", __name__)


@blueprint.get("/search")
def results() -> ResponseReturnValue:
    if not any(request.args.get(name) for name in ("id", "query", "item")):
        return redirect(url_for("pages.browse.home"))
    asked = _asked()
    found = search(current_context(), asked)
    copies, copies_url, alike = None, None, found.results
    if asked.mode == "copies":
        copies, alike = found, []
    elif asked.mode == "similar" and not asked.cursor and (asked.query or len(asked.id) == 1):
        if alike:
            copies_url = f"{url_for('.copies')}?{here().partition('?')[2]}"
        else:
            copies = leading_copies(asked)
    return render_template(
        "results.html",
        asked=asked,
        single=asked.query or (asked.id[0] if len(asked.id) == 1 else None),
        copies=copies,
        copies_url=copies_url,
        alike=alike,
        next=found.next,
        default_color=DEFAULT_COLOR,
        downloads=_downloads(asked),
    )


@blueprint.get("/search/copies")
def copies() -> str:
    """Confirming copies takes longer than all the rest, so the results ask for them once they show."""
    asked = _asked()
    single = asked.query or next(iter(asked.id), None)
    return render_template("leading_copies.html", copies=leading_copies(asked), single=single)


@blueprint.get("/compare")
def compare() -> str:
    asked = read_address(CompareRequest)
    return render_template(
        "compare.html", asked=asked, comparison=comparing.compare(current_context(), asked)
    )


@blueprint.get("/compare/picked")
def compare_picked() -> ResponseReturnValue:
    picked = request.args.getlist("id")
    if len(picked) != 2:
        raise InputError("bad_request", "Select exactly two images to compare.")
    return redirect(url_for(".compare", a=picked[0], b=picked[1]))


def leading_copies(asked: StoredSearch) -> Results:
    """The copies shown above similar images."""
    changes = {"mode": "copies", "limit": LEADING_COPIES}
    return search(current_context(), asked.model_copy(update=changes))


def _asked() -> StoredSearch:
    # A stored image would be its own first result. An upload that is already indexed should show.
    return read_address(StoredSearch, limit=PAGE, exclude_self="query" not in request.args)


def _downloads(asked: StoredSearch) -> dict[str, str]:
    fields = asked.model_copy(update={"cursor": None, "limit": MAX_PAGE}).model_dump(exclude_defaults=True)
    if asked.box:
        fields["box"] = ",".join(map(str, asked.box))
    return {kind: url_for("api.search.search_stored", download=kind, **fields) for kind in ("csv", "json")}
