"""One image decomposed under one recipe, ready to have its parts measured, extracted and split."""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vitrail.errors import InputError, NotFoundError
from vitrail.vision.analysis.characteristics import LEVELS, Characteristics, Scale
from vitrail.vision.analysis.draw import Level
from vitrail.vision.analysis.parts import Parts
from vitrail.vision.analysis.recipe import Recipe
from vitrail.vision.decode import ImageSource, Picture
from vitrail.vision.tree.coefficients import Coefficients
from vitrail.vision.tree.decomposition import Tree, decompose

SKELETON_CELLS = 48  # along the longer side, unless a step is given


class Analysis:
    """`picture` is what `recipe.picture` decoded."""

    def __init__(self, picture: Picture, recipe: Recipe) -> None:
        self.recipe = recipe
        self.width, self.height = picture.width, picture.height
        self.tree = decompose(picture, recipe)
        self.scale = self._scale(picture)
        self._levels = {level: Characteristics(self.tree, level, self.scale) for level in LEVELS}

    @property
    def coefficients(self) -> Coefficients:
        return self.tree.coefficients

    def parts(self, level: Level = "areas", *, area: int | None = None, region: int | None = None) -> Parts:
        """Every part of a level, or only those inside one area or one region."""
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
        return Parts(table, ids)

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
        coarse = self.recipe.changed({"grid_step": step, "sensitivity": sensitivity, "working_pixels": None})
        return decompose(Picture(rgb, self.width, self.height, "raw"), coarse)

    def size_counts(self) -> NDArray[np.intp]:
        """How many areas have 1 pixel, 2 to 3, 4 to 7 and so on, up to the whole image."""
        _, bits = np.frexp(self.parts()["pixels"])
        return np.bincount(bits - 1, minlength=self.coefficients.PX.bit_length())

    def summary(self) -> dict[str, Any]:
        """The sizes, coefficients and settings, ready for JSON."""
        coefficients, scale = self.coefficients, self.scale
        rows, columns = self.tree.rgb.shape[:2]
        return {
            "width": self.width,
            "height": self.height,
            "working_width": columns,
            "working_height": rows,
            "coefficients": coefficients.as_dict(),
            "blur": {f"1/{name}": value for name, value in coefficients.blur.items()},
            "real": scale
            and {
                "unit": scale.unit,
                "real_width": columns * scale.width,
                "real_height": rows * scale.height,
                "real_M": coefficients.M * scale.area,
                "real_D": coefficients.D * scale.area,
            },
            "settings": self.recipe.model_dump(mode="json"),
        }

    def _scale(self, picture: Picture) -> Scale | None:
        if (pixel := self.recipe.pixel_size) is None:
            return None
        width, height = self.recipe.cropped_size(picture)
        rows, columns = self.tree.rgb.shape[:2]
        return Scale(pixel * width / columns, pixel * height / rows, self.recipe.unit)


def analyze(
    image: ImageSource, settings: Recipe | str | PathLike[str] | None = None, /, **changes: object
) -> Analysis:
    """Decompose a path, bytes or a PIL image, to measure, extract and split its parts.

    `settings` is a Recipe or the path of a settings file. Keywords change single settings: those of
    `decompose`, and `crop`, `pixel_size` and `unit`.
    """
    recipe = Recipe.load(settings) if isinstance(settings, str | PathLike) else settings or Recipe()
    recipe = recipe.changed(changes)
    return Analysis(recipe.picture(image), recipe)
