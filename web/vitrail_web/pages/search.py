"""Search results, and the comparison of two images."""

from flask import Blueprint, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from vitrail.catalog.images import browse
from vitrail.catalog.models import MAX_PAGE, BrowseRequest
from vitrail.catalog.status import status
from vitrail.errors import InputError
from vitrail.filters import Filters
from vitrail.search import compare as comparing
from vitrail.search import objects
from vitrail.search.actions import search
from vitrail.search.download import ResultsType, results_file
from vitrail.search.models import QUERY_FIELDS, CompareRequest, Results, StoredSearch
from vitrail.subject.model import HOW_TO_TURN_ON
from vitrail.vision.key import DEFAULT_COLOR
from vitrail.vision.subject import DEFAULT_STRUCTURE
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import read_address, search_settings, with_address
from vitrail_web.pages.leading import NOTHING, SHOWN, Leading, find_leading
from vitrail_web.plumbing import download

PAGE = 60
NAMED_SHOWN = 12

blueprint = Blueprint("search", __name__)


@blueprint.get("/search")
def results() -> ResponseReturnValue:
    if not any(request.args.get(name, "").strip() for name in ("id", "query", "item", "text")):
        return redirect(url_for("pages.browse.home", **dict(search_settings(), mode=None)))
    asked = _asked()
    objects_off = asked.mode == "objects" and not objects.is_on(current_context(), asked.collection)
    subject_off = asked.mode == "subject" and not current_context().settings.subject_model
    found = NOTHING if objects_off or subject_off else search(current_context(), asked)
    leading, copies_url, alike = Leading(NOTHING, NOTHING), None, found.results
    if asked.mode in Leading._fields:
        leading, alike = leading._replace(**{asked.mode: found}), []
    elif _leads_with_copies(asked):
        if alike:
            copies_url = with_address(".copies")
        else:
            leading = find_leading(asked)
    named = _named(asked)
    return render_template(
        "results.html",
        asked=asked,
        single=asked.query or (asked.id[0] if len(asked.id) == 1 else None),
        leading=leading,
        objects_off=objects_off,
        subject_off=HOW_TO_TURN_ON if subject_off else None,
        coverage=found.subject,
        named=browse(current_context(), named) if named else None,
        named_filters=named and named.model_dump(include=set(Filters.model_fields), exclude_defaults=True),
        default_structure=DEFAULT_STRUCTURE,
        unprepared=status(current_context()).objects.pending if asked.mode == "objects" else 0,
        copies_url=copies_url,
        alike=alike,
        next=found.next,
        default_color=DEFAULT_COLOR,
        query_fields=[name for name in QUERY_FIELDS if name not in ("box", "text")],
        download_limit=MAX_PAGE,
    )


@blueprint.get("/search/copies")
def copies() -> str:
    """Confirming copies takes longer than all the rest, so the results ask for them once they show."""
    asked = _asked()
    single = asked.query or next(iter(asked.id), None)
    return render_template("leading_copies.html", asked=asked, leading=find_leading(asked), single=single)


@blueprint.get("/search/results.csv", defaults={"kind": "csv"})
@blueprint.get("/search/results.json", defaults={"kind": "json"})
def results_download(kind: ResultsType) -> Response:
    """What the results page shows at the same address, in the same order."""
    asked = _asked().model_copy(update={"cursor": None, "limit": MAX_PAGE})
    found = search(current_context(), asked)
    if _leads_with_copies(asked):
        found = find_leading(asked, MAX_PAGE).before(found)
    name = f"first-{len(found.results)}-results" if found.next else "results"
    chunks, media_type = results_file(found, kind)
    return download(chunks, f"{name}.{kind}", media_type)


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
    """The first few copies, as an image's page shows them."""
    changes = {"mode": "copies", "limit": SHOWN}
    return search(current_context(), asked.model_copy(update=changes))


def _asked() -> StoredSearch:
    # A stored image would be its own first result. An upload that is already indexed should show.
    return read_address(StoredSearch, limit=PAGE, exclude_self="query" not in request.args)


def _named(asked: StoredSearch) -> BrowseRequest | None:
    """For the first images whose URL or metadata holds the words. They are shown apart."""
    if asked.has_image or asked.cursor:
        return None
    filters = {name: getattr(asked, name) for name in Filters.model_fields}
    filters["q"] = f"{asked.text} {asked.q or ''}".strip()
    return BrowseRequest(limit=NAMED_SHOWN).model_copy(update=filters)


def _leads_with_copies(asked: StoredSearch) -> bool:
    return asked.mode == "similar" and not asked.cursor and bool(asked.query or len(asked.id) == 1)
