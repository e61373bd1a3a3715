"""Sliding a query over signatures, to see cheaply which stored images it may be part of, or contain."""

import math
from typing import TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray

from vitrail.vision.decode import Pixels
from vitrail.vision.signature import SIDE

Cells: TypeAlias = NDArray[np.float32]

# The query's size in a signature's cells (the geometric mean of its sides): from a fifth of the stored
# image's area to three times it.
_SIZES = (9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25.3, 26.6, 28, 29.5, 31, 33, 35)
_TURNED_SIZES = (14, 16, 18, 19, 20, 22, 24)
_STRIDE = 48
_MIN_CELLS = 6


def place(gray: Pixels, cells: Pixels, aspects: NDArray[np.float64]) -> NDArray[np.float32]:
    """Find the query's best place on each of N signatures, given their images' width/height ratios.

    Each row of the result holds a score, the correlation, the number of quarter turns (counterclockwise)
    and then of mirrorings applied to the query, and its left, top, width and height in cells.
    """
    details = _details(cells)
    best = np.zeros((len(cells), 8), np.float32)
    order = np.argsort(aspects)
    for turns in range(4):
        turned = np.ascontiguousarray(np.rot90(gray, turns))
        sizes = np.array(_TURNED_SIZES if turns else _SIZES, np.float64)
        _search(_integral(turned), details, aspects, order, sizes, turns, best)
    return best


@njit(cache=True)
def _integral(gray: Pixels) -> NDArray[np.int32]:
    height, width = gray.shape
    sums = np.zeros((height + 1, width + 1), np.int32)
    for y in range(height):
        running = 0
        for x in range(width):
            running += gray[y, x]
            sums[y + 1, x + 1] = sums[y, x + 1] + running
    return sums


@njit(cache=True, fastmath=True)
def _render(sums: NDArray[np.int32], columns: int, rows: int) -> Cells:
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    edges = np.minimum((np.arange(columns + 1) * width + columns // 2) // columns, width)
    cells = np.empty((rows, columns), np.float32)
    for row in range(rows):
        top = min((row * height + rows // 2) // rows, height - 1)
        bottom = max(((row + 1) * height + rows // 2) // rows, top + 1)
        for column in range(columns):
            left = min(edges[column], width - 1)
            right = max(edges[column + 1], left + 1)
            total = sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]
            cells[row, column] = np.float32(total) / np.float32((bottom - top) * (right - left))
    return cells


@njit(cache=True, fastmath=True)
def _detail(cells: Cells) -> Cells:
    """Each cell against its neighbors, compressed, so that tone and a few strong edges count for little."""
    rows, columns = cells.shape
    detail = np.empty_like(cells)
    for y in range(rows):
        above, below = max(y - 1, 0), min(y + 1, rows - 1)
        for x in range(columns):
            left, right = max(x - 1, 0), min(x + 1, columns - 1)
            corners = cells[above, left] + cells[above, right] + cells[below, left] + cells[below, right]
            sides = cells[above, x] + cells[below, x] + cells[y, left] + cells[y, right]
            step = cells[y, x] - np.float32(0.125) * (corners + sides)
            detail[y, x] = step / np.sqrt(abs(step) + np.float32(2))
    return detail


@njit(cache=True)
def _details(cells: Pixels) -> Cells:
    details = np.empty(cells.shape, np.float32)
    for index in range(len(cells)):
        details[index] = _detail(cells[index].astype(np.float32))
    return details


@njit(cache=True, fastmath=True)
def _search(
    sums: NDArray[np.int32],
    details: Cells,
    aspects: NDArray[np.float64],
    order: NDArray[np.int64],
    sizes: NDArray[np.float64],
    turns: int,
    best: Cells,
) -> None:
    aspect = (sums.shape[1] - 1) / (sums.shape[0] - 1)
    flat = details.reshape(len(details), SIDE * SIDE)
    for step in range(len(sizes) + 1):
        columns = rows = 0
        plain = mirrored = np.empty((0, 0), np.float32)
        # In order of aspect, most candidates can reuse the rendering made for the one before.
        for index in order:
            if step == len(sizes):
                wanted = SIDE, SIDE  # Frame on frame, which also finds a stretched copy.
            else:
                stretch = math.sqrt(aspect / aspects[index])
                wanted = round(sizes[step] * stretch), round(sizes[step] / stretch)
            if min(wanted) < _MIN_CELLS or max(wanted) > _STRIDE:
                continue
            if wanted != (columns, rows):
                columns, rows = wanted
                plain = _detail(_render(sums, columns, rows))
                mirrored = plain[:, ::-1].copy()
            _slide(flat[index], plain, mirrored, turns, best[index])


@njit(cache=True, fastmath=True)
def _slide(stored: Cells, plain: Cells, mirrored: Cells, turns: int, best: Cells) -> None:
    """Try every shift that leaves the shorter of each pair of sides inside the longer."""
    rows, columns = plain.shape
    width, height = min(columns, SIDE), min(rows, SIDE)
    length = (height - 1) * SIDE + width
    # Laid out with the signature's row length, a window is one run of memory and a correlation one loop.
    first, second = np.zeros(rows * SIDE, np.float32), np.zeros(rows * SIDE, np.float32)
    inside = np.zeros(length, np.float32)
    for y in range(height):
        inside[y * SIDE : y * SIDE + width] = 1
    weight = (width * height / SIDE**2) ** 0.3
    for query_x in range(columns - width + 1):
        for y in range(rows):
            for x in range(width):
                first[y * SIDE + x] = plain[y, query_x + x]
                second[y * SIDE + x] = mirrored[y, query_x + x]
        for query_y in range(rows - height + 1):
            a, b = first[query_y * SIDE :], second[query_y * SIDE :]
            energy_a = energy_b = np.float32(1)
            for k in range(length):
                energy_a += a[k] * a[k]
                energy_b += b[k] * b[k]
            for top in range(SIDE - height + 1):
                for left in range(SIDE - width + 1):
                    window = stored[top * SIDE + left :]
                    dot_a = dot_b = np.float32(0)
                    energy = np.float32(1)
                    for k in range(length):
                        dot_a += a[k] * window[k]
                        dot_b += b[k] * window[k]
                        energy += inside[k] * window[k] * window[k]
                    fit_a, fit_b = dot_a / np.sqrt(energy * energy_a), dot_b / np.sqrt(energy * energy_b)
                    fit = max(fit_a, fit_b)
                    if fit * weight > best[0]:
                        best[0], best[1], best[2], best[3] = fit * weight, fit, turns, fit_b > fit_a
                        best[4], best[5], best[6], best[7] = left - query_x, top - query_y, columns, rows
