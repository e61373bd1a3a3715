"""The feature vector: named blocks read from a decomposition, from which the keys are mapped.

All of this is ours; the paper reads twelve numbers from the tree. The constants in `channels` only bring
each measurement to a spread near one half, or onto its bins: the fitted map does the weighing. Every block
stays about the same when the image is mirrored.
"""

from itertools import accumulate

import numpy as np

from vitrail.vision.decode import Picture, resize
from vitrail.vision.key.channels import (
    COLOR_EDGES,
    COLORS,
    DIRECTEDNESS,
    DOWNWARD,
    GROUPS,
    LEVEL,
    PLACE,
    RIGHTWARD,
    SLANTED,
    SPECTRUM,
    SQUARE,
    UPRIGHT,
    group_samples,
    patch_channels,
)
from vitrail.vision.key.patches import measure_patches
from vitrail.vision.key.patterns import count_patterns
from vitrail.vision.key.pooling import Floats, histogram, moments
from vitrail.vision.tree.decomposition import Tree, decompose
from vitrail.vision.tree.options import WORKING_PIXELS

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

_GIST = np.r_[SPECTRUM, UPRIGHT[0, :3], LEVEL[2, 1:3]]
_DIRECTIONAL = np.r_[UPRIGHT[0], UPRIGHT[1, :3], UPRIGHT[2, :3], SQUARE[0, :3], SQUARE[1, :3]]
_SKETCH = np.r_[SPECTRUM[:3], UPRIGHT[0, 1], LEVEL[2, 1]]
# The channels of the blocks that are moments.
_MOMENTS = {
    # Channels that ignore direction come first, so that their part of the Cholesky factor ignores it too.
    "texture": np.r_[SPECTRUM, LEVEL[1], LEVEL[2], DIRECTEDNESS, _DIRECTIONAL],
    # Mirroring negates these. Counting each patch with both signs makes the block mirror-invariant.
    "slant": np.r_[SLANTED[0], SLANTED[1, :3], SLANTED[2, :2], PLACE[3], DOWNWARD[3], RIGHTWARD[:3]],
    "placement": np.r_[PLACE[:3], _GIST, COLORS[0], DOWNWARD[:3], RIGHTWARD[3], DOWNWARD[4:], RIGHTWARD[4:]],
    "groups_by_texture": np.r_[_GIST, GROUPS],
    "color_by_structure": np.r_[COLORS[1:], COLORS[0], COLOR_EDGES, PLACE[:3], _SKETCH, GROUPS[2:4]],
}
# The bins of the blocks that are histograms, in the order that their samples come in.
_HISTOGRAMS = {
    "edge_layout": np.array([4, 3, 3, 3]),
    "cluster_shapes": np.array([6, 6]),
    "area_shapes": np.array([3, 5, 4]),
    "region_colors": np.array([4, 9, 9]),
    "area_colors": np.array([4, 7, 7]),
    "neighbor_colors": np.array([4, 5, 5]),
}


def features(tree: Tree) -> Floats:
    """FEATURE_COUNT finite numbers, from a tree made with the default options."""
    rows, columns = tree.rgb.shape[:2]
    if rows * columns < _LEAST_PIXELS:
        tree = decompose(Picture(resize(tree.rgb, WORKING_PIXELS), columns, rows, "raw"))
    vector = np.empty(FEATURE_COUNT, np.float32)
    of_groups = group_samples(tree.cluster_table, tree.region_table, tree.area_table, tree.area_contacts)
    patches = measure_patches(tree)
    vector[BLOCKS["patterns"]] = count_patterns(patches.grays)
    channels, layout = patch_channels(
        patches.columns, patches.energies, patches.color_edges, patches.colors, patches.groups
    )
    for name, chosen in _MOMENTS.items():
        vector[BLOCKS[name]] = moments(channels, chosen, name != "slant")
    for (name, bins), samples in zip(_HISTOGRAMS.items(), (layout, *of_groups), strict=True):
        vector[BLOCKS[name]] = histogram(samples, bins)
    return vector
