"""Finding keypoints: the peaks of the Hessian's determinant over position and scale."""

import math
from typing import NamedTuple, TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.decode import Pixels
from vitrail.vision.jit import kernel

Floats: TypeAlias = NDArray[np.float32]

_STEP = 2 ** (1 / 3)
_BLUR_OF_PIXELS, _FINEST_BLUR = 0.5, 0.8
_FIRST_LEVELS, _LATER_LEVELS = 7, 5
_SMALLEST_OCTAVE = 14
_FAINTEST = 1.0  # Compression alone makes peaks below this.
_MOST_PEAKS = 20_000
_CELLS = 36


class Choice(NamedTuple):
    """Which keypoints to keep."""

    most: int
    coarse: float
    """A peak's strength counts for more by this power of its scale."""
    spread: float
    """It counts for less by this power of its rank nearby, so that print cannot take all from a photo."""


class Level(NamedTuple):
    """The picture at one blur, with the keypoints found there."""

    image: Floats
    stride: int
    """One of its pixels is this many of the picture's."""
    peaks: Floats
    """One row each: x, y and scale in the level's pixels, and strength."""


def detect(gray: Pixels, choice: Choice) -> list[Level]:
    levels = _levels(gray)
    if not levels:
        return []
    x, y, scale = np.concatenate([level.peaks[:, :3] * level.stride for level in levels]).T
    strength = np.concatenate([level.peaks[:, 3] for level in levels]) * scale**choice.coarse
    side = math.sqrt(gray.size / _CELLS)
    cells = (y // side).astype(np.int64) * gray.shape[1] + (x // side).astype(np.int64)
    order = np.lexsort((-strength, cells))
    rank = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    chosen = np.zeros(len(order), bool)
    merit = strength[order] / (1 + rank) ** choice.spread
    chosen[order[np.argsort(-merit, kind="stable")[: choice.most]]] = True
    parts = np.split(chosen, np.cumsum([len(level.peaks) for level in levels])[:-1])
    return [level._replace(peaks=level.peaks[part]) for level, part in zip(levels, parts, strict=True)]


def _levels(gray: Pixels) -> list[Level]:
    levels = []
    image = _blurred(gray.astype(np.float32), _BLUR_OF_PIXELS, _FINEST_BLUR)
    stride, blurs = 1, _FINEST_BLUR * _STEP ** np.arange(_FIRST_LEVELS)
    images = [image]
    while min(images[0].shape) >= _SMALLEST_OCTAVE:
        for at in range(len(images), len(blurs)):
            images.append(_blurred(images[-1], blurs[at - 1], blurs[at]))
        responses = [_hessian(one, np.float32(blur)) for one, blur in zip(images, blurs, strict=True)]
        levels += [
            Level(images[at], stride, _peaks(responses[at - 1], responses[at], responses[at + 1], blurs[at]))
            for at in range(1, len(blurs) - 1)
        ]
        # The last two levels, halved, are the first two of the next octave.
        images = [np.ascontiguousarray(one[::2, ::2]) for one in images[-2:]]
        stride, blurs = 2 * stride, blurs[-_LATER_LEVELS:]
    return levels


def _blurred(image: Floats, has: float, wants: float) -> Floats:
    sigma = math.sqrt(wants**2 - has**2)
    side = 2 * math.ceil(2.5 * sigma) + 1
    return cast(Floats, cv2.GaussianBlur(image, (side, side), sigma, borderType=cv2.BORDER_REPLICATE))


@kernel
def _hessian(image: Floats, blur: np.float32) -> Floats:
    height, width = image.shape
    response = np.zeros((height, width), np.float32)
    gain, quarter = blur * blur * blur * blur, np.float32(0.25)
    for y in range(1, height - 1):
        above, row, below, out = image[y - 1], image[y], image[y + 1], response[y]
        for x in range(width - 2):
            twice = row[x + 1] + row[x + 1]
            xx, yy = row[x] + row[x + 2] - twice, above[x + 1] + below[x + 1] - twice
            xy = quarter * (above[x] + below[x + 2] - above[x + 2] - below[x])
            out[x + 1] = gain * (xx * yy - xy * xy)
    return response


@kernel
def _peaks(finer: Floats, response: Floats, coarser: Floats, blur: float) -> Floats:
    height, width = response.shape
    peaks, count = np.empty((_MOST_PEAKS, 4), np.float32), 0
    highest = np.zeros(width, np.bool_)
    margin = int(2 * blur) + 1
    for y in range(margin, height - margin):
        above, row, below = response[y - 1], response[y], response[y + 1]
        for x in range(width - 2):  # Without branches, so that it vectorizes.
            value = row[x + 1]
            highest[x + 1] = (
                (value > np.float32(_FAINTEST))
                & (value > row[x]) & (value >= row[x + 2])
                & (value > above[x]) & (value > above[x + 1]) & (value > above[x + 2])
                & (value >= below[x]) & (value >= below[x + 1]) & (value >= below[x + 2])
            )  # fmt: skip
        for x in range(margin, width - margin):
            if not highest[x] or count == _MOST_PEAKS:
                continue
            value, before, after = row[x], finer[y, x], coarser[y, x]
            for v in range(y - 1, y + 2):
                for u in range(x - 1, x + 2):
                    before, after = max(before, finer[v, u]), max(after, coarser[v, u])
            if value > before and value >= after:
                peaks[count, 0] = x + _vertex(row[x - 1], value, row[x + 1])
                peaks[count, 1] = y + _vertex(above[x], value, below[x])
                peaks[count, 2] = blur * _STEP ** _vertex(before, value, after)
                peaks[count, 3] = math.sqrt(value)
                count += 1
    return peaks[:count].copy()


@kernel
def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three values is highest, from the middle one."""
    return 0.5 * (before - after) / (before + after - 2 * peak - 1e-9)
