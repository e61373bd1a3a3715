"""Measurements in patches of 16×16 pixels that overlap by half: texture, color and the tree's groups."""

from typing import NamedTuple

import numpy as np
from numpy import float32, int16, uint32, uint64
from numpy.typing import NDArray

from vitrail.vision.jit import kernel
from vitrail.vision.key.pooling import Floats
from vitrail.vision.tree.decomposition import Tree
from vitrail.vision.tree.stages import BOTTOM, GRAY, LEFT, RIGHT, SIZE, TOP

Plane = NDArray[np.int16]

_TILE = 8  # A patch is 2×2 tiles.
_STEPS = 4  # Texture is read at grid steps 1, 2, 4 and 8.
# Added to energies before the logarithm. Coarse steps have few cells to a patch, so they need more.
_QUIET = np.array([1, 1, 1.5, 3])
# The maps that are measured on the planes: the energies, the color edges, and the colors.
_EDGES, _COLORS, _MAPS = 48, 52, 55
_MAP_STEPS = np.r_[np.arange(_STEPS).repeat(12), 1, 2, 1, 2, 3, 3, 3]
_SHARES = (0.25 / (_TILE >> _MAP_STEPS) ** 2).astype(float32)
_ADDED = np.r_[_QUIET.repeat(12), 1, 1, 1, 1, 0, 0, 0].astype(float32)
_STRETCH = 32
_SPARE_MAPS = 4  # Padding for fixed-length reads past the last map. A map has at least 8 tiles.
# What a pixel outside the sensitivity range counts as: part of one large, flat, white group.
_BLANK = np.array([5, 5, 6, 7, 0, 3, 0, 4.2], float32)


class Patches(NamedTuple):
    """The last axis of each array of floats runs over the patches, in reading order."""

    columns: int
    energies: Floats
    """Logarithms, by step, kind (edge, light line, dark line) and direction (0, 45, 90, 135°)."""
    color_edges: Floats
    """Logarithms, for both color planes at steps 2 and 4."""
    colors: Floats
    """Means of the tree's three planes."""
    groups: Floats
    """The eight traits of `_group_traits`."""
    grays: tuple[Plane, Plane, Plane]
    """The gray plane at steps 1, 2 and 4, within a frame one cell wide."""


def measure_patches(tree: Tree) -> Patches:
    rows, columns = tree.rgb.shape[:2]
    rows, columns = max(rows // _TILE, 2), max(columns // _TILE, 2)
    maps, grays = _measure_planes(tree.planes, rows, columns)
    logarithms = maps[:_COLORS]
    np.log(logarithms, logarithms)  # numpy's is vectorized, and numba's is not.
    tables = tree.cluster_table, tree.region_table, tree.area_table
    groups = _group_traits(
        tree.cell_clusters, tree.region_of_cluster, tree.area_of_region, *tables, rows, columns
    )
    energies = maps[:_EDGES].reshape(_STEPS, 3, 4, -1)
    return Patches(columns - 1, energies, maps[_EDGES:_COLORS], maps[_COLORS:], groups, grays)


@kernel
def _measure_planes(planes: Plane, rows: int, columns: int) -> tuple[Floats, tuple[Plane, Plane, Plane]]:
    tiles = np.zeros((_MAPS + _SPARE_MAPS, rows * (columns + 2)), int16)  # No sum passes 64 × 510.
    for plane in range(2, -1, -1):  # Gray comes last, as its levels are returned.
        finest = _framed(planes[plane], rows * _TILE, columns * _TILE)
        fine = _halved(finest)
        coarse = _halved(fine)
        for step, framed in enumerate((finest, fine, coarse, _halved(coarse))):
            if plane == 0 or step > 0:
                lines = _by_line(framed, rows, columns)
            if plane == 0:
                _sum_energies(lines, tiles[12 * step : 12 * step + 12])
            elif 1 <= step <= 2:
                _sum_across(_edges(lines), tiles[_EDGES + 2 * plane + step - 3])
        _sum_across(lines[1, 1:-1], tiles[_COLORS + plane])
    return _patch_means(tiles, rows, columns), (finest, fine, coarse)


@kernel
def _framed(plane: Plane, rows: int, columns: int) -> Plane:
    """The plane cut or padded to this size, within a frame that repeats its edge."""
    framed = np.empty((rows + 2, columns + 2), int16)
    height, width = min(rows, plane.shape[0]), min(columns, plane.shape[1])
    for row in range(rows + 2):
        source = uint64(min(max(row - 1, 0), height - 1))
        for at in range(uint64(width)):
            framed[row, at + uint64(1)] = plane[source, at]
        framed[row, 0] = plane[source, 0]
        for beyond in range(width + 1, columns + 2):
            framed[row, beyond] = plane[source, width - 1]
    return framed


@kernel
def _halved(framed: Plane) -> Plane:
    rows, columns = framed.shape[0] // 2 - 1, framed.shape[1] // 2 - 1
    half = np.empty((rows + 2, columns + 2), int16)
    for row in range(rows + 2):
        lower = uint64(2 * min(max(row, 1), rows))
        upper = lower - uint64(1)
        for at in range(columns):
            left, right = uint64(2 * at + 1), uint64(2 * at + 2)
            total = framed[upper, left] + framed[upper, right] + framed[lower, left] + framed[lower, right]
            half[row, uint64(at + 1)] = int16(total + 2) >> 2
        half[row, 0], half[row, -1] = half[row, 1], half[row, -2]
    return half


@kernel
def _by_line(framed: Plane, rows: int, columns: int) -> Plane:
    """Row n holds line n of every row of tiles, end to end, from the line above the tiles to the one below.

    Long loops vectorize best, and in this order one loop takes a line of all tiles. Each row of tiles is
    followed by two spare tiles, which hold the frame.
    """
    side = (framed.shape[0] - 2) // rows
    pitch = (columns + 2) * side
    lines = np.zeros((side + 2, rows * pitch + 2), int16)
    for line in range(side + 2):
        for row in range(rows):
            source, start = uint64(row * side + line), uint64(row * pitch)
            for at in range(uint64(framed.shape[1])):
                lines[line, start + at] = framed[source, at]
    return lines


@kernel
def _sum_energies(lines: Plane, tiles: Plane) -> None:
    """Each tile's first differences, and second differences of either sign, in four directions."""
    for direction, (down, right) in enumerate(((0, 1), (1, 1), (1, 0), (1, -1))):
        sums = np.zeros((3, lines.shape[1] - 2), int16)
        edges, light, dark = sums[0], sums[1], sums[2]
        for line in range(1, len(lines) - 1):
            before, after = lines[line - down, 1 - right :], lines[line + down, 1 + right :]
            middle = lines[line, 1:]
            for at in range(len(edges)):
                bend = int16(2 * middle[at] - before[at] - after[at])
                edges[at] += abs(int16(after[at] - before[at]))
                light[at] += max(bend, int16(0))
                dark[at] += max(int16(-bend), int16(0))
        for kind in range(3):
            _sum_across(sums[kind], tiles[4 * kind + direction])


@kernel
def _edges(lines: Plane) -> Plane:
    sums = np.zeros(lines.shape[1] - 2, int16)
    for line in range(1, len(lines) - 1):
        above, left, right, below = lines[line - 1, 1:], lines[line], lines[line, 2:], lines[line + 1, 1:]
        for at in range(len(sums)):
            sums[at] += abs(int16(right[at] - left[at])) + abs(int16(below[at] - above[at]))
    return sums


@kernel
def _sum_across(sums: Plane, tiles: Plane) -> None:
    """From the sums down each column of each tile to those of the tiles."""
    while len(sums) > len(tiles):
        pairs = np.empty(len(sums) // 2, int16)
        for at in range(len(pairs)):
            pairs[at] = sums[uint64(2 * at)] + sums[uint64(2 * at + 1)]
        sums = pairs
    for at in range(len(tiles)):
        tiles[at] = sums[at]


@kernel
def _patch_means(tiles: Plane, rows: int, columns: int) -> Floats:
    pitch, count = uint64(columns + 2), (rows - 1) * (columns - 1)
    sums, one = tiles.reshape(-1), uint64(1)
    means = np.empty(_MAPS * count + _STRETCH, float32)
    for index in range(_MAPS):
        share, added = _SHARES[index], _ADDED[index]
        for row in range(rows - 1):
            # Fixed-length chunks vectorize with no remainder loop. The next row overwrites the excess.
            for start in range(0, columns - 1, _STRETCH):
                source = uint64((index * rows + row) * (columns + 2) + start)
                target = uint64(index * count + row * (columns - 1) + start)
                for at in range(uint64(_STRETCH)):
                    upper, lower = source + at, source + at + pitch
                    total = np.int32(sums[upper] + sums[upper + one] + sums[lower] + sums[lower + one])
                    means[target + at] = float32(total) * share + added
    return means[: _MAPS * count].reshape(_MAPS, count)


@kernel
def _group_traits(
    labels: NDArray[np.int32],
    region_of_cluster: NDArray[np.uint32],
    area_of_region: NDArray[np.uint32],
    clusters: Floats,
    regions: Floats,
    areas: Floats,
    rows: int,
    columns: int,
) -> Floats:
    """What the groups under each patch are like, from four pixels of each tile. Sizes are in logarithms.

    The traits are the cluster's height and width, the sizes of its region and area, the area's tallness and
    fill, the cluster's contrast to its area, and the area's gray.
    """

    def log2(value: float32) -> float32:
        # A float's bits are a piecewise linear logarithm, which is near enough.
        return float32(float32(value).view(np.int32)) * float32(2**-23) - float32(127)

    def sampled(place: int, length: int) -> uint32:
        return uint32(min(2 + 4 * place, length - 1 if length < 3 else length - 1 - (length - 3) % 4))

    by_area = np.empty((len(areas), 4), float32)
    for area in range(len(areas)):
        height, width = areas[area, BOTTOM] - areas[area, TOP], areas[area, RIGHT] - areas[area, LEFT]
        by_area[area, 0] = log2(areas[area, SIZE]) / 2
        by_area[area, 1] = log2(height) - log2(width)
        by_area[area, 2] = 4 * areas[area, SIZE] / (height * width)
        by_area[area, 3] = areas[area, GRAY] / 64
    sums = np.zeros((rows * columns, len(_BLANK)), float32)
    for y in range(2 * rows):
        line = sampled(y, labels.shape[0])
        for x in range(2 * columns):
            label, tile = labels[line, sampled(x, labels.shape[1])], uint32((y >> 1) * columns + (x >> 1))
            if label < 0:
                for trait in range(len(_BLANK)):
                    sums[tile, trait] += _BLANK[trait]
                continue
            cluster = uint32(label)
            region = region_of_cluster[cluster]
            owner = area_of_region[region]
            sums[tile, 0] += log2(clusters[cluster, BOTTOM] - clusters[cluster, TOP])
            sums[tile, 1] += log2(clusters[cluster, RIGHT] - clusters[cluster, LEFT])
            sums[tile, 2] += log2(regions[region, SIZE]) * float32(0.5)
            for trait in range(3):
                sums[tile, 3 + trait] += by_area[owner, trait]
            sums[tile, 6] += np.sqrt(abs(clusters[cluster, GRAY] - areas[owner, GRAY])) * float32(0.5)
            sums[tile, 7] += by_area[owner, 3]
    traits = np.empty((len(_BLANK), (rows - 1) * (columns - 1)), float32)
    for row in range(rows - 1):
        for column in range(columns - 1):
            upper, patch = uint64(row * columns + column), uint64(row * (columns - 1) + column)
            lower, one = upper + uint64(columns), uint64(1)
            for trait in range(len(_BLANK)):
                total = sums[upper, trait] + sums[upper + one, trait] + sums[lower, trait]
                traits[trait, patch] = (total + sums[lower + one, trait]) * float32(1 / 16)
    return traits
