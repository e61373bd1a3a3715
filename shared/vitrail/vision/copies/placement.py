"""Sliding a query over signatures, to see cheaply which stored images it may be part of, or contain.

Cells are first reduced to two bits, so that a few instructions compare a whole picture. At each size, only
the shift that does best in bits is correlated exactly.
"""

import math
from typing import TypeAlias

import cv2
import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from vitrail.vision.decode import Pixels
from vitrail.vision.jit import count_bits, kernel, summing_kernel

Cells: TypeAlias = NDArray[np.float32]
Words: TypeAlias = NDArray[np.uint64]

# The query's size in a signature's cells (the geometric mean of its sides): from a fifth of the stored
# image's area to three times it.
_SIZES = (9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25.3, 26.6, 28, 29.5, 31, 33, 35)
_TURNED_SIZES = (14, 16, 18, 19, 20, 22, 24)
_MIN_CELLS, _MAX_CELLS = 6, 48
_SIZE_POWER = 0.3  # A small window correlates well by chance more often, so it scores less.
_CLEAR = 0.5  # Of the mean detail. Weaker cells do not vote.
_SIDE, _WORDS = 20, 7  # A word holds three of a signature's rows.


def place(gray: Pixels, cells: Pixels, aspects: NDArray[np.float64]) -> NDArray[np.float32]:
    """Find the query's best place on each of N signatures, given their images' width/height ratios.

    Each row of the result holds a score, the correlation, the number of quarter turns (counterclockwise)
    and then of mirrorings applied to the query, and its left, top, width and height in cells.
    """
    sums = np.asarray(cv2.integral(gray), np.int32)
    details, words = _prepare_stored(cells)
    best = np.zeros((len(cells), 8), np.float32)
    for turns in range(4):
        sizes = np.array((0, *(_TURNED_SIZES if turns else _SIZES)), np.float64)
        _search(sums, details, words, aspects, sizes, turns, best)
    return best


def correlate_frames(cells: Pixels, chosen: NDArray[np.intp]) -> Cells:
    """How well each of the chosen signatures fits each of all, frame on frame."""
    details = _prepare_stored(cells)[0].reshape(len(cells), -1)
    details /= np.linalg.norm(details, axis=1, keepdims=True) + 1
    return np.asarray(details[chosen] @ details.T)


@kernel
def _render(sums: NDArray[np.int32], columns: int, rows: int) -> Cells:
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    lefts, rights = np.empty(columns, np.uint32), np.empty(columns, np.uint32)
    for column in range(columns):
        lefts[column] = min((column * width + columns // 2) // columns, width - 1)
        rights[column] = max(((column + 1) * width + columns // 2) // columns, lefts[column] + 1)
    cells = np.empty((rows, columns), np.float32)
    for row in range(rows):
        top = min((row * height + rows // 2) // rows, height - 1)
        bottom = max(((row + 1) * height + rows // 2) // rows, top + 1)
        above, below = sums[top], sums[bottom]
        for column in range(columns):
            left, right = lefts[column], rights[column]
            total = below[right] - below[left] - above[right] + above[left]
            cells[row, column] = np.float32(total) / (np.float32(bottom - top) * np.float32(right - left))
    return cells


@kernel
def _detail(cells: Cells, turns: int) -> Cells:
    """Each cell against its neighbors, compressed, so that tone and a few strong edges count for little."""
    rows, columns = cells.shape
    across = np.empty_like(cells)
    for y in range(rows):
        for x in range(columns):
            across[y, x] = cells[y, uint64(max(x - 1, 0))] + cells[y, uint64(min(x + 1, columns - 1))]
            across[y, x] += cells[y, x]
    detail = np.empty_like(cells)
    for y in range(rows):
        above, below = uint64(max(y - 1, 0)), uint64(min(y + 1, rows - 1))
        for x in range(columns):
            around = across[above, x] + across[y, x] + across[below, x]
            step = np.float32(1.125) * cells[y, x] - np.float32(0.125) * around
            detail[y, x] = step / np.sqrt(abs(step) + np.float32(2))
    for _ in range(turns):
        detail = detail.T[::-1].copy()
    return detail


@summing_kernel
def _as_bits(detail: Cells) -> Words:
    """For each row, which cells have clear detail, and which are lighter than their neighbors."""
    rows, columns = detail.shape
    total = np.float32(0)
    for value in detail.ravel():
        total += abs(value)
    least = np.float32(_CLEAR * total / detail.size)
    bits = np.empty((2, rows), uint64)
    for y in range(rows):
        clear = lighter = uint64(0)
        for x in range(columns):
            clear |= uint64(abs(detail[y, x]) > least) << uint64(x)
            lighter |= uint64(detail[y, x] > 0) << uint64(x)
        bits[0, y], bits[1, y] = clear, lighter
    return bits


@kernel
def _shifted(bits: Words, lefts: range, tops: range, words: Words, first: int) -> None:
    """Write a picture as it lies on a signature at each shift, a column of `words` each."""
    rows, margin = bits.shape[1], _SIDE + 2
    packed = np.zeros(rows + 2 * margin, uint64)  # Each row, with the two below it.
    for plane in range(2):
        at = first
        for left in lefts:
            word = uint64(0)
            for y in range(rows - 1, -3, -1):
                row = bits[plane, y] << uint64(max(left, 0)) >> uint64(max(-left, 0)) if y >= 0 else uint64(0)
                word = (word << uint64(_SIDE) | row & uint64(2**_SIDE - 1)) & uint64(2 ** (3 * _SIDE) - 1)
                packed[margin + y] = word
            for top in tops:
                for nth in range(_WORDS):
                    words[plane * _WORDS + nth, uint64(at)] = packed[uint64(margin + 3 * nth - top)]
                at += 1


@kernel
def _prepare_stored(cells: Pixels) -> tuple[Cells, Words]:
    details = np.empty(cells.shape, np.float32)
    words = np.empty((2 * _WORDS, len(cells)), uint64)
    for index in range(len(cells)):
        details[index] = _detail(cells[index].astype(np.float32), 0)
        _shifted(_as_bits(details[index]), range(1), range(1), words, index)
    return details, words


@kernel
def _search(
    sums: NDArray[np.int32],
    details: Cells,
    words: Words,
    aspects: NDArray[np.float64],
    sizes: NDArray[np.float64],
    turns: int,
    best: Cells,
) -> None:
    """Try every shift that leaves the shorter of each pair of sides inside the longer.

    A size of 0 lays frame on frame, which also finds a stretched copy.
    """
    aspect = ((sums.shape[1] - 1) / (sums.shape[0] - 1)) ** (-1 if turns % 2 else 1)
    # In order of aspect, most candidates can reuse the rendering made for the one before.
    order = np.argsort(aspects)
    columns = rows = 0
    for size in sizes:
        for index in order:
            stretch = math.sqrt(aspect / aspects[index])
            wanted = (round(size * stretch), round(size / stretch)) if size else (_SIDE, _SIDE)
            if min(wanted) < _MIN_CELLS or max(wanted) > _MAX_CELLS:
                continue
            if wanted != (columns, rows):
                columns, rows = wanted
                cells = _render(sums, rows, columns) if turns % 2 else _render(sums, columns, rows)
                plain = _detail(cells, turns)
                flipped = plain[:, ::-1].copy()
                lefts = range(min(_SIDE - columns, 0), max(_SIDE - columns, 0) + 1)
                tops = range(min(_SIDE - rows, 0), max(_SIDE - rows, 0) + 1)
                count = len(lefts) * len(tops)
                shifts = np.empty((2 * _WORDS, 2 * count), uint64)
                _shifted(_as_bits(plain), lefts, tops, shifts, 0)
                _shifted(_as_bits(flipped), lefts, tops, shifts, count)
                weight = (min(columns, _SIDE) * min(rows, _SIDE) / _SIDE**2) ** _SIZE_POWER
            mirrored, shift = divmod(_best_shift(words, index, shifts), count)
            left, top = lefts.start + shift // len(tops), tops.start + shift % len(tops)
            fit = _correlation(details[index], flipped if mirrored else plain, left, top)
            if fit * weight > best[index, 0]:
                best[index, 0], best[index, 1], best[index, 2] = fit * weight, fit, turns
                best[index, 3], best[index, 4], best[index, 5] = mirrored, left, top
                best[index, 6], best[index, 7] = columns, rows


@kernel
def _best_shift(words: Words, index: int, shifts: Words) -> int:
    # Votes and a shift's number share one integer, so that a plain maximum finds both.
    most = -(1 << 40)
    for shift in range(shifts.shape[1]):
        both = against = uint64(0)
        for nth in range(_WORDS):
            clear = words[nth, uint64(index)] & shifts[nth, shift]
            both += count_bits(clear)
            against += count_bits(clear & (words[_WORDS + nth, uint64(index)] ^ shifts[_WORDS + nth, shift]))
        most = max(most, int(np.int64(both) - 2 * np.int64(against)) << 16 | 0xFFFF - shift)
    return 0xFFFF - (most & 0xFFFF)


@summing_kernel
def _correlation(stored: Cells, query: Cells, left: int, top: int) -> float:
    product, stored_energy, query_energy = np.float32(0), np.float32(1), np.float32(1)
    start, query_start = uint64(max(left, 0)), uint64(max(-left, 0))
    for y in range(min(len(query), _SIDE)):
        row, query_row = uint64(y + max(top, 0)), uint64(y + max(-top, 0))
        for x in range(min(query.shape[1], _SIDE)):
            a, b = stored[row, start + uint64(x)], query[query_row, query_start + uint64(x)]
            product, stored_energy, query_energy = (
                product + a * b,
                stored_energy + a * a,
                query_energy + b * b,
            )
    return float(product / np.sqrt(stored_energy * query_energy))
