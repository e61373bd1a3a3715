"""The signature: a picture so small that hundreds can be fetched and compared for one query."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.decode import Pixels, resize_to
from vitrail.vision.jit import kernel

SIDE = 20
"""A signature is SIDE × SIDE gray cells, whatever the aspect, followed by a 3 × 3 grid of tints."""

_TINT_SIDE = 3
SIGNATURE_BYTES = SIDE * SIDE + 2 * _TINT_SIDE * _TINT_SIDE

_BORDER_TOLERANCE = 14
_IDENTICAL_MEAN, _IDENTICAL_WORST, _IDENTICAL_TINT = 3.5, 24, 5
_SAME_ASPECT = 0.03
_SAME_LOCAL_GRAY, _SAME_LOCAL_TINT = 7.0, 14.0


def to_gray(rgb: Pixels) -> Pixels:
    """Gray with JPEG's weights, which recompression keeps and most editors' "grayscale" uses."""
    return cast(Pixels, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))


def make_signature(rgb: Pixels, gray: Pixels) -> bytes:
    return _signature(rgb, gray).tobytes()


def gray_cells(signatures: list[bytes]) -> Pixels:
    """The gray pictures of many signatures, N × SIDE × SIDE."""
    rows = np.frombuffer(b"".join(signatures), np.uint8).reshape(-1, SIGNATURE_BYTES)
    return rows[:, : SIDE * SIDE].reshape(-1, SIDE, SIDE).copy()


def near_identical(signature_a: bytes, signature_b: bytes) -> bool:
    """Whether two images may differ only in size and compression. `same_pixels` then decides."""
    difference = np.abs(
        np.frombuffer(signature_a, np.uint8).astype(np.int16) - np.frombuffer(signature_b, np.uint8)
    )
    gray, tint = difference[: SIDE * SIDE], difference[SIDE * SIDE :]
    return bool(
        gray.max() <= _IDENTICAL_WORST and gray.mean() <= _IDENTICAL_MEAN and tint.max() <= _IDENTICAL_TINT
    )


def same_pixels(a: Pixels, b: Pixels) -> bool:
    """Whether two thumbnails (RGB) show the same picture everywhere, apart from size and compression.

    A signature cannot tell two pages of text apart, or two labels on one bottle. This can.
    """
    (height, width), (other_height, other_width) = sorted((a.shape[:2], b.shape[:2]))
    slack = _SAME_ASPECT + 1 / min(height, width)
    if abs(np.log(width * other_height / (height * other_width))) > slack:
        return False
    first, second = (cv2.cvtColor(resize_to(rgb, (width, height)), cv2.COLOR_RGB2YCrCb) for rgb in (a, b))
    gray = [cv2.GaussianBlur(image[..., 0].astype(np.float32), (5, 5), 1.1) for image in (first, second)]
    # Resamplers differ in sharpness and by a fraction of a pixel, so edges are given some room.
    room = 0.12 * cv2.morphologyEx(gray[0] + gray[1], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    excess = np.maximum(np.abs(gray[0] - gray[1]) - room, 0)
    if cv2.blur(excess, (5, 5)).max() > _SAME_LOCAL_GRAY:
        return False
    coarse = max(1, width // 16), max(1, height // 16)
    one, other = (resize_to(cast(Pixels, image), coarse) for image in (first, second))
    return bool(cv2.absdiff(one, other).max() <= _SAME_LOCAL_TINT)


def content_box(gray: Pixels) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, in pixels, of what remains without plain borders and margins."""
    return _content_box(gray)


def cell_means(gray: Pixels, box: tuple[int, int, int, int], side: int) -> NDArray[np.float32]:
    """Average a part of an image down to side × side cells."""
    return _cell_means(gray, *box, side)


@kernel
def _is_plain(line: Pixels) -> bool:
    first = np.int32(line[0])
    for value in line:  # noqa: SIM110 (numba compiles no generators here)
        if abs(np.int32(value) - first) > _BORDER_TOLERANCE:
            return False
    return True


@kernel
def _content_box(gray: Pixels) -> tuple[int, int, int, int]:
    height, width = gray.shape
    left, top, right, bottom = 0, 0, width, height
    for _ in range(2):  # Bars at the sides may hide a frame of another color, or the other way round.
        while top < bottom and _is_plain(gray[top, left:right]):
            top += 1
        while top < bottom and _is_plain(gray[bottom - 1, left:right]):
            bottom -= 1
        if bottom - top < 8:
            return 0, 0, width, height
        while left < right and _is_plain(gray[top:bottom, left]):
            left += 1
        while left < right and _is_plain(gray[top:bottom, right - 1]):
            right -= 1
        if right - left < 8:
            return 0, 0, width, height
    return left, top, right, bottom


@kernel
def _cell_means(gray: Pixels, left: int, top: int, right: int, bottom: int, side: int) -> NDArray[np.float32]:
    width, height = right - left, bottom - top
    cells = np.zeros((side, side), np.float32)
    columns = np.empty(width, np.float32)
    # Lengths are counted in 1/side of a pixel, so that a pixel on a boundary is shared exactly.
    for row in range(side):
        columns[:] = 0
        start, end = row * height, (row + 1) * height
        for y in range(start // side, (end + side - 1) // side):
            share = np.float32(min(end, (y + 1) * side) - max(start, y * side))
            line = gray[top + y, left:right]
            for x in range(width):
                columns[x] += share * np.float32(line[x])
        for column in range(side):
            start, end = column * width, (column + 1) * width
            total = np.float32(0)
            for x in range(start // side, (end + side - 1) // side):
                total += np.float32(min(end, (x + 1) * side) - max(start, x * side)) * columns[x]
            cells[row, column] = total / (width * height)
    return cells


@kernel
def _signature(rgb: Pixels, gray: Pixels) -> Pixels:
    height, width = gray.shape
    signature = np.empty(SIGNATURE_BYTES, np.uint8)
    signature[: SIDE * SIDE] = _cell_means(gray, 0, 0, width, height, SIDE).ravel() + np.float32(0.5)
    samples = 16
    across = _TINT_SIDE * samples
    columns = (2 * np.arange(across) + 1) * width // (2 * across)
    sums = np.zeros((_TINT_SIDE, _TINT_SIDE, 2), np.int32)
    for row in range(across):
        y = (2 * row + 1) * height // (2 * across)
        for column in range(across):
            x = columns[column]
            sums[row // samples, column // samples, 0] += np.int32(rgb[y, x, 0]) - np.int32(gray[y, x])
            sums[row // samples, column // samples, 1] += np.int32(rgb[y, x, 2]) - np.int32(gray[y, x])
    signature[SIDE * SIDE :] = 128 + sums.ravel() // (2 * samples * samples)
    return signature
