"""Measurements in windows of 16×16 pixels that overlap by half: texture, color and the tree's groups."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy import float32, int16, uint32, uint64
from numpy.typing import NDArray

from vitrail.vision.jit import kernel
from vitrail.vision.pooling import Floats
from vitrail.vision.stages import BOTTOM, GRAY, LEFT, RIGHT, SIZE, TOP
from vitrail.vision.tree import Tree

Plane = NDArray[np.int16]

_TILE = 8  # A window is 2×2 tiles.
_STEPS = 4  # Texture is read at grid steps 1, 2, 4 and 8.
# Added to energies before the logarithm. Coarse steps have few cells to a window, so they need more.
_QUIET = np.array([1, 1, 1.5, 3], float32).reshape(_STEPS, 1, 1, 1)
# What a pixel outside the sensitivity range counts as: part of one large, flat, white group.
_BLANK = np.array([5, 5, 6, 7, 0, 3, 0, 4.2], float32)


@dataclass(frozen=True, eq=False)
class Windows:
    """The last axis of each array of floats runs over the windows, in reading order."""

    shape: tuple[int, int]
    energies: (
        Floats  # logarithms, by step, kind (edge, light line, dark line) and direction (0, 45, 90, 135°)
    )
    colors: Floats  # means of the tree's three planes
    color_edges: Floats  # logarithms, for both color planes at steps 2 and 4
    grays: list[Plane]  # the gray plane at each step, within a frame one cell wide
    groups: Floats  # the eight traits of `_tile_traits`


def measure_windows(tree: Tree) -> Windows:
    rows, columns = (max(side // _TILE, 2) for side in tree.rgb.shape[:2])
    energies = np.empty((_STEPS, 3, 4, rows, columns), float32)
    others = np.empty((15, rows, columns), float32)
    pyramids = [_pyramid(plane, rows * _TILE, columns * _TILE) for plane in tree.planes]
    grays, red_greens, yellow_blues = pyramids
    for level, tiles in zip(grays, energies, strict=True):
        _tile_energies(level, tiles)
    others[:3] = [pyramid[-1][1:-1, 1:-1] for pyramid in pyramids]
    for level, tiles in zip(red_greens[1:3] + yellow_blues[1:3], others[3:7], strict=True):
        _tile_edges(level, tiles)
    others[7:] = _tile_traits(tree, rows, columns)
    others = _window_means(others)
    return Windows(
        shape=(rows - 1, columns - 1),
        energies=np.log(
            _window_means(energies.reshape(-1, rows, columns)).reshape(_STEPS, 3, 4, -1) + _QUIET
        ),
        colors=others[:3],
        color_edges=np.log1p(others[3:7]),
        grays=grays,
        groups=others[7:],
    )


def _pyramid(plane: Plane, rows: int, columns: int) -> list[Plane]:
    """The plane cut or padded to this size, at each step, within a frame that repeats its edge."""
    cut = plane[:rows, :columns]
    below, beside = rows - cut.shape[0], columns - cut.shape[1]
    levels = [np.asarray(cv2.copyMakeBorder(cut, 1, 1 + below, 1, 1 + beside, cv2.BORDER_REPLICATE), int16)]
    while len(levels) < _STEPS:
        levels.append(_halved(levels[-1]))
    return levels


def _tile_traits(tree: Tree, rows: int, columns: int) -> Floats:
    """What the groups under each tile are like, from four pixels of it. Sizes are in logarithms.

    The traits are the cluster's height and width, the sizes of its region and area, the area's tallness and
    fill, the cluster's contrast to its area, and the area's gray.
    """
    tables = (tree.cluster_table, tree.region_table, tree.area_table)
    top, left = (min(2, side - 1) for side in tree.cell_clusters.shape)
    labels = tree.cell_clusters[top::4, left::4].copy()
    sums = _sample_traits(labels, tree.region_of_cluster, tree.area_of_region, *tables, rows, columns)
    return sums.transpose(2, 0, 1) * float32(0.25)


@kernel
def _sample_traits(
    labels: NDArray[np.int32],
    region_of_cluster: NDArray[np.uint32],
    area_of_region: NDArray[np.uint32],
    clusters: Floats,
    regions: Floats,
    areas: Floats,
    rows: int,
    columns: int,
) -> Floats:
    def log2(value: float32) -> float32:
        # A float's bits are a piecewise linear logarithm, which is near enough.
        return float32(float32(value).view(np.int32)) * float32(2**-23) - float32(127)

    by_area = np.empty((len(areas), 4), float32)
    for area in range(len(areas)):
        height, width = areas[area, BOTTOM] - areas[area, TOP], areas[area, RIGHT] - areas[area, LEFT]
        by_area[area, 0] = log2(areas[area, SIZE]) / 2
        by_area[area, 1] = log2(height) - log2(width)
        by_area[area, 2] = 4 * areas[area, SIZE] / (height * width)
        by_area[area, 3] = areas[area, GRAY] / 64
    sums = np.zeros((rows, columns, len(_BLANK)), float32)
    for y in range(2 * rows):
        line, tiles = labels[min(y, len(labels) - 1)], sums[y >> 1]
        for x in range(2 * columns):
            label, tile = line[uint32(min(x, len(line) - 1))], uint32(x >> 1)
            if label < 0:
                for trait in range(len(_BLANK)):
                    tiles[tile, trait] += _BLANK[trait]
                continue
            cluster = uint32(label)
            region = region_of_cluster[cluster]
            owner = area_of_region[region]
            tiles[tile, 0] += log2(clusters[cluster, BOTTOM] - clusters[cluster, TOP])
            tiles[tile, 1] += log2(clusters[cluster, RIGHT] - clusters[cluster, LEFT])
            tiles[tile, 2] += log2(regions[region, SIZE]) * float32(0.5)
            for trait in range(3):
                tiles[tile, 3 + trait] += by_area[owner, trait]
            tiles[tile, 6] += np.sqrt(abs(clusters[cluster, GRAY] - areas[owner, GRAY])) * float32(0.5)
            tiles[tile, 7] += by_area[owner, 3]
    return sums


@kernel
def _halved(framed: Plane) -> Plane:
    rows, columns = framed.shape[0] // 2 - 1, framed.shape[1] // 2 - 1
    half = np.empty((rows + 2, columns + 2), int16)
    for row in range(rows + 2):
        source = 2 * min(max(row, 1), rows)
        upper, lower, inner = framed[source - 1, 1:], framed[source, 1:], half[row, 1:]
        for at in range(columns):
            left, right = uint64(2 * at), uint64(2 * at + 1)
            inner[at] = int16(upper[left] + upper[right] + lower[left] + lower[right] + 2) >> 2
        half[row, 0], half[row, -1] = half[row, 1], half[row, -2]
    return half


@kernel
def _tile_means(responses: NDArray[np.int16], side: int, means: Floats) -> None:
    """Average squares of `side` cells. No sum passes 64 × 510, which 16 bits hold."""
    rows, columns = means.shape
    pitch = columns * side + 2
    sums = np.zeros(rows * columns * side, int16)
    for row in range(rows * side):
        line, strip = responses[row * pitch :], sums[row // side * columns * side :]
        for at in range(columns * side):
            strip[at] += line[at]
    for _ in range((side > 1) + (side > 2) + (side > 4)):
        pairs = np.empty(len(sums) // 2, int16)
        for at in range(len(pairs)):
            pairs[at] = sums[uint64(2 * at)] + sums[uint64(2 * at + 1)]
        sums = pairs
    flat, share = means.reshape(means.size), float32(1 / side**2)
    for at in range(len(flat)):
        flat[at] = sums[at] * share


@kernel
def _tile_energies(framed: Plane, energies: Floats) -> None:
    """Each tile's mean first difference, and mean second difference of either sign, in four directions."""
    rows = energies.shape[2]
    side, pitch = (framed.shape[0] - 2) // rows, framed.shape[1]
    cells = framed.reshape(framed.size)
    # Long loops vectorize best, so each runs over the whole plane as one row, frame included.
    responses = np.zeros((3, rows * side * pitch), int16)
    edges, light, dark = responses[0], responses[1], responses[2]
    for direction, reach in enumerate((1, pitch + 1, pitch, pitch - 1)):
        before, middle, after = cells[pitch + 1 - reach :], cells[pitch + 1 :], cells[pitch + 1 + reach :]
        for at in range(len(edges) - 2):
            bend = int16(2 * middle[at] - before[at] - after[at])
            edges[at] = abs(int16(after[at] - before[at]))
            light[at], dark[at] = max(bend, int16(0)), max(int16(-bend), int16(0))
        for kind in range(3):
            _tile_means(responses[kind], side, energies[kind, direction])


@kernel
def _tile_edges(framed: Plane, edges: Floats) -> None:
    side, pitch = (framed.shape[0] - 2) // len(edges), framed.shape[1]
    cells = framed.reshape(framed.size)
    responses = np.zeros(len(edges) * side * pitch, int16)
    above, left, right, below = cells[1:], cells[pitch:], cells[pitch + 2 :], cells[2 * pitch + 1 :]
    for at in range(len(responses) - 2):
        responses[at] = abs(int16(right[at] - left[at])) + abs(int16(below[at] - above[at]))
    _tile_means(responses, side, edges)


def _window_means(tiles: Floats) -> Floats:
    return _square_means(tiles)[:, :-1, :-1].reshape(len(tiles), -1)


@kernel
def _square_means(tiles: Floats) -> Floats:
    """The mean of each 2×2 square, at its upper left tile. The last row and column hold nothing of use."""
    columns = tiles.shape[2]
    upper = tiles.reshape(tiles.size)
    lower, beside, across = upper[columns:], upper[1:], upper[columns + 1 :]
    sums = np.empty(tiles.size, float32)
    for at in range(len(across)):
        sums[at] = (upper[at] + lower[at] + beside[at] + across[at]) * float32(0.25)
    return sums.reshape(tiles.shape)
