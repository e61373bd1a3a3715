"""How much of an image's detail is as fine as its pixels. Enlarging adds pixels, but none of that.

The measure is the logarithm of a ratio in 8×8 blocks of gray: the three highest bands of the cosine transform
against the two lowest. Crisp photographs have about -0.7, and their enlargements to twice the width -3.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from vitrail.vision.decode.resizing import Pixels
from vitrail.vision.jit import kernel

int64: Any = np.int64  # In a kernel its results are plain integers, which mypy cannot know.

_BANDS = np.maximum.outer(np.arange(8), np.arange(8)).ravel()
_ZIGZAG = sorted(range(64), key=lambda at: (d := at // 8 + at % 8, at // 8 if d % 2 else at % 8))
_BANDS_IN_ZIGZAG = _BANDS[_ZIGZAG]
_COSINES = cv2.dct(np.eye(8, dtype=np.float32), flags=cv2.DCT_ROWS).T
_TRANSFORM = np.kron(_COSINES, _COSINES).T.copy()
_IN_BAND = np.eye(8, dtype=np.float32)[_BANDS]
_STEPS = 3 + 3 * _BANDS.astype(np.float32)  # About those of a JPEG at quality 85.
_SAMPLED_BLOCKS = 200

# A JPEG is read in a few places. Its Huffman codes find their way back into step within a short run-up.
_PLACES, _RUN_UP_BYTES, _PLACE_BYTES = 8, 150, 400
_TABLES, _BASELINE, _HUFFMAN, _SCAN = 0xDB, 0xC0, 0xC4, 0xDA
_MOST_SEGMENTS = 200


def is_worth_measuring(width: int, height: int) -> bool:
    """Cameras make larger files that are soft, and still originals."""
    return width * height <= 4_000_000


def of_pixels(rgb: Pixels) -> float | None:
    """From an image at its full size."""
    rows, columns = rgb.shape[0] // 8, rgb.shape[1] // 8
    if not rows * columns:
        return None
    places = np.unique((np.arange(_SAMPLED_BLOCKS) * 0.618034 % 1 * rows * columns).astype(int))
    grid = rgb[: 8 * rows, : 8 * columns].reshape(rows, 8, columns, 8, 3)
    blocks = grid[places // columns, :, places % columns]
    gray = cv2.cvtColor(blocks.reshape(-1, 64, 3), cv2.COLOR_RGB2GRAY).astype(np.float32)
    levels = np.rint(gray @ _TRANSFORM / _STEPS)
    # Busy blocks weigh more, as they do among the bytes of a JPEG.
    weights = np.count_nonzero(levels, axis=1)
    return _ratio(weights @ np.sqrt((levels * _STEPS) ** 2 @ _IN_BAND))


def of_jpeg(content: bytes) -> float | None:
    """From a sample of the coefficients, without decoding the file. None unless it is a baseline JPEG."""
    return _ratio(_sum_sound(_sample_bands(np.frombuffer(content, np.uint8), _BANDS_IN_ZIGZAG)))


def warm_up() -> None:
    of_jpeg(bytes(8))


def _ratio(bands: NDArray[np.floating]) -> float | None:
    _, first, second, _, _, *highest = bands.tolist()
    return math.log(sum(highest) / (first + second) + 0.003) if first + second > 0 else None


@kernel
def _sum_sound(places: NDArray[np.float64]) -> NDArray[np.float64]:
    """Leaves out the places that were read out of step, which look far finer than half of the others."""
    ratios = (places[:, 5] + places[:, 6] + places[:, 7]) / (places[:, 1] + places[:, 2] + 1)
    total = np.zeros(8)
    for place in range(len(places)):
        coarser = 0
        for other in range(len(places)):
            if places[other, 1]:
                coarser += 1 if 3 * ratios[other] + 0.03 < ratios[place] else -1
        for band in range(8 * (coarser < 0)):
            total[band] += places[place, band]
    return total


@kernel
def _read_header(
    data: NDArray[np.uint8], steps: NDArray[np.float32], codes: NDArray[np.uint8], order: NDArray[np.int64]
) -> tuple[int, int, int]:
    """Fill in the steps for gray, the Huffman tables, and the DC and AC table of each block of a unit.

    Returns where the scan starts (0 for a file that is not understood), a unit's blocks, and those of gray.
    """
    at, frame = 2, 0
    for _ in range(_MOST_SEGMENTS):
        if at + 4 > len(data) or data[at] != 0xFF:
            break
        kind, start, at = data[at + 1], at + 4, at + 2 + (int64(data[at + 2]) << 8 | int64(data[at + 3]))
        if at > len(data) or at <= start:
            break
        if kind == _TABLES:
            while start + 65 <= at and data[start] < 4:
                if data[start] == 0:
                    for place in range(64):
                        steps[place] = data[start + 1 + place]
                start += 65
        elif kind == _HUFFMAN:
            while start + 17 <= at and data[start] & 0xEE == 0:
                length = 16 + int64(data[start + 1 : start + 17].sum())
                if length > codes.shape[1] or start + 1 + length > at:
                    return 0, 0, 0
                table = (data[start] >> 3) + (data[start] & 1)
                for place in range(length):
                    codes[table, place] = data[start + 1 + place]
                start += 1 + length
        elif kind == _BASELINE and at - start >= 6 and at - start >= 6 + 3 * data[start + 5]:
            frame = start
        elif kind == _SCAN:
            components = int64(data[start])
            interleaved = frame and components in (1, 3) and components == data[frame + 5]
            if not interleaved or at - start < 2 * components + 1:
                break
            count = gray = 0
            for component in range(components):
                sampling = int64(data[frame + 7 + 3 * component])
                tables = int64(data[start + 2 + 2 * component])
                for _ in range((sampling >> 4) * (sampling & 15) if components > 1 else 1):
                    if count == len(order):
                        return 0, 0, 0
                    order[count, 0], order[count, 1] = tables >> 4 & 1, 2 + (tables & 1)
                    count += 1
                gray = gray or count
            return at * (count > 0), count, gray
    return 0, 0, 0


@kernel
def _sample_bands(data: NDArray[np.uint8], bands: NDArray[np.int64]) -> NDArray[np.float64]:
    """For each place and band, the sum over the sampled blocks of gray of its root sum of squares."""
    totals, block = np.zeros((_PLACES, 8)), np.zeros(8, np.float32)
    steps, codes, order = np.zeros(64, np.float32), np.zeros((4, 272), np.uint8), np.zeros((10, 2), np.int64)
    scan, unit, gray = _read_header(data, steps, codes, order)
    if not scan:
        return totals
    # A code of n bits is below limits[n - 1] once it is padded to 16. Its symbol is at offsets[n - 1] + code.
    limits, offsets = np.zeros((4, 16), np.int64), np.zeros((4, 16), np.int64)
    for table in range(4):
        code, symbols = 0, 16
        for n in range(16):
            offsets[table, n] = symbols - code
            code, symbols = code + codes[table, n], symbols + codes[table, n]
            limits[table, n], code = code << 15 - n, code << 1
    # Where to start the search for a code's length, by its first byte.
    shortest = np.zeros((4, 256), np.uint8)
    for table in range(4):
        n = 0
        for byte in range(256):
            while n < 15 and byte << 8 >= limits[table, n]:
                n += 1
            shortest[table, byte] = n

    span = (len(data) - scan) // _PLACES
    whole = span <= _RUN_UP_BYTES + _PLACE_BYTES
    for place in range(1 if whole else _PLACES):
        at = scan if whole else scan + place * span + (span - _RUN_UP_BYTES - _PLACE_BYTES) // 2
        first = at if whole else at + _RUN_UP_BYTES
        end = len(data) - 1 if whole else min(first + _PLACE_BYTES, len(data) - 1)
        bits, held, nth, position = uint64(0), 0, 0, 0
        block[:] = 0
        while at < end:
            while held <= 32 and at < end:
                bits, held = bits | uint64(data[at]) << uint64(56 - held), held + 8
                at += 1
                if data[at - 1] == 0xFF:
                    if data[at]:  # A restart marker, or the end. The few bits that are held are given up.
                        bits, held, nth, position = uint64(0), 0, 0, 0
                    at += 1
            table, ahead = order[nth, min(position, 1)], int64(bits >> uint64(48))
            n = int64(shortest[table, ahead >> 8])
            while n < 15 and ahead >= limits[table, n]:
                n += 1
            symbol = int64(codes[table, min(max(offsets[table, n] + (ahead >> 15 - n), 0), 271)])
            size = symbol & 15
            value = int64(bits << uint64(n + 1) >> uint64(48)) >> 16 - size
            bits, held = bits << uint64(n + 1 + size), max(held - n - 1 - size, 0)
            if position:
                position = 64 if symbol == 0 else position + (symbol >> 4)
                if size and position < 64:
                    level = steps[position] * (value if value >> size - 1 else (1 << size) - 1 - value)
                    block[bands[position]] += level * level
                elif size:  # A run past the block's end shows that all read here so far was out of step.
                    totals[place], first, nth = 0, at + _RUN_UP_BYTES // 3, nth + 1
            position += 1
            if position >= 64:
                if nth < gray and at >= first:
                    for band in range(8):
                        totals[place, band] += np.sqrt(block[band])
                block[:] = 0
                nth, position = (nth + 1) % unit, 0
    return totals
