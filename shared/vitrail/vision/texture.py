"""Histograms of the microclusters' surroundings, at several grid steps."""

import numpy as np
from numpy import int16, uint8, uint64
from numpy.typing import NDArray

from vitrail.vision.jit import kernel

Plane = NDArray[np.int16]
Counts = NDArray[np.float32]


@kernel
def halve(plane: Plane) -> Plane:
    rows, columns = plane.shape[0] // 2, plane.shape[1] // 2
    half = np.empty((rows, columns), int16)
    for row in range(rows):
        upper, lower, out = plane[2 * row], plane[2 * row + 1], half[row]
        for at in range(columns):
            out[at] = (upper[2 * at] + upper[2 * at + 1] + lower[2 * at] + lower[2 * at + 1] + 2) >> 2
    return half


@kernel
def surroundings(plane: Plane) -> tuple[NDArray[np.uint8], NDArray[np.uint8], NDArray[np.uint8]]:
    """For each inner cell: which of its 8 neighbors are lighter, its edge direction and its contrast."""
    rows, columns = max(plane.shape[0] - 2, 0), max(plane.shape[1] - 2, 0)
    patterns = np.empty((rows, columns), uint8)
    directions = np.empty((rows, columns), uint8)
    contrasts = np.empty((rows, columns), uint8)
    for row in range(rows):
        above, level, below = plane[row], plane[row + 1], plane[row + 2]
        pattern, direction, contrast = patterns[row], directions[row], contrasts[row]
        for at in range(columns):
            nw, n, ne = above[at], above[at + 1], above[at + 2]
            w, center, e = level[at], int16(level[at + 1] + 1), level[at + 2]
            sw, s, se = below[at], below[at + 1], below[at + 2]
            pattern[at] = (
                (nw > center) | (n > center) << 1 | (ne > center) << 2 | (e > center) << 3
                | (se > center) << 4 | (s > center) << 5 | (sw > center) << 6 | (w > center) << 7
            )  # fmt: skip
            across, down = int16(ne + 2 * e + se - nw - 2 * w - sw), int16(sw + 2 * s + se - nw - 2 * n - ne)
            x, y = int16(abs(across)), int16(abs(down))
            steep = (5 * y > x) + (3 * y > 2 * x) + (2 * y > 3 * x) + (y > 5 * x)
            direction[at] = steep if (across ^ down) >= 0 else (8 - steep) & 7
            strength = int16(x + y)
            contrast[at] = (
                (strength > 12) + (strength > 30) + (strength > 70) + (strength > 150) + (strength > 320)
            )
    return patterns, directions, contrasts


@kernel
def count_surroundings(
    patterns: NDArray[np.uint8],
    directions: NDArray[np.uint8],
    contrasts: NDArray[np.uint8],
    kinds: NDArray[np.uint8],
) -> tuple[Counts, Counts, Counts, Counts]:
    rows, columns = patterns.shape
    raw = np.zeros((256, 6), np.int32)
    placed = np.zeros((4, 4, 6, 8), np.int32)
    paired = np.zeros((2, 8, 8), np.int32)
    for row in range(rows):
        for part in range(4):
            here = placed[4 * row // rows, part]
            for at in range(uint64(part * columns // 4), uint64((part + 1) * columns // 4)):
                raw[patterns[row, at], contrasts[row, at]] += 1
                here[contrasts[row, at], directions[row, at]] += 1
    for row in range(0, rows - 2, 2):
        for at in range(columns - 2):
            paired[0, directions[row, at], directions[row, at + 2]] += contrasts[row, at]
            paired[1, directions[row, at], directions[row + 2, at]] += contrasts[row, at]
    pattern = np.zeros((10, 6), np.float32)
    for code in range(256):
        for contrast in range(6):
            pattern[kinds[code], contrast] += raw[code, contrast]
    edge = np.zeros((6, 8), np.float32)
    layout = np.zeros((4, 4, 5), np.float32)
    for band in range(4):
        for part in range(4):
            for contrast in range(6):
                for direction in range(8):
                    count = placed[band, part, contrast, direction]
                    edge[contrast, direction] += count
                    if contrast < 2:
                        layout[band, part, 4] += count
                    else:
                        layout[band, part, direction // 2] += count / 2
                        layout[band, part, (direction + 1) // 2 % 4] += count / 2
    return pattern, edge, layout, paired.astype(np.float32)


def _kind(code: int) -> int:
    changes = (code ^ (code >> 1 | (code & 1) << 7)).bit_count()
    return code.bit_count() if changes <= 2 else 9


_KINDS = np.array([_kind(code) for code in range(256)], uint8)


def texture_blocks(gray: Plane) -> dict[str, Counts]:
    blocks = {}
    for step in (1, 2, 4):
        counts = count_surroundings(*surroundings(gray), _KINDS)
        for name, histogram in zip(("patterns", "edges", "edge_layout", "edge_pairs"), counts, strict=True):
            blocks[f"{name}_{step}"] = histogram
        gray = halve(gray)
    return blocks
