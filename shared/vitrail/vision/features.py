"""The feature vector: named histograms read from a decomposition, from which the keys are mapped."""

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.jit import kernel
from vitrail.vision.stages import BOTTOM, GRAY, LEFT, RED_GREEN, RIGHT, SIZE, TOP, YELLOW_BLUE, Groups
from vitrail.vision.texture import Counts, texture_blocks
from vitrail.vision.tree import Tree

_STRUCTURE = {"cluster_shapes": 36, "region_sizes": 32, "brightness_layout": 64} | {
    f"{name}_{step}": length
    for step in (1, 2, 4)
    for name, length in {"patterns": 60, "edges": 48, "edge_layout": 80, "edge_pairs": 128}.items()
}
_COLOR = {"colors": 196, "center_colors": 196}
_LENGTHS = _STRUCTURE | _COLOR
_ENDS = np.cumsum(list(_LENGTHS.values()))
_STARTS = _ENDS - list(_LENGTHS.values())

BLOCKS = {
    name: slice(int(start), int(end)) for name, start, end in zip(_LENGTHS, _STARTS, _ENDS, strict=True)
}
"""Where each named histogram lies in the feature vector."""
FEATURE_COUNT = int(_ENDS[-1])
STRUCTURE = slice(0, sum(_STRUCTURE.values()))
COLOR = slice(STRUCTURE.stop, FEATURE_COUNT)


def features(tree: Tree) -> NDArray[np.float32]:
    """FEATURE_COUNT numbers from 0 to 1: each block is the square root of a histogram that sums to 1."""
    names = ("cluster_shapes", "region_sizes", "brightness_layout", "colors", "center_colors")
    counts = _count_groups(tree.cluster_table, tree.region_table, *tree.rgb.shape[:2])
    blocks = texture_blocks(tree.planes[0]) | dict(zip(names, counts, strict=True))
    vector = np.concatenate([blocks[name] for name in BLOCKS], axis=None)
    totals = np.maximum(np.add.reduceat(vector, _STARTS), np.float32(1e-9))
    return np.asarray(np.sqrt(vector / np.repeat(totals, _ENDS - _STARTS)))


@kernel
def _count_groups(clusters: Groups, regions: Groups, rows: int, columns: int) -> tuple[Counts, ...]:
    shapes, sizes = np.zeros((6, 6), np.float32), np.zeros((8, 4), np.float32)
    layout = np.zeros((4, 4, 4), np.float32)
    colors, center = np.zeros((4, 7, 7), np.float32), np.zeros((4, 7, 7), np.float32)
    for group in clusters:
        height, width = group[BOTTOM] - group[TOP], group[RIGHT] - group[LEFT]
        shapes[min(int(np.log2(height) + 0.5), 5), min(int(np.log2(width) + 0.5), 5)] += group[SIZE]
        y, x = (group[TOP] + height / 2) / rows, (group[LEFT] + width / 2) / columns
        shade = int(group[GRAY]) // 64
        layout[int(4 * y), int(4 * x), shade] += group[SIZE]
        a, b = group[RED_GREEN], group[YELLOW_BLUE]
        red = (a > -40) + (a > -15) + (a > -4) + (a > 6) + (a > 22) + (a > 60)
        yellow = (b > -45) + (b > -20) + (b > -6) + (b > 6) + (b > 25) + (b > 60)
        colors[shade, red, yellow] += group[SIZE]
        center[shade, red, yellow] += group[SIZE] * (abs(y - 0.5) < 0.3) * (abs(x - 0.5) < 0.3)
    for group in regions:
        sizes[min(int(np.log2(group[SIZE]) / 1.7), 7), int(group[GRAY]) // 64] += group[SIZE]
    return shapes, sizes, layout, colors, center
