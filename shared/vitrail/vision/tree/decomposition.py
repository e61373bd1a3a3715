"""The decomposition of an image into clusters, regions and areas."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.decode import THUMBNAIL_PIXELS, ImageSource, Picture, decode, resize
from vitrail.vision.tree import stages
from vitrail.vision.tree.coefficients import Coefficients
from vitrail.vision.tree.options import COLOR_LEVELS, GRAY_LEVELS, Options
from vitrail.vision.tree.stages import OUTSIDE, Bounds, Groups, Pairs

Labels = NDArray[np.int32]

_OBJECT_CONTRAST = 48  # gray levels


@dataclass(frozen=True, eq=False)
class Tree:
    """Every level of one decomposition. Axes are (row, column), at working size.

    `clusters`, `regions` and `areas` label each pixel from 0 up, or -1 outside the sensitivity range.
    The tables have a row per group, with the columns that `stages` names (SIZE, GRAY, ... RIGHT).
    """

    rgb: NDArray[np.uint8]
    options: Options
    planes: NDArray[np.int16]  # gray, red minus green, yellow minus blue
    cell_clusters: Labels  # the cluster of each cell of the grid; negative outside the range
    region_of_cluster: NDArray[np.uint32]
    area_of_region: NDArray[np.uint32]
    cluster_table: Groups
    region_table: Groups
    area_table: Groups
    area_contacts: Pairs  # two areas for each straight stretch of border between their clusters

    @cached_property
    def gray(self) -> NDArray[np.uint8]:
        return np.asarray(self.planes[0], np.uint8)

    @cached_property
    def brightness(self) -> NDArray[np.float32]:
        """Each pixel's brightness in percent, by the convention of the options."""
        levels = GRAY_LEVELS - self.planes[0] if self.options.brightness == "black" else self.planes[0]
        return np.asarray(levels * (100 / GRAY_LEVELS), np.float32)

    @cached_property
    def microclusters(self) -> NDArray[np.bool_]:
        """Whether each pixel's cell lies in the sensitivity range."""
        return self.clusters > OUTSIDE

    @cached_property
    def clusters(self) -> Labels:
        rows, columns = self.rgb.shape[:2]
        row_step, column_step = self.options.grid_step
        return self.cell_clusters[np.arange(rows) // row_step][:, np.arange(columns) // column_step]

    @cached_property
    def regions(self) -> Labels:
        return _relabel(self.clusters, self.region_of_cluster)

    @cached_property
    def areas(self) -> Labels:
        return _relabel(self.regions, self.area_of_region)

    @cached_property
    def coefficients(self) -> Coefficients:
        rows, columns = self.rgb.shape[:2]
        if self.options.grid_step == (1, 1) and rows * columns < 2**24:
            sizes = self.area_table[:, stages.SIZE].astype(np.int64)
            cells = pixels = int(sizes.sum())
        else:  # Cells at the edge may be partial, and float32 counts exactly only up to 2**24.
            sizes = np.bincount(self.areas[self.microclusters])
            cells, pixels = int(np.count_nonzero(self.cell_clusters >= 0)), int(sizes.sum())
        areas = max(len(sizes), 1)
        return Coefficients(
            MC=cells,
            C=len(self.cluster_table),
            CR=len(self.region_table),
            IA=len(self.area_table),
            PX=rows * columns,
            M=pixels / areas,
            D=math.sqrt(int(sizes.dot(sizes)) * areas - pixels**2) / areas,
        )


def decompose(image: ImageSource | Picture, options: Options | None = None, /, **changes: object) -> Tree:
    """Decompose a path, bytes, a PIL image or a Picture. Keywords are the fields of `Options`.

    The levels follow Melnyk and Tushnytskyy, "Three-stage clustering algorithm for classifying images by
    their structural properties" (2008). The paper gives no criteria for forming them, so these are ours:

    1. Clusters. In reading order, each free microcluster starts a rectangle, which grows right and down by
       turns while it stays within the cluster bounds.
    2. Regions. In rounds, each group joins its most alike neighbor if their means are close, both
       when the round begins and at their turn:
       (brightness difference / tolerance)² + (color difference / color tolerance)² <= 1.
       A last round joins any touching pair that is still that close.
    3. Areas. Regions join by the same rule under looser bounds, and those below a least size are absorbed.

    Images are shrunk to the working size, so that counts compare across resolutions, and never enlarged.
    """
    options = options or _DEFAULTS
    if changes:
        options = Options.of(**options.model_dump() | changes)
    if not isinstance(image, Picture):
        # Going by way of the thumbnail's size gives the very pixels that indexing sees.
        image = decode(image, pixels=options.working_pixels and max(options.working_pixels, THUMBNAIL_PIXELS))
    rgb = np.require(working_rgb(image, options.working_pixels), np.uint8, ["C", "W"])
    growth = size_ratio(image, options.working_pixels, options.sizes_at) if options.sizes_at else 1
    planes = stages.opponent_planes(rgb)
    of_clusters, of_regions, of_areas = _DEFAULT_BOUNDS if options is _DEFAULTS else _bounds(options, growth)
    packed = stages.pack_cells(_cell_means(planes, options.grid_step), *options.gray_range)
    grid, clusters, contacts = stages.grow_rectangles(packed, of_clusters)
    del packed  # 8 bytes a cell, which matters at full resolution
    region_of_cluster, regions, contacts = stages.join_groups(clusters, contacts, of_regions)
    area_of_region, areas, contacts = _join_areas(regions, contacts, of_areas, growth)
    return Tree(
        rgb,
        options,
        planes,
        grid,
        region_of_cluster,
        area_of_region,
        clusters,
        regions,
        areas,
        contacts,
    )


def working_rgb(picture: Picture, pixels: int | None) -> NDArray[np.uint8]:
    rows, columns = picture.rgb.shape[:2]
    return resize(picture.rgb, pixels) if pixels and rows * columns > pixels else picture.rgb


def size_ratio(picture: Picture, working_pixels: int | None, other: int | None) -> float:
    """How many times more pixels a part has at one working size than at another."""
    held = picture.rgb.shape[0] * picture.rgb.shape[1]
    return min(held, working_pixels or held) / min(held, other or held)


def _join_areas(
    regions: Groups, contacts: Pairs, bounds: Bounds, growth: float
) -> tuple[NDArray[np.uint32], Groups, Pairs]:
    """A least size that has grown with the working size spares objects: small islands of strong contrast.

    It is doubled in steps, so that the rings of a blurred object have joined before the object is judged.
    """
    least = bounds.min_size / max(growth, 1)
    area_of_region, areas, contacts = stages.join_groups(regions, contacts, bounds._replace(min_size=least))
    while least < bounds.min_size:
        least = min(2 * least, bounds.min_size)
        contacts = np.unique(np.sort(contacts, axis=1), axis=0)
        is_island = (np.bincount(contacts.ravel(), minlength=len(areas)) == 1) & (
            areas[:, stages.SIZE] < least
        )
        contrast = np.abs(np.diff(areas[contacts, stages.GRAY], axis=1))[:, 0]
        spared = is_island[contacts].any(axis=1) & (contrast >= _OBJECT_CONTRAST)
        joined, areas, contacts = stages.join_groups(
            areas, contacts[~spared], bounds._replace(min_size=least)
        )
        area_of_region = joined[area_of_region]
    return area_of_region, areas, contacts


def _cell_means(planes: NDArray[np.int16], step: tuple[int, int]) -> NDArray[np.int16]:
    if step == (1, 1):
        return planes
    rows, columns = planes.shape[1:]
    tops, lefts = np.arange(0, rows, step[0]), np.arange(0, columns, step[1])
    sums = np.add.reduceat(
        np.add.reduceat(planes, tops, axis=1, dtype=np.int32), lefts, axis=2, dtype=np.int32
    )
    pixels = np.outer(np.diff(tops, append=rows), np.diff(lefts, append=columns))
    return np.ascontiguousarray((sums + pixels // 2) // pixels, np.int16)


def _bounds(options: Options, growth: float = 1) -> list[Bounds]:
    values = vars(options)
    cell = math.prod(options.grid_step)
    return [
        Bounds(
            tolerance=values[f"{stage}_tolerance"] * GRAY_LEVELS / 100,
            color=values[f"{stage}_color"] * COLOR_LEVELS / 100,
            min_fill=values[f"{stage}_min_fill"],
            min_size=(least * growth if (least := values.get(f"{stage}_min_size", 1)) > 1 else 1) / cell,
            max_size=(values[f"{stage}_max_size"] or math.inf) * growth / cell,
        )
        for stage in ("cluster", "region", "area")
    ]


_DEFAULTS = Options()
_DEFAULT_BOUNDS = _bounds(_DEFAULTS)


def _relabel(labels: Labels, parents: NDArray[np.uint32]) -> Labels:
    # The label -1 picks the last entry.
    return np.append(parents.astype(np.int32), np.int32(OUTSIDE))[labels]
