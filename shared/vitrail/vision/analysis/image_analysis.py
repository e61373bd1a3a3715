"""One image decomposed under one recipe, ready to have its parts measured, extracted and split."""

import functools
import math
import warnings
from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vitrail.errors import InputError, NotFoundError
from vitrail.vision.analysis.characteristics import LEVELS, Characteristics, Scale
from vitrail.vision.analysis.draw import Level
from vitrail.vision.analysis.intensities import Intensities
from vitrail.vision.analysis.pages import page_of, pages_of
from vitrail.vision.analysis.parts import Parts
from vitrail.vision.analysis.pixel_sizes import PixelSize
from vitrail.vision.analysis.prepared import Prepared, prepare, with_common_range
from vitrail.vision.analysis.recipe import Recipe
from vitrail.vision.decode import ImageSource, Picture
from vitrail.vision.tree.coefficients import Coefficients
from vitrail.vision.tree.decomposition import Tree, decompose

Settings = Recipe | str | PathLike[str] | None

SKELETON_CELLS = 48  # along the longer side, unless a step is given


class Analysis:
    """One page. `page` counts from 1, up to `pages`."""

    def __init__(self, prepared: Prepared, recipe: Recipe) -> None:
        picture = prepared.picture
        self.recipe = recipe.with_bounds_for(picture)
        self.width, self.height = picture.width, picture.height
        self.page, self.pages = prepared.page, prepared.pages
        self.intensity_range = prepared.intensity_range
        self.tree = tree = decompose(picture, recipe)
        self._pixel = _pixel_size(prepared, recipe)
        self.scale = self._scale(picture)
        cropped_pixels = math.prod(recipe.cropped_size(picture))

        @functools.cache
        def intensities() -> Intensities:
            """An 8-bit image is measured as shrunk, each pixel standing for its share of the original."""
            if prepared.intensities:
                return prepared.intensities
            found, share = Intensities.of(tree.rgb, tree.rgb.shape), cropped_pixels / tree.coefficients.PX
            return found._replace(
                total=found.total * share, samples=np.broadcast_to(share, found.total.shape)
            )

        self._levels = {level: Characteristics(tree, level, self.scale, intensities) for level in LEVELS}

    @property
    def coefficients(self) -> Coefficients:
        return self.tree.coefficients

    def parts(
        self, level: Level | None = None, *, area: int | None = None, region: int | None = None
    ) -> Parts:
        """The parts of a level, or only those inside one area or one region.

        The level defaults to the recipe's. At that level, they are those within the recipe's bounds.
        """
        level = self.recipe.level if level is None else level
        if level not in LEVELS:
            raise InputError("bad_level", f"There is no level {level!r}. There are: {', '.join(LEVELS)}.")
        table = self._levels[level]
        ids = np.arange(table.count)
        wholes: dict[Level, int | None] = {"areas": area, "regions": region}
        for outer, whole in wholes.items():
            if whole is None:
                continue
            if not 0 <= whole < (count := self._levels[outer].count):
                message = f"There is no {outer[:-1]} {whole}. These settings give {count}, numbered from 0."
                raise NotFoundError("no_part", message)
            if LEVELS.index(outer) < table.depth:
                raise InputError("bad_level", "A region holds no areas. Choose a lower level.")
            ids = ids[table.ancestors(outer, ids) == whole]
        return Parts(table, ids).where(self.recipe.where if level == self.recipe.level else {})

    def split(self, area: int, into: Level = "regions") -> Parts:
        """The parts of one area, in order of brightness."""
        return self.parts(into, area=area).sorted("brightness")

    def skeleton(self, step: int | None = None) -> Tree:
        """The image on a coarse grid, of which only the cells in the sensitivity range remain.

        The default range would keep nearly every cell. So where none is set, the cells that are brighter than
        the image's mean remain: the ink, by the default convention.
        """
        rgb = self.tree.rgb
        step = min(max(2, round(max(rgb.shape) / SKELETON_CELLS)), 1024) if step is None else step
        sensitivity = self.recipe.sensitivity or (float(self.tree.brightness.mean(dtype=np.float64)), 100)
        coarse = self.recipe.changed(
            {"grid_step": step, "sensitivity": sensitivity, "working_pixels": None, "sizes_at": None}
        )
        return decompose(Picture(rgb, self.width, self.height, "raw"), coarse)

    def size_counts(self) -> NDArray[np.intp]:
        """How many areas have 1 pixel, 2 to 3, 4 to 7 and so on, up to the whole image."""
        _, bits = np.frexp(self._levels["areas"].column("pixels", np.arange(self.coefficients.IA)))
        return np.bincount(bits - 1, minlength=self.coefficients.PX.bit_length())

    def summary(self) -> dict[str, Any]:
        """The sizes, coefficients and settings, ready for JSON."""
        coefficients, scale = self.coefficients, self.scale
        rows, columns = self.tree.rgb.shape[:2]
        return {
            "page": self.page,
            "pages": self.pages,
            "width": self.width,
            "height": self.height,
            "working_width": columns,
            "working_height": rows,
            "coefficients": coefficients.as_dict(),
            "blur": {f"1/{name}": value for name, value in coefficients.blur.items()},
            "intensity_range": self.intensity_range and list(self.intensity_range),
            "real": scale
            and self._pixel
            and {
                "unit": scale.unit,
                "pixel_width": self._pixel.width,
                "pixel_height": self._pixel.height,
                "pixel_size_from": "settings" if self.recipe.pixel_size else "file",
                "real_width": columns * scale.width,
                "real_height": rows * scale.height,
                "real_M": coefficients.M * scale.area,
                "real_D": coefficients.D * scale.area,
            },
            "settings": self.recipe.model_dump(mode="json"),
        }

    def _scale(self, picture: Picture) -> Scale | None:
        if (pixel := self._pixel) is None:
            return None
        width, height = self.recipe.cropped_size(picture)
        rows, columns = self.tree.rgb.shape[:2]
        return Scale(pixel.width * width / columns, pixel.height * height / rows, pixel.unit)


def _pixel_size(prepared: Prepared, recipe: Recipe) -> PixelSize | None:
    if recipe.pixel_size:
        return PixelSize(recipe.pixel_size, recipe.pixel_size, recipe.unit)
    return prepared.pixel_size and prepared.pixel_size.to(recipe.unit)


def prepare_page(image: ImageSource, number: int, recipe: Recipe) -> Prepared:
    """The pages of a stack share one scale, so a page reads the same alone as among the others."""
    pages = pages_of(image)
    return prepare(page_of(pages, number), with_common_range(recipe, pages) if len(pages) > 1 else recipe)


def analyze(
    image: ImageSource, settings: Settings = None, /, *, page: int | None = None, **changes: object
) -> Analysis:
    """Decompose a path, bytes or a PIL image, to measure, extract and split its parts.

    `settings` is a Recipe or the path of a settings file. Keywords change single settings: those of
    `decompose`, and the others of `Recipe`. Of a TIFF stack, `page` picks one, from 1.
    """
    recipe = _recipe(settings, changes)
    analysis = Analysis(prepare_page(image, 1 if page is None else page, recipe), recipe)
    if page is None and analysis.pages > 1:
        message = f"This is page 1 of {analysis.pages}. Give `page`, or measure all with `analyze_all`."
        warnings.warn(message, stacklevel=2)
    return analysis


def analyze_all(
    images: ImageSource | list[ImageSource] | tuple[ImageSource, ...],
    settings: Settings = None,
    /,
    **changes: object,
) -> Iterator[Analysis]:
    """An analysis for each page of each image, in order, all on one scale of intensities."""
    sources = images if isinstance(images, list | tuple) else [images]
    recipe = with_common_range(
        _recipe(settings, changes), (page for one in sources for page in pages_of(one))
    )
    return (Analysis(prepare(page, recipe), recipe) for one in sources for page in pages_of(one))


def _recipe(settings: Settings, changes: dict[str, object]) -> Recipe:
    recipe = Recipe.load(settings) if isinstance(settings, str | PathLike) else settings or Recipe()
    return recipe.changed(changes)
