"""A page's state lives in its address. These read it, and make addresses that differ from it a little."""

from typing import Any
from urllib.parse import quote, urlencode

from flask import request, url_for
from werkzeug.datastructures import MultiDict

from vitrail.filters import Filters
from vitrail.search.models import QUERY_FIELDS, StoredSearch
from vitrail_web.plumbing.bodies import Model, from_form, validate

_SETTINGS = StoredSearch.model_fields.keys() - {*QUERY_FIELDS, "cursor", "limit", "exclude_self"}
_SEARCH_PAGES = ("pages.browse", "pages.images", "pages.search")


def read_address(model: type[Model], **defaults: Any) -> Model:
    """Unlike the API, a page ignores unknown fields, as shared links often gain some."""
    known = MultiDict(pair for pair in request.args.items(multi=True) if pair[0] in model.model_fields)
    return validate(model, defaults | from_form(model, known))


def here(**changes: Any) -> str:
    """The address of this view's first page, with some fields changed. None takes a field away."""
    fields = request.args.to_dict(flat=False) | {"cursor": None} | changes
    pairs = {name: value for name, value in fields.items() if value is not None}
    return f"{request.script_root}{quote(request.path)}?{urlencode(pairs, doseq=True)}".rstrip("?")


def scope() -> dict[str, str]:
    """The collection that the page is showing."""
    collection = request.args.get("collection")
    return {"collection": collection} if collection else {}


def search_settings(*, filters: bool = True, words: bool = True) -> dict[str, Any]:
    """The filters and other settings in this page's address, which the next search keeps."""
    names = set(_SETTINGS) if request.blueprint in _SEARCH_PAGES else {"collection"}
    if not filters:
        names -= Filters.model_fields.keys()
    if not words or request.blueprint == "pages.browse":  # There the words are the query.
        names.discard("q")
    return {name: values for name, values in request.args.lists() if name in names and any(values)}


def search_url(**query: Any) -> str:
    """The results of another query, with this page's settings."""
    return url_for("pages.search.results", **query, **search_settings())


def with_address(endpoint: str, **values: Any) -> str:
    """Another view of what this page's address asks for."""
    return f"{url_for(endpoint, **values)}?{here().partition('?')[2]}"


def thumbnail_url(of: int | str) -> str:
    """`of` is a stored image's id or a kept query."""
    if isinstance(of, int):
        return url_for("api.images.thumbnail", id=of)
    return url_for("api.search.preview", query=of)


def compare_url(a: int | str, b: int) -> str:
    """The comparison takes over the page's box and color weight, so that its score is the one shown here."""
    steering: dict[str, Any] = {name: request.args.get(name) or None for name in ("box", "color")}
    return url_for("pages.search.compare", a=a, b=b, **steering)
