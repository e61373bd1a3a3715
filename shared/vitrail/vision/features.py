"""The feature vector: named blocks read from a decomposition, from which the keys are mapped.

All of this is ours; the paper reads twelve numbers from the tree. The constants below only bring each
measurement to a spread near one half, or onto its bins: the fitted map does the weighing. Every block stays
about the same when the image is mirrored.
"""

from functools import lru_cache
from itertools import accumulate

import numpy as np

from vitrail.vision.channels import by_direction, changes, summaries, tint
from vitrail.vision.decode import Picture, resize
from vitrail.vision.options import WORKING_PIXELS
from vitrail.vision.patterns import count_patterns
from vitrail.vision.pooling import Floats, Samples, histogram, moments
from vitrail.vision.stages import BOTTOM, GRAY, LEFT, RED_GREEN, RIGHT, SIZE, TOP, YELLOW_BLUE
from vitrail.vision.tree import Tree, decompose
from vitrail.vision.windows import Windows, measure_windows

_STRUCTURE = {
    "texture": 527,
    "slant": 105,
    "placement": 252,
    "edge_layout": 108,
    "patterns": 180,
    "groups_by_texture": 170,
    "cluster_shapes": 36,
    "area_shapes": 60,
}
_COLOR = {
    "color_by_structure": 170,
    "region_colors": 324,
    "area_colors": 196,
    "neighbor_colors": 100,
}
_LENGTHS = _STRUCTURE | _COLOR

BLOCKS = {
    name: slice(end - _LENGTHS[name], end)
    for name, end in zip(_LENGTHS, accumulate(_LENGTHS.values()), strict=True)
}
"""Where each named block lies in the feature vector."""
FEATURE_COUNT = sum(_LENGTHS.values())
STRUCTURE = slice(0, sum(_STRUCTURE.values()))
COLOR = slice(STRUCTURE.stop, FEATURE_COUNT)

# A smaller image is enlarged first, or its texture would be read at quite another scale than its original's.
# Copy search probes with the scale of a quarter crop, so the limit stays below that.
_LEAST_PIXELS = WORKING_PIXELS // 4


def features(tree: Tree) -> Floats:
    """FEATURE_COUNT finite numbers, from a tree made with the default options."""
    rows, columns = tree.rgb.shape[:2]
    if rows * columns < _LEAST_PIXELS:
        tree = decompose(Picture(resize(tree.rgb, WORKING_PIXELS), columns, rows, "raw"))
    blocks = _window_blocks(measure_windows(tree)) | _group_blocks(tree)
    return np.concatenate([blocks[name] for name in BLOCKS])


def _window_blocks(windows: Windows) -> dict[str, Floats]:
    level, upright, slanted, square = by_direction(windows.energies)
    spectrum, directedness, fine = summaries(level, upright, slanted, windows.colors[0])
    detail = spectrum[:1]
    gist = np.concatenate([spectrum, upright[0, :3], level[2, 1:3]])
    gray, tints, groups = windows.colors[:1] / 85, tint(windows.colors[1:]), windows.groups * 0.6

    y, x, places, evenly = _positions(*windows.shape)
    downward, rightward = changes(fine, windows.shape[1])
    # These change sign in a mirror. Taking each window both ways leaves what the two images share.
    handed = np.concatenate(
        [slanted[0], slanted[1, :3], slanted[2, :2], x[None] * 0.7, downward[3:], rightward[:3]]
    )
    directional = upright[0], upright[1, :3], upright[2, :3], square[0, :3], square[1, :3]
    texture_sketch = spectrum[:3], upright[0, 1:2], level[2, 1:2]
    return {
        # Channels that ignore direction come first, which keeps their part of the factor free of it too.
        "texture": moments(spectrum, level[1], level[2], directedness, *directional),
        "slant": moments(np.concatenate([handed, -handed], axis=1))[: -len(handed)],
        "placement": moments(
            places, gist, gray, downward[:3], rightward[3:], abs(downward[:2]), abs(rightward[:2])
        ),
        "edge_layout": histogram(
            evenly,
            (y * 2 + 1.5, 4),
            (abs(x) * 3 - 0.5, 3),
            (detail[0] * 1.2 - 0.5, 3),
            (upright[0, 1] * 1.5 + 1, 3),
        ),
        "patterns": np.concatenate([count_patterns(plane) for plane in windows.grays[:3]]),
        "groups_by_texture": moments(gist, groups),
        "color_by_structure": moments(
            tints * 0.6, gray, windows.color_edges, places, *texture_sketch, groups[2:4]
        ),
    }


def _group_blocks(tree: Tree) -> dict[str, Floats]:
    clusters, regions, areas = tree.cluster_table.T, tree.region_table.T, tree.area_table.T.copy()
    height, width = areas[BOTTOM] - areas[TOP], areas[RIGHT] - areas[LEFT]
    extent = np.sqrt(areas[SIZE])
    one, other = tree.area_contacts[::3].T.astype(np.intp)
    borders = np.ones(len(one), np.float32)
    colors = areas[GRAY : YELLOW_BLUE + 1]
    steps = np.sqrt(abs(colors.take(one, axis=1) - colors.take(other, axis=1)))
    region_tints = tint(regions[RED_GREEN : YELLOW_BLUE + 1].copy()) / 2.25 + 4
    area_tints = tint(colors[1:]) / 3 + 3
    return {
        "cluster_shapes": histogram(
            np.sqrt(clusters[SIZE]),
            (np.log2(clusters[BOTTOM] - clusters[TOP]), 6),
            (np.log2(clusters[RIGHT] - clusters[LEFT]), 6),
        ),
        "area_shapes": histogram(
            extent,
            (np.log2(areas[SIZE]) / 3 - 2, 3),
            (np.log2(height / width) / 1.2 + 2, 5),
            (areas[SIZE] / (height * width) * 4 - 0.5, 4),
        ),
        "region_colors": histogram(
            regions[SIZE], (regions[GRAY] / 85, 4), (region_tints[0], 9), (region_tints[1], 9)
        ),
        "area_colors": histogram(extent, (areas[GRAY] / 85, 4), (area_tints[0], 7), (area_tints[1], 7)),
        "neighbor_colors": histogram(borders, (steps[0] / 4, 4), (steps[1] / 2.5, 5), (steps[2] / 2.5, 5)),
    }


@lru_cache(maxsize=256)
def _positions(rows: int, columns: int) -> tuple[Samples, Samples, Samples, Samples]:
    """Each window's y and x from -1 to 1, its place as channels, and even weights."""
    y = np.repeat((np.arange(rows, dtype=np.float32) * 2 + 1) / rows - 1, columns)
    x = np.tile((np.arange(columns, dtype=np.float32) * 2 + 1) / columns - 1, rows)
    return y, x, np.array([y * 0.7, y * y, x * x]), np.ones_like(y)
