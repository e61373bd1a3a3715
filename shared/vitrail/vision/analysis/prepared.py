"""One page, cropped, scaled to 8 bits and shrunk: all that an analysis needs of a file."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import ImageOps

from vitrail.errors import VitrailError
from vitrail.vision.analysis.intensities import Extent, Intensities, common_range
from vitrail.vision.analysis.pages import Page, pages_of
from vitrail.vision.analysis.pixel_sizes import PixelSize
from vitrail.vision.analysis.recipe import Recipe
from vitrail.vision.decode import WHOLE, Picture
from vitrail.vision.decode.boxes import pixel_box
from vitrail.vision.decode.color import from_deep
from vitrail.vision.tree.decomposition import working_rgb


class Prepared(NamedTuple):
    picture: Picture
    intensities: Intensities | None = None
    """This and the range are of a page with more than 8 bits."""
    intensity_range: tuple[float, float] | None = None
    pixel_size: PixelSize | None = None
    """As the file states it."""
    page: int = 1
    pages: int = 1


def extent_of(page: Page, recipe: Recipe) -> Extent | None:
    """Of the cropped part, since a data bar is often the brightest thing in a frame."""
    if (samples := page.read_samples()) is None:
        return None
    left, top, right, bottom = pixel_box(recipe.crop or WHOLE, samples.shape[1], len(samples))
    return Extent.of(samples[top:bottom, left:right])


def with_common_range(recipe: Recipe, pages: Iterable[Page]) -> Recipe:
    """One scale for all these pages, unless the recipe has its own."""
    return _with_range(recipe, (extent_of(page, recipe) for page in pages))


def with_range_of_files(recipe: Recipe, paths: Iterable[Path]) -> Recipe:
    """The same for a batch. What cannot be read is passed over here, and reported when its turn comes."""

    def extents() -> Iterator[Extent | None]:
        for path in paths:
            with suppress(VitrailError):
                for page in pages_of(path):
                    with suppress(VitrailError):
                        yield extent_of(page, recipe)

    return _with_range(recipe, extents())


def _with_range(recipe: Recipe, extents: Iterable[Extent | None]) -> Recipe:
    return recipe.changed({"intensity_range": recipe.intensity_range or common_range(filter(None, extents))})


def prepare(page: Page, recipe: Recipe) -> Prepared:
    known = page.pixel_size, page.number, page.count
    if (samples := page.read_samples()) is None:
        return Prepared(recipe.picture(page.read_image()), None, None, *known)
    left, top, right, bottom = pixel_box(recipe.crop or WHOLE, samples.shape[1], len(samples))
    cropped = samples[top:bottom, left:right]
    levels = recipe.intensity_range or common_range([Extent.of(cropped)])
    image = from_deep(samples, levels)
    image.info["icc_profile"] = page.profile
    picture = recipe.picture(ImageOps.invert(image) if page.inverted else image)
    intensities = Intensities.of(cropped, working_rgb(picture, recipe.working_pixels).shape)
    return Prepared(picture, intensities, levels, *known)
