"""Sliding a query over signatures, to see cheaply which stored images it may be part of, or contain."""

import math
from typing import TypeAlias

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from vitrail.vision.decode import Pixels
from vitrail.vision.jit import kernel

Cells: TypeAlias = NDArray[np.float32]

# The query's size in a signature's cells (the geometric mean of its sides): from a fifth of the stored
# image's area to three times it.
_SIZES = (9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25.3, 26.6, 28, 29.5, 31, 33, 35)
_TURNED_SIZES = (14, 16, 18, 19, 20, 22, 24)
_MIN_CELLS, _MAX_CELLS = 6, 48
_SIZE_POWER = 0.3  # A small window correlates well by chance more often, so it scores less.
_PADDING = 32  # Runs are a whole number of vector instructions long.


def place(gray: Pixels, cells: Pixels, aspects: NDArray[np.float64]) -> NDArray[np.float32]:
    """Find the query's best place on each of N signatures, given their images' width/height ratios.

    Each row of the result holds a score, the correlation, the number of quarter turns (counterclockwise)
    and then of mirrorings applied to the query, and its left, top, width and height in cells.
    """
    runs, energies = _prepare_stored(cells)
    best = np.zeros((len(cells), 8), np.float32)
    for turns in range(4):
        sums = cv2.integral(np.ascontiguousarray(np.rot90(gray, turns)))
        sizes = np.array(_TURNED_SIZES if turns else _SIZES, np.float64)
        _search(np.asarray(sums, np.int32), runs, energies, aspects, sizes, turns, best)
    return best


@kernel
def _summed_squares(detail: Cells) -> Cells:
    rows, columns = detail.shape
    table = np.zeros((rows + 1, columns + 1), np.float32)
    for y in range(rows):
        running = np.float32(0)
        for x in range(columns):
            running += detail[y, x] * detail[y, x]
            table[y + 1, x + 1] = table[y, x + 1] + running
    return table


@kernel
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


@kernel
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


@kernel
def _prepare_stored(cells: Pixels) -> tuple[Cells, Cells]:
    """Each signature's detail as one padded run, and a summed-area table of its squares."""
    side = cells.shape[1]
    runs = np.zeros((len(cells), side * side + _PADDING), np.float32)
    energies = np.empty((len(cells), side + 1, side + 1), np.float32)
    for index in range(len(cells)):
        detail = _detail(cells[index].astype(np.float32))
        runs[index, : side * side] = detail.ravel()
        energies[index] = _summed_squares(detail)
    return runs, energies


@kernel
def _prepare_query(detail: Cells, side: int) -> tuple[Cells, Cells]:
    """Every signature-wide band of the query, plain and mirrored, and the energy table as above.

    Laid out with a signature's row length, a window is one run of memory, and a correlation one loop.
    """
    rows, columns = detail.shape
    width = min(columns, side)
    bands = np.zeros((columns - width + 1, 2, rows * side + _PADDING), np.float32)
    for shift in range(len(bands)):
        for y in range(rows):
            for x in range(width):
                bands[shift, 0, y * side + x] = detail[y, shift + x]
                bands[shift, 1, y * side + x] = detail[y, shift + width - 1 - x]
    return bands, _summed_squares(detail)


@kernel
def _search(
    sums: NDArray[np.int32],
    runs: Cells,
    energies: Cells,
    aspects: NDArray[np.float64],
    sizes: NDArray[np.float64],
    turns: int,
    best: Cells,
) -> None:
    aspect = (sums.shape[1] - 1) / (sums.shape[0] - 1)
    # In order of aspect, most candidates can reuse the rendering made for the one before.
    order = np.argsort(aspects)
    columns = rows = side = energies.shape[1] - 1
    bands, query_energies = _prepare_query(_detail(_render(sums, columns, rows)), side)
    for index in order:  # Frame on frame, which also finds a stretched copy.
        _slide(runs[index], energies[index], bands, query_energies, turns, best[index])
    for size in sizes:
        for index in order:
            stretch = math.sqrt(aspect / aspects[index])
            wanted = round(size * stretch), round(size / stretch)
            if min(wanted) < _MIN_CELLS or max(wanted) > _MAX_CELLS:
                continue
            if wanted != (columns, rows):
                columns, rows = wanted
                bands, query_energies = _prepare_query(_detail(_render(sums, columns, rows)), side)
            _slide(runs[index], energies[index], bands, query_energies, turns, best[index])


@kernel
def _window(table: Cells, left: int, top: int, width: int, height: int) -> float:
    right, bottom = left + width, top + height
    return float(table[bottom, right] - table[bottom, left] - table[top, right] + table[top, left]) + 1


@njit(cache=True, fastmath=True, error_model="numpy")  # A sum vectorizes only if it may be reordered.
def _slide(run: Cells, energies: Cells, bands: Cells, query_energies: Cells, turns: int, best: Cells) -> None:
    """Try every shift that leaves the shorter of each pair of sides inside the longer."""
    rows, columns = query_energies.shape[0] - 1, query_energies.shape[1] - 1
    side = len(energies) - 1
    width, height = min(columns, side), min(rows, side)
    length = np.uint64(((height - 1) * side + width + _PADDING - 1) // _PADDING * _PADDING)
    weight = (width * height / side**2) ** _SIZE_POWER
    for query_x in range(columns - width + 1):
        for query_y in range(rows - height + 1):
            query_energy = _window(query_energies, query_x, query_y, width, height)
            query_start = np.uint64(query_y * side)  # Unsigned indexes let the inner loop vectorize.
            for top in range(side - height + 1):
                for left in range(side - width + 1):
                    start = np.uint64(top * side + left)
                    plain = mirrored = np.float32(0)
                    for k in range(length):
                        cell = run[start + np.uint64(k)]
                        plain += cell * bands[query_x, 0, query_start + np.uint64(k)]
                        mirrored += cell * bands[query_x, 1, query_start + np.uint64(k)]
                    energy = query_energy * _window(energies, left, top, width, height)
                    fit = max(plain, mirrored) / np.sqrt(energy)
                    if fit * weight > best[0]:
                        shift = columns - width - query_x if mirrored > plain else query_x
                        best[0], best[1], best[2], best[3] = fit * weight, fit, turns, mirrored > plain
                        best[4], best[5], best[6], best[7] = left - shift, top - query_y, columns, rows
