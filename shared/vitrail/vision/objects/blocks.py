"""Comparing two roughly aligned pictures block by block."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.jit import kernel, summing_kernel
from vitrail.vision.objects.detector import Floats

SIDE = 10

_FAINT = 2.5  # In gray levels. Fainter detail is not raised to full contrast, since it is mostly noise.


class Shifts(NamedTuple):
    """For each block of one picture, where it fits best in the other."""

    corners: NDArray[np.int64]
    """Its left and top."""
    moves: Floats
    fits: Floats
    """The correlation there; 0 where the best place is not a clear peak within reach."""


def relief(gray: Floats) -> Floats:
    """Detail at even contrast, which light, glare and a camera's tone curve leave much as it was."""
    detail = cv2.GaussianBlur(gray, (5, 5), 0.8) - cv2.GaussianBlur(gray, (11, 11), 2.2)
    return np.asarray(detail / np.sqrt(cv2.blur(detail * detail, (7, 7)) + _FAINT**2))


def match_blocks(first: Floats, second: Floats, reach: int, step: int) -> Shifts:
    """Blocks lie `step` apart, and move by up to `reach` each way."""
    padded = np.pad(second, reach)
    energy = cv2.boxFilter(padded * padded, -1, (SIDE, SIDE), anchor=(0, 0), normalize=False)
    return Shifts(*_match(first, padded, np.asarray(energy, np.float32), reach, step))


@summing_kernel
def _match(
    first: Floats, padded: Floats, energy: Floats, reach: int, step: int
) -> tuple[NDArray[np.int64], Floats, Floats]:
    (height, width), span = first.shape, 2 * reach + 1
    rows, columns = (height - SIDE) // step + 1, (width - SIDE) // step + 1
    corners, moves = np.empty((rows * columns, 2), np.int64), np.zeros((rows * columns, 2), np.float32)
    fits, sums = np.zeros(rows * columns, np.float32), np.empty(width, np.float32)
    scores = np.empty((columns, span, span), np.float32)
    for row in range(rows):
        top = row * step
        for dy in range(span):
            for dx in range(span):
                sums[:] = 0
                for y in range(top, top + SIDE):
                    one, other = first[y], padded[y + dy, dx:]
                    for x in range(width):
                        sums[x] += one[x] * other[x]
                for column in range(columns):
                    total, start = np.float32(0), np.uint64(column * step)
                    for x in range(SIDE):
                        total += sums[start + np.uint64(x)]
                    scores[column, dy, dx] = total / np.sqrt(energy[top + dy, column * step + dx] + 1)
        for column in range(columns):
            at, left, score = row * columns + column, column * step, scores[column]
            v, u = divmod(np.argmax(score), span)
            corners[at, 0], corners[at, 1] = left, top
            if 0 < u < span - 1 and 0 < v < span - 1:
                peak, own = score[v, u], np.float32(1)
                for y in range(top, top + SIDE):
                    for x in range(left, left + SIDE):
                        own += first[y, x] * first[y, x]
                bend_x = 2 * peak - score[v, u - 1] - score[v, u + 1] + 1e-6
                bend_y = 2 * peak - score[v - 1, u] - score[v + 1, u] + 1e-6
                moves[at, 0] = u - reach + 0.5 * (score[v, u + 1] - score[v, u - 1]) / bend_x
                moves[at, 1] = v - reach + 0.5 * (score[v + 1, u] - score[v - 1, u]) / bend_y
                fits[at] = peak / np.sqrt(own) * (min(bend_x, bend_y) > 0.03 * peak)
    return corners, moves, fits


@kernel
def slope_sums(first: Floats, second: Floats, corners: NDArray[np.int64], moves: NDArray[np.int64]) -> Floats:
    """The mean product of two blocks' slopes and the mean square of each's: 3 × (across, down) × blocks."""
    sums, (height, width) = np.zeros((3, 2, len(corners)), np.float32), first.shape
    for at in range(len(corners)):
        (left, top), (dx, dy) = corners[at], moves[at]
        for y in range(max(top, -dy), min(top + SIDE, height - 1, height - 1 - dy)):
            for x in range(max(left, -dx), min(left + SIDE, width - 1, width - 1 - dx)):
                for down in range(2):
                    a = first[y + down, x + 1 - down] - first[y, x]
                    b = second[y + dy + down, x + dx + 1 - down] - second[y + dy, x + dx]
                    sums[0, down, at] += a * b
                    sums[1, down, at] += a * a
                    sums[2, down, at] += b * b
    return sums / np.float32(SIDE * SIDE)
