"""What is known of every part of one level, column by column."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from vitrail.errors import InputError
from vitrail.vision.analysis import measures
from vitrail.vision.analysis.draw import Level, level_labels
from vitrail.vision.analysis.intensities import Intensities
from vitrail.vision.tree.decomposition import Tree
from vitrail.vision.tree.options import GRAY_LEVELS

LEVELS: tuple[Level, ...] = get_args(Level)

Ids = NDArray[np.intp]
Column = NDArray[Any]

# A part's own coefficients, for which IA is 1 and PX is its number of pixels.
_RATIO_TERMS = {
    "K1": ("C", "MC"),
    "K2": ("CR", "C"),
    "K3": ("IA", "CR"),
    "K12": ("CR", "MC"),
    "K23": ("IA", "C"),
    "K123_MC": ("IA", "MC"),
    "K123_PX": ("IA", "pixels"),
}
_SUMS = ("pixels", "x", "y", "gray", "red", "green", "blue")
_SIDES = ("left", "top", "right", "bottom")
_COUNTS = ("MC", "C", "CR", "IA")

_INTENSITIES = ("intensity", "intensity_min", "intensity_max", "intensity_total")

REAL_COLUMNS = ("real_area", "real_diameter", "real_width", "real_height")
COLUMNS = (
    *("id", "parent", "pixels", "relative_size", *REAL_COLUMNS),
    *("brightness", "brightness_min", "brightness_max", *_INTENSITIES),
    *("red", "green", "blue", "fill", "neighbors"),
    *(*_SIDES, "width", "height", "center_x", "center_y", *_COUNTS, *_RATIO_TERMS),
)


class Scale(NamedTuple):
    """The real width and height of a working-size pixel."""

    width: float
    height: float
    unit: str

    @property
    def area(self) -> float:
        return self.width * self.height


class Characteristics:
    """Columns are worked out for the parts that are asked for, so millions of parts stay affordable."""

    def __init__(
        self, tree: Tree, level: Level, scale: Scale | None, intensities: Callable[[], Intensities]
    ) -> None:
        self._intensities = intensities
        self.tree, self.level, self.scale = tree, level, scale
        self.depth = LEVELS.index(level)
        self.count: int = getattr(tree.coefficients, _COUNTS[self.depth])
        absent = {*(() if scale else REAL_COLUMNS), *(["parent"] if level == "areas" else ())}
        self.names = [name for name in COLUMNS if name not in absent]

    @cached_property
    def labels(self) -> measures.Labels:
        return level_labels(self.tree, self.level)

    @cached_property
    def neighbors(self) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        return measures.neighbors(self.labels, self.count)

    def ancestors(self, level: Level, ids: Ids) -> Ids:
        """The part of `level`, which is this one or a higher one, that each of `ids` lies in."""
        return self._climb(ids, self.depth, LEVELS.index(level))

    def column(self, name: str, ids: Ids) -> Column:
        if name not in self.names:
            raise self._no_column(name)
        if name in _SIDES:
            return np.asarray(self._totals.boxes[ids, _SIDES.index(name)])
        if name in _INTENSITIES:
            return np.asarray(self._by_part[name][ids])
        if name in _COUNTS:
            return self._held(_COUNTS.index(name), ids)
        if name in _RATIO_TERMS:
            return np.asarray(np.divide(*(self.column(term, ids) for term in _RATIO_TERMS[name])))
        return np.asarray(self._formulas(ids)[name]())

    def _formulas(self, ids: Ids) -> dict[str, Callable[[], Any]]:
        options, scale = self.tree.options, self.scale or Scale(1, 1, "")
        from_black = options.brightness == "black"

        def of(name: str) -> Column:
            return self.column(name, ids)

        def mean(name: str) -> Column:
            return np.asarray(self._totals.sums[ids, _SUMS.index(name)] / of("pixels"))

        def percent(gray: Column) -> Column:
            return np.asarray(
                (GRAY_LEVELS - gray.astype(float) if from_black else gray) * (100 / GRAY_LEVELS)
            )

        return {
            "id": lambda: ids,
            "parent": lambda: self.ancestors(LEVELS[self.depth + 1], ids),
            "pixels": lambda: self._totals.sums[ids, 0],
            "relative_size": lambda: of("pixels") / self.tree.coefficients.PX,
            "real_area": lambda: of("pixels") * scale.area,
            "real_diameter": lambda: np.sqrt(of("real_area") * 4 / math.pi),
            "real_width": lambda: of("width") * scale.width,
            "real_height": lambda: of("height") * scale.height,
            "brightness": lambda: percent(mean("gray")),
            "brightness_min": lambda: percent(self._totals.grays[ids, int(from_black)]),
            "brightness_max": lambda: percent(self._totals.grays[ids, int(not from_black)]),
            "red": lambda: mean("red"),
            "green": lambda: mean("green"),
            "blue": lambda: mean("blue"),
            "fill": lambda: of("pixels") / of("width") / of("height"),
            "neighbors": lambda: self.neighbors[0][ids + 1] - self.neighbors[0][ids],
            "width": lambda: of("right") - of("left"),
            "height": lambda: of("bottom") - of("top"),
            "center_x": lambda: mean("x") + 0.5,
            "center_y": lambda: mean("y") + 0.5,
        }

    @cached_property
    def _totals(self) -> measures.Totals:
        return measures.totals(self.labels, self.count, self.tree.rgb, self.tree.gray)

    @cached_property
    def _by_part(self) -> dict[str, Column]:
        return self._intensities().by_part(self.labels, self.count)

    @cached_property
    def _parents(self) -> list[NDArray[Any]]:
        """For each level but the last, the parent of each of its parts."""
        cells = self.tree.cell_clusters
        return [cells[cells >= 0], self.tree.region_of_cluster, self.tree.area_of_region]

    @cached_property
    def _members(self) -> list[Column]:
        """For each lower level, how many of its parts each part holds."""
        return [
            np.bincount(self._climb(parents, depth + 1, self.depth), minlength=self.count)
            for depth, parents in enumerate(self._parents[: self.depth])
        ]

    def _held(self, depth: int, ids: Ids) -> Column:
        return self._members[depth][ids] if depth < self.depth else np.ones(len(ids), np.int64)

    def _climb(self, ids: NDArray[Any], start: int, end: int) -> Ids:
        for parents in self._parents[start:end]:
            ids = parents[ids]
        return ids.astype(np.intp)

    def _no_column(self, name: str) -> InputError:
        if name in REAL_COLUMNS:
            return InputError(
                "no_pixel_size", f"{name} needs a pixel size, and neither the file nor the settings have one."
            )
        known = ", ".join(self.names)
        return InputError("no_column", f"{self.level.title()} have no {name[:60]!r}. They have: {known}.")
