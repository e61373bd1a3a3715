"""How sharp an image's strongest edges are.

Sharpness is the second derivative against the edge's height, so it depends neither on contrast nor on how
much of the image is plain. It is taken in four directions, because a shaken camera blurs only one.
An edge under a Gaussian blur of one pixel has about 0.25, and a crisp one 0.7 or more.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.copies.signature import content_box
from vitrail.vision.decode import Pixels
from vitrail.vision.jit import kernel

int16: Any = np.int16  # In a kernel its results are plain integers, which mypy cannot know.

_REACH, _ROWS, _STRONGEST_SHARE = 4, 60, 0.1
_SOFT = 0.35


def measure_edges(gray: Pixels) -> tuple[float, float]:
    """The sharpness of the strongest edges, and their height in gray levels."""
    height, width = gray.shape
    left, top, right, bottom = box = content_box(gray)
    # A border's edge says nothing of the picture inside. The outline of a small object does.
    if 2 * (right - left) * (bottom - top) < width * height:
        box = 0, 0, width, height
    sharpness, strength = _edges(gray, *box, 0)
    if sharpness < _SOFT:
        # A crisp, level edge may lie between the rows that were read. Reading more also finds more noise.
        closer, _ = _edges(gray, *box, _REACH - 1)
        if closer > max(2 * sharpness, _SOFT):
            return closer, strength
    return sharpness, strength


@kernel
def _edges(gray: Pixels, left: int, top: int, right: int, bottom: int, band: int) -> tuple[float, float]:
    """Only some rows are read, each with `band` rows on either side."""
    height, width = bottom - top - 2 * (_REACH + band), right - left - 2 * _REACH
    if min(height, width) < 4:
        return 1.0, 0.0
    rows, stride, flat = min(height, _ROWS), gray.shape[1], gray.ravel()
    bends, rises = np.empty(rows, np.int16), np.empty(rows, np.int16)
    ratios, strengths = np.empty(4), np.empty(4)
    for direction, step in enumerate((1, stride, stride + 1, stride - 1)):
        for row in range(rows):
            at = (top + _REACH + band + (2 * row + 1) * height // (2 * rows)) * stride + left + _REACH
            bend = rise = int16(0)
            # Narrow integers let these loops take many pixels at once.
            for start in range(at - band * stride, at + band * stride + 1, stride):
                here, before, after = flat[start:], flat[start - step :], flat[start + step :]
                for x in range(width):
                    second = int16(2 * int16(here[x]) - int16(before[x]) - int16(after[x]))
                    bend = max(bend, max(second, int16(-second)))
            before, after = flat[at - _REACH * step :], flat[at + _REACH * step :]
            for x in range(width):
                first = int16(int16(after[x]) - int16(before[x]))
                rise = max(rise, max(first, int16(-first)))
            bends[row], rises[row] = bend, rise
        strengths[direction] = _mean_of_largest(rises)
        ratios[direction] = (_mean_of_largest(bends) - 1) / (strengths[direction] + 5)
        if direction >= 2:
            ratios[direction] /= 1.3  # Diagonal neighbors are further apart.
    # Stripes and horizons have no edges at all in one direction, which is no sign of blur.
    least, total, count, strongest = np.inf, 0.0, 0, strengths.max()
    for direction in range(4):
        if strengths[direction] >= strongest / 4:
            least, total, count = min(least, ratios[direction]), total + ratios[direction], count + 1
    return min(total / count, 1.25 * least), strongest


@kernel
def _mean_of_largest(values: NDArray[np.int16]) -> float:
    count = max(1, int(len(values) * _STRONGEST_SHARE))
    largest = np.zeros(count, np.int16)
    for value in values:
        for place in range(count):
            largest[place], value = max(largest[place], value), min(largest[place], value)
    return float(largest.mean())
