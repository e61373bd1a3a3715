"""The copy key: a vector that edits move little, for finding candidate copies in the index.

It has three parts of fixed length, so that a query can leave out those that an edit may have spoiled:
texture survives changes of tone and color, color survives cropping and blurring, and layout survives
everything but cropping. Mirroring and half turns change none of them much.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy import uint32

from vitrail.vision.copies.signature import cell_means, content_box
from vitrail.vision.decode import Pixels
from vitrail.vision.jit import kernel
from vitrail.vision.key.layers import Layer, layer, map_linearly
from vitrail.vision.key.pooling import Floats

COPY_KEY_DIMENSIONS = 128
TEXTURE, COLOR, LAYOUT = PARTS = slice(0, 52), slice(52, 100), slice(100, 128)
COPY_MAP_FILE = Path(__file__).with_name("copy_map.npz")

_LAYOUT_SIDE = 16
_FREQUENCIES = 8
_COSINES = np.cos(
    np.pi * np.outer(np.arange(_FREQUENCIES), np.arange(_LAYOUT_SIDE) + 0.5) / _LAYOUT_SIDE
).astype(np.float32)
_SHADES = 8
_TINT_EDGES = np.array([-70, -44, -27, -16, -8, -3, 4, 9, 17, 28, 45, 71])
_TINTS = len(_TINT_EDGES) + 1
_TINT_OF = np.digitize(np.arange(-255, 256), _TINT_EDGES).astype(np.int16)
_COLORS = _SHADES * _TINTS * _TINTS
_CONTRAST_OF = np.digitize(np.arange(511), [5, 15, 45]).astype(np.int16)


def copy_key(features: Floats, rgb: Pixels, gray: Pixels) -> Floats:
    """The unit vector for an image, from its search features and its thumbnail's pixels."""
    key = np.empty(COPY_KEY_DIMENSIONS, np.float32)
    for part, inputs, fitted in zip(PARTS, part_inputs(features, rgb, gray), _maps(), strict=True):
        map_linearly(inputs, fitted, 1 / len(PARTS), key[part])
    return key


def part_inputs(features: Floats, rgb: Pixels, gray: Pixels) -> tuple[Floats, Floats, Floats]:
    """What each part is a linear map of."""
    return features, _palette(rgb, gray), _spectrum(cell_means(gray, content_box(gray), _LAYOUT_SIDE))


@cache
def _maps() -> list[Layer]:
    with np.load(COPY_MAP_FILE) as arrays:
        return [layer(arrays[f"matrix_{part}"], arrays[f"offset_{part}"]) for part in range(len(PARTS))]


@kernel
def _palette(rgb: Pixels, gray: Pixels) -> Floats:
    """A fine color histogram, then one of shade against local contrast."""
    height, width = gray.shape
    counts = np.zeros(_COLORS + 32 * 4, np.int32)
    for y in range(0, height, 3):
        row, above = uint32(y), uint32(max(y - 2, 0))
        for x in range(0, width, 3):
            column, before = uint32(x), uint32(max(x - 2, 0))
            shade = np.int32(gray[row, column])
            red = _TINT_OF[uint32(np.int32(rgb[row, column, 0]) + 255 - shade)]
            blue = _TINT_OF[uint32(np.int32(rgb[row, column, 2]) + 255 - shade)]
            counts[uint32(((shade >> 5) * _TINTS + red) * _TINTS + blue)] += 1
            step = abs(np.int32(gray[above, column]) - shade) + abs(np.int32(gray[row, before]) - shade)
            counts[uint32(_COLORS + (shade >> 3) * 4 + _CONTRAST_OF[uint32(step)])] += 1
    # A fourth root asks mostly whether a color is there, which cropping changes less than its share.
    roots, samples = np.empty(len(counts), np.float32), np.float32((height + 2) // 3 * ((width + 2) // 3))
    for at in range(len(roots)):
        roots[at] = np.sqrt(np.sqrt(np.float32(counts[at]) / samples))
    return roots


@kernel
def _spectrum(cells: Floats) -> Floats:
    """The lowest cosine frequencies, with the signs dropped that mirroring would change."""
    cells = cells - cells.mean()
    rows = np.zeros((_FREQUENCIES, _LAYOUT_SIDE), np.float32)
    spectrum = np.zeros((_FREQUENCIES, _FREQUENCIES), np.float32)
    for down in range(_FREQUENCIES):
        for y in range(_LAYOUT_SIDE):
            for x in range(_LAYOUT_SIDE):
                rows[down, x] += _COSINES[down, y] * cells[y, x]
        for across in range(_FREQUENCIES):
            strength = np.float32(0)
            for x in range(_LAYOUT_SIDE):
                strength += _COSINES[across, x] * rows[down, x]
            strength *= down + across + 1  # Photographs fade with frequency at about this rate.
            spectrum[down, across] = abs(strength) if down % 2 or across % 2 else strength
    scaled: Floats = spectrum / np.sqrt((spectrum * spectrum).sum() + np.float32(1))
    return scaled.ravel()
