"""The scores of the flags that an image earns by its pixels and its size.

Each condition compares a measure with a limit, at which it scores 0.5. The least of several scores is their
"and", and the greatest their "or". Levels run from 0 to 255, and lengths are pixels of the thumbnail.
"""

import math
from typing import Any

import numpy as np

from vitrail.flags import Flag
from vitrail.vision.copies.signature import SIDE, make_signature, to_gray
from vitrail.vision.decode import Pixels, decode_thumbnail
from vitrail.vision.jit import kernel
from vitrail.vision.sharpness import measure_edges

int16: Any = np.int16  # In a kernel its results are plain integers, which mypy cannot know.

TINY_SIDE = 80
"""An image with fewer pixels than a square of this side is tiny."""
ODD_RATIO = 4

_SHARPNESS = 0.3
_DARK_HIGHLIGHT, _DARK_MEAN = 105, 55
_FAINT_RANGE, _FAINT_RANGE_ON_WHITE, _PALE_SHADOW = 105, 32, 115
_BLANK_SPREAD, _BLANK_EDGE = 6, 50
_UNSURE = 0.44  # For a flag that an image gives no evidence on.
_CLOSE_FROM, _CLOSE_TO = 0.45, 0.65

_GRID = 32


def scores(rgb: Pixels, gray: Pixels, signature: bytes, thumbnail: bytes) -> dict[Flag, float]:
    """From the pixels that `thumbnail` was made of, which spares decoding it."""
    found = _pixel_scores(rgb, gray, signature)
    # Compression can tip a close call. The thumbnail decides those, as it does for an image stored earlier.
    if any(_CLOSE_FROM < score < _CLOSE_TO for score in found.values()):
        return thumbnail_scores(thumbnail)
    return found


def thumbnail_scores(thumbnail: bytes) -> dict[Flag, float]:
    rgb = decode_thumbnail(thumbnail)
    gray = to_gray(rgb)
    return _pixel_scores(rgb, gray, make_signature(rgb, gray))


def size_scores(width: int, height: int) -> dict[Flag, float]:
    side, excess = math.sqrt(width * height), max(width, height) / min(width, height) - 1
    # Rounding must not carry a size across its limit.
    tiny = math.ceil(1000 * TINY_SIDE / (TINY_SIDE + side)) - 1
    odd_shape = math.floor(1000 * excess / (excess + ODD_RATIO - 1))
    return {"tiny": tiny / 1000, "odd_shape": odd_shape / 1000}


def looks_like_notice(thumbnail: bytes) -> bool:
    """Whether it has a few flat colors, as lettering or an icon does and a photo on white does not."""
    coarse = decode_thumbnail(thumbnail)[::2, ::2].reshape(-1, 3) >> 4
    shares = np.sort(np.bincount(coarse @ np.array([256, 16, 1]))) / len(coarse)
    return bool(shares[-4:].sum() >= 0.8 and np.count_nonzero(shares > 0.0003) <= 48)


def _pixel_scores(rgb: Pixels, gray: Pixels, signature: bytes) -> dict[Flag, float]:
    cells = np.frombuffer(signature, np.uint8)
    blurry, dark, washed_out, blank = _scores(rgb, gray, cells, SIDE * SIDE, *measure_edges(gray))
    return {"blurry": blurry, "dark": dark, "washed_out": washed_out, "blank": blank}


@kernel
def _below(measure: float, limit: float) -> float:
    return limit / (limit + max(measure, 0.0))


@kernel
def _above(measure: float, limit: float) -> float:
    return 1 - _below(measure, limit)


@kernel
def _spread(cells: Pixels, tints: Pixels) -> float:
    """How far the signature's cells lie from their mean, in gray or tint. Two may hold a speck."""
    mean, first, second, third, tint = cells.mean(), 0.0, 0.0, 0.0, 0
    for cell in cells:
        distance = abs(cell - mean)
        if distance > third:
            third = min(second, distance)
            first, second = max(first, distance), max(second, min(first, distance))
    for at in range(len(tints)):
        tint = max(tint, abs(int16(tints[at]) - int16(tints[at % 2])))
    return max(third, tint / 1.5)


@kernel
def _exposure(rgb: Pixels, gray: Pixels) -> tuple[float, float]:
    """The scores of `dark` and `washed_out`."""
    height, width = gray.shape
    # Every pixel counts for the extremes, since a few lamps make a night scene.
    darkest, brightest, flat = np.uint8(255), np.uint8(0), gray.ravel()
    for at in range(len(flat)):
        darkest, brightest = min(darkest, flat[at]), max(brightest, flat[at])

    columns = (2 * np.arange(_GRID) + 1) * width // (2 * _GRID)
    total = white = clipped = white_rim = tinted = burnt_middle = 0
    highlight, reddest, least_red, bluest, least_blue = int16(brightest), 0, 255, 0, 255
    for row in range(_GRID):
        y = (2 * row + 1) * height // (2 * _GRID)
        for column in range(_GRID):
            x = np.uint64(columns[column])
            red, green, blue = int16(rgb[y, x, 0]), int16(rgb[y, x, 1]), int16(rgb[y, x, 2])
            most, level = max(red, green, blue), int16(gray[y, x])
            is_white = min(red, green, blue) >= 240
            is_burnt = (most >= 248) & (level >= 160)
            total, highlight = total + level, max(highlight, most)
            reddest, least_red = max(reddest, red), min(least_red, red)
            bluest, least_blue = max(bluest, blue), min(least_blue, blue)
            white += is_white
            clipped += level >= 252
            tinted += is_burnt & ~is_white
            inward = min(row, column, _GRID - 1 - row, _GRID - 1 - column)
            white_rim += (level >= 245) & (inward == 0)
            burnt_middle += (is_burnt | is_white) & (inward >= _GRID // 4)

    samples, rim = _GRID * _GRID, white_rim / (4 * _GRID - 4)
    dark = min(_below(highlight, _DARK_HIGHLIGHT), _below(total / samples, _DARK_MEAN))
    levels = max(int16(brightest) - int16(darkest), reddest - least_red, bluest - least_blue)
    if rim >= 0.9:
        faint = _below(levels, _FAINT_RANGE_ON_WHITE)
    else:
        shadow = min(int16(darkest), least_red, least_blue)
        faint = max(_below(levels, _FAINT_RANGE), _below(255 - shadow, 255 - _PALE_SHADOW))
    # An object on white leaves the rim white and fills the middle. Overexposure burns out both, and leaves
    # colors that are clipped in one channel.
    burnt = min(
        _above((white + tinted) / samples, 0.45),
        _above(clipped / samples, 0.1),
        _above(4 * burnt_middle / samples, 0.5),
        _above(tinted / max(samples - white, 1), 0.03 + max(0.0, rim - 0.7)),
    )
    return dark, max(faint, burnt)


@kernel
def _scores(
    rgb: Pixels, gray: Pixels, signature: Pixels, cells: int, sharpness: float, strength: float
) -> tuple[float, float, float, float]:
    blurry = _below(sharpness, _SHARPNESS)
    dark, washed_out = _exposure(rgb, gray)
    blank = min(
        _below(_spread(signature[:cells], signature[cells:]), _BLANK_SPREAD), _below(strength, _BLANK_EDGE)
    )
    if blank >= 0.5:
        blurry = _UNSURE
    if dark >= 0.5 or blank >= 0.7:
        washed_out = min(washed_out, _UNSURE)
    return round(blurry, 4), round(dark, 3), round(washed_out, 3), round(blank, 3)
