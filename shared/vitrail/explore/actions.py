"""From a request to an analysis and the parts it asks for."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from vitrail.context import Context
from vitrail.errors import InputError, TooLargeError
from vitrail.explore.models import AnalysisAnswer, AnalysisRequest
from vitrail.search.models import NewQuery
from vitrail.search.queries import check_kept, kept_content, receive
from vitrail.store.catalog import images
from vitrail.vision.analysis.image_analysis import Analysis
from vitrail.vision.analysis.parts import Parts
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
    recipe = request.settings
    if request.of is None:
        picture = _decode(receive(context, NewQuery(image=upload)), recipe)
    elif isinstance(request.of, int):
        picture = _stored_picture(context, request.of, recipe)
    else:
        check_kept(context, request.of)
        framing = Recipe(working_pixels=recipe.working_pixels, crop=recipe.crop)
        picture = _kept_picture(_Query(request.of, context), framing)
    analysis = Analysis(picture, recipe)
    parts = analysis.parts(request.level, area=request.area, region=request.region).where(request.where)
    parts = parts.sorted(request.sort, descending=request.descending)
    return Exploration(request, analysis, parts)


def _stored_picture(context: Context, image_id: int, recipe: Recipe) -> Picture:
    with context.database.transaction() as cursor:
        original, thumbnail = images.get(cursor, image_id), images.thumbnail(cursor, image_id)
    # Keep the size of the original, to whose pixels `pixel_size` refers.
    return replace(recipe.picture(thumbnail), width=original.width, height=original.height)


@lru_cache(_DECODED_PICTURES)
def _kept_picture(query: _Query, framing: Recipe) -> Picture:
    """Cached, because decoding a large upload for every redraw would be too slow."""
    return _decode(kept_content(query.context, query.token), framing)


def _decode(content: bytes, recipe: Recipe) -> Picture:
    if not recipe.working_pixels or recipe.working_pixels > MAX_WORKING_PIXELS:
        glance = Recipe().picture(content)
        width, height = recipe.cropped_size(glance)
        if width * height > MAX_WORKING_PIXELS:
            raise TooLargeError(
                "too_many_pixels",
                f"The server analyzes at most {MAX_WORKING_PIXELS // 10**6} megapixels. Lower the working "
                "size, crop, or run `vitrail analyze --full-resolution`, which takes any size.",
            )
    return recipe.picture(content)
