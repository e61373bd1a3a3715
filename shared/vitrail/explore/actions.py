"""From a request to an analysis and the parts it asks for."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from vitrail.context import Context
from vitrail.errors import InputError, NotFoundError, TooLargeError
from vitrail.explore.models import AnalysisAnswer, AnalysisRequest
from vitrail.search.models import NewQuery
from vitrail.search.queries import check_kept, kept_content, receive
from vitrail.store.catalog import images
from vitrail.vision.analysis.image_analysis import Analysis, prepare_page
from vitrail.vision.analysis.pages import page_of, pages_of
from vitrail.vision.analysis.parts import Parts
from vitrail.vision.analysis.prepared import Prepared, prepare
from vitrail.vision.analysis.recipe import Recipe
from vitrail.vision.decode import Picture

MAX_WORKING_PIXELS = 6_000_000

_DECODED_PICTURES = 8


@dataclass(frozen=True)
class Exploration:
    """One decomposition. Every picture and number of an answer or a page comes from it."""

    request: AnalysisRequest
    analysis: Analysis
    parts: Parts

    def answer(self) -> AnalysisAnswer:
        return AnalysisAnswer(
            **self.analysis.summary(),
            from_thumbnail=isinstance(self.request.of, int),
            level=self.parts.level,
            total=len(self.parts),
            parts=list(self.parts.page(self.request.offset, self.request.limit)),
        )


@dataclass(frozen=True)
class _Query:
    """A key for the cache. Each request has another context."""

    token: str
    context: Context = field(compare=False)


def explore(context: Context, request: AnalysisRequest, upload: bytes | None = None) -> Exploration:
    if (request.of is None) == (upload is None):
        raise InputError("bad_request", "Give either an image, or `of`: a stored image's id or a kept query.")
    saved = request.settings
    level = request.level if "level" in request.model_fields_set else saved.level
    where = (saved.where if level == saved.level else {}) | request.where
    recipe = saved.changed({"level": level, "where": where})
    if request.of is None:
        prepared = _prepare(receive(context, NewQuery(image=upload)), request.page, recipe)
    elif isinstance(request.of, int):
        if request.page != 1:
            raise NotFoundError("no_page", "Only one page of a stored image is kept. Upload the file itself.")
        prepared = Prepared(_stored_picture(context, request.of, recipe))
    else:
        check_kept(context, request.of)
        framing = recipe.model_dump_json(include={"working_pixels", "crop", "intensity_range"})
        prepared = _kept_page(_Query(request.of, context), request.page, framing)
    analysis = Analysis(prepared, recipe)
    parts = analysis.parts(area=request.area, region=request.region)
    parts = parts.sorted(request.sort, descending=request.descending)
    return Exploration(request.model_copy(update={"level": level, "where": where}), analysis, parts)


def _stored_picture(context: Context, image_id: int, recipe: Recipe) -> Picture:
    with context.database.transaction() as cursor:
        original, thumbnail = images.get(cursor, image_id), images.thumbnail(cursor, image_id)
    # Keep the size of the original, to whose pixels `pixel_size` refers.
    return replace(recipe.picture(thumbnail), width=original.width, height=original.height)


@lru_cache(_DECODED_PICTURES)
def _kept_page(query: _Query, page: int, framing: str) -> Prepared:
    """Cached, because decoding a large upload for every redraw would be too slow."""
    return _prepare(kept_content(query.context, query.token), page, Recipe.model_validate_json(framing))


def _prepare(content: bytes, page: int, recipe: Recipe) -> Prepared:
    if not recipe.working_pixels or recipe.working_pixels > MAX_WORKING_PIXELS:
        glance = prepare(page_of(pages_of(content), page), Recipe()).picture
        width, height = recipe.cropped_size(glance)
        if width * height > MAX_WORKING_PIXELS:
            raise TooLargeError(
                "too_many_pixels",
                f"The server analyzes at most {MAX_WORKING_PIXELS // 10**6} megapixels. Lower the working "
                "size, crop, or run `vitrail analyze --full-resolution`, which takes any size.",
            )
    return prepare_page(content, page, recipe)
