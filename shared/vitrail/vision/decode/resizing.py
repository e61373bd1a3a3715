"""Choosing the size of a shrunk image, and resampling."""

import math
from collections.abc import Callable
from typing import TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
Fit: TypeAlias = Callable[[int, int], tuple[int, int]]
"""From an image's width and height to those that it is shrunk to."""

THUMBNAIL_PIXELS = 50_000

_LONGEST_SHRUNK_SIDE = 16_000  # Keeps a sliver of an image within what JPEG can hold.
_REDUCTIONS = (8, 4, 2)  # JPEG decodes straight to an eighth, a quarter or a half of its size.

# Work is spread over processes; OpenCV's own threads would only compete with them, and do not survive a fork.
cv2.setNumThreads(0)


def resize(rgb: Pixels, pixels: int) -> Pixels:
    """Shrink or enlarge to about `pixels`, keeping the aspect."""
    return resize_to(rgb, _size_for(rgb.shape[1], rgb.shape[0], pixels))


def resize_to(rgb: Pixels, size: tuple[int, int]) -> Pixels:
    """Resample to (width, height) without aliasing."""
    height, width = rgb.shape[:2]
    if (width, height) == size:
        return np.ascontiguousarray(rgb)
    # Up to a factor of two, bilinear sampling misses no pixel. Halving in steps is cheaper than averaging.
    step = size[0] * (2 if width > 2 * size[0] else 1), size[1] * (2 if height > 2 * size[1] else 1)
    return cast(Pixels, cv2.resize(rgb if step == size else resize_to(rgb, step), size))


def shrunk_size(width: int, height: int, pixels: int | None) -> tuple[int, int]:
    """About `pixels`, and never more than the image has. None keeps the size."""
    if pixels is None or (width * height <= pixels and max(width, height) <= _LONGEST_SHRUNK_SIDE):
        return width, height
    # A size that JPEG decodes to directly saves the resize. All formats take it, so that they agree.
    for reduction in _REDUCTIONS:
        size = math.ceil(width / reduction), math.ceil(height / reduction)
        if 0.7 * pixels <= size[0] * size[1] <= pixels and max(size) <= _LONGEST_SHRUNK_SIDE:
            return size
    return _size_for(width, height, pixels)


def reduction_for(width: int, height: int, size: tuple[int, int]) -> int:
    """The most that a decoder may shrink by and still give `size`."""
    for reduction in _REDUCTIONS:
        if width / reduction > size[0] - 1 and height / reduction > size[1] - 1:
            return reduction
    return 1


def _size_for(width: int, height: int, pixels: int) -> tuple[int, int]:
    longest = max(width, height)
    scale = min(math.sqrt(pixels / (width * height)), pixels / longest, _LONGEST_SHRUNK_SIDE / longest)
    return max(1, round(width * scale)), max(1, round(height * scale))
