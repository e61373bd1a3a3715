"""Searching and comparing."""

from flask import Response
from pydantic import BaseModel, Field

from vitrail.fields import Name, Text
from vitrail.search import actions, queries
from vitrail.search import compare as comparing
from vitrail.search.download import ResultsType, results_file
from vitrail.search.models import (
    CompareRequest,
    Comparison,
    KeptQuery,
    NeighborsRequest,
    NewQuery,
    QueryRequest,
    Ranking,
    Results,
    SearchRequest,
    StoredSearch,
)
from vitrail_web.api.images import ItemInQuery
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint, Upload, download, image_body
from vitrail_web.plumbing.caching import cacheable
from vitrail_web.plumbing.operations import json_response

NEIGHBORS_SECONDS = 300

blueprint = ApiBlueprint("search", __name__)


class NeighborsFields(Ranking, ItemInQuery):
    pass


class QueryForm(BaseModel):
    image: Upload | None = Field(None, description="An image file.")
    url: Text | None = Field(None, description="An image to fetch.")

    def content(self) -> bytes | None:
        return None if self.image is None else self.image.read()


class SearchAddress(StoredSearch):
    download: ResultsType | None = Field(None, description="Answer with a file to save.")


class SearchForm(SearchAddress, QueryForm):
    pass


@blueprint.operation("POST", "/search", limit=image_body, produces=["text/csv"])
def search(fields: SearchForm) -> Results | Response:
    """Search with an upload, a URL, stored images, an item, a kept query or words.

    Give exactly one of `image`, `url`, `id`, `item` and `query`. `text` goes with one of them, or alone.
    The answer names an upload or a URL as `query`, so that later pages and other filters need no new upload.
    """
    return _answer(SearchRequest(**dict(fields) | {"image": fields.content()}), fields.download)


@blueprint.operation("GET", "/search", produces=["text/csv"])
def search_stored(fields: SearchAddress) -> Results | Response:
    """Search with stored images, an item, a kept query or words.

    Give exactly one of `id`, `item` and `query`. `text` goes with one of them, or alone.
    """
    return _answer(fields, fields.download)


def _answer(fields: StoredSearch, kind: ResultsType | None) -> Results | Response:
    results = actions.search(current_context(), fields)
    if not kind:
        return results
    chunks, media_type = results_file(results, kind)
    return download(chunks, f"results.{kind}", media_type)


@blueprint.operation("GET", "/items/<text:item>/neighbors")
def neighbors(item: Text, fields: NeighborsFields) -> Results | Response:
    """The items most like a stored item, each once. The answer may be cached for five minutes."""
    results = actions.neighbors(
        current_context(), NeighborsRequest(**dict(fields) | {"item": fields.item or item})
    )
    return cacheable(json_response(results), NEIGHBORS_SECONDS)


@blueprint.operation("POST", "/queries", status=201, limit=image_body)
def keep_query(fields: QueryForm) -> KeptQuery:
    """Keep an upload or a URL for a day, to search and compare with. It does not enter the index."""
    return queries.keep(current_context(), NewQuery(image=fields.content(), url=fields.url))


@blueprint.operation("GET", "/queries/<query>/preview", produces=["image/jpeg"])
def preview(query: Name) -> Response:
    """A kept query as a JPEG."""
    jpeg = queries.preview(current_context(), QueryRequest(query=query))
    return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@blueprint.operation("GET", "/compare")
def compare(fields: CompareRequest) -> Comparison:
    """The scores of two images, and their relation if they are copies. Send a file to `/queries` first."""
    return comparing.compare(current_context(), fields)
