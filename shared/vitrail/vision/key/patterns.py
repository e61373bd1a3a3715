"""Local binary patterns: the finest grain of the microclusters, whatever its direction."""

import numpy as np
from numpy import int16, uint16, uint64
from numpy.typing import NDArray

from vitrail.vision.jit import kernel
from vitrail.vision.key.pooling import Floats

_CONTRAST_LIMITS = np.array([3, 8, 18, 38, 80], int16)
_CONTRASTS = len(_CONTRAST_LIMITS) + 1
_SCATTERED = 9
_CODES = (_SCATTERED + 1) * _CONTRASTS
_FRAME = _CODES  # The code of cells that do not count.
_ROOM = 64


@kernel
def count_patterns(planes: tuple[NDArray[np.int16], ...]) -> Floats:
    """For each framed plane, the square root of a histogram of pattern kind × contrast inside the frame."""
    shares = np.empty((len(planes), _CODES), np.float32)
    for number, framed in enumerate(planes):
        codes = _codes(framed)
        # Counting is the slow part, so two cells are counted at once.
        half = len(codes) // 2
        first, second = codes[:half], codes[half:]
        for at in range(half):
            first[at] = first[at] * _ROOM + second[at]
        twos = np.zeros(_ROOM * _ROOM, np.int32)
        for at in range(half):
            twos[first[at]] += 1
        counts = np.zeros(_ROOM, np.int32)
        for code in range(_ROOM):
            total = np.int32(0)
            for other in range(_ROOM):
                total = np.int32(total + twos[code * _ROOM + other])
                counts[other] += twos[code * _ROOM + other]
            counts[code] += total
        for code in range(_CODES):
            shares[number, code] = np.sqrt(counts[code] / ((framed.shape[0] - 2) * (framed.shape[1] - 2)))
    return shares.reshape(-1)


@kernel
def _codes(framed: NDArray[np.int16]) -> NDArray[np.uint16]:
    """The kind is how many of the 8 neighbors are lighter, if those form one arc (Ojala et al., 2002)."""

    def lighter(value: int16, than: int16) -> int16:
        return int16(int16(than - value) >> 15)  # -1 or 0

    rows, pitch = framed.shape
    cells = framed.reshape(framed.size)
    nw, n, ne = cells, cells[1:], cells[2:]
    w, center, e = cells[pitch:], cells[pitch + 1 :], cells[pitch + 2 :]
    sw, s, se = cells[2 * pitch :], cells[2 * pitch + 1 :], cells[2 * pitch + 2 :]
    codes = np.empty(len(se) + 3, uint16)
    for at in range(len(se)):
        # Cast to 16 bits. numba would widen to 64, and a SIMD register would hold a quarter as many.
        level = int16(center[at] + 1)  # One gray level is noise.
        a, b, c, d = (
            lighter(nw[at], level),
            lighter(n[at], level),
            lighter(ne[at], level),
            lighter(e[at], level),
        )
        f, g, h, i = (
            lighter(se[at], level),
            lighter(s[at], level),
            lighter(sw[at], level),
            lighter(w[at], level),
        )
        count = int16(-(a + b + c + d + f + g + h + i))
        arcs = int16(-((a & ~b) + (b & ~c) + (c & ~d) + (d & ~f) + (f & ~g) + (g & ~h) + (h & ~i) + (i & ~a)))
        spread = int16(max(n[at], e[at], s[at], w[at], level) - min(n[at], e[at], s[at], w[at], level))
        contrast = int16(0)
        for limit in range(_CONTRASTS - 1):
            contrast = int16(contrast - lighter(spread, _CONTRAST_LIMITS[limit]))
        codes[at] = int16(count if arcs <= 1 else _SCATTERED) * _CONTRASTS + contrast
    for row in range(1, rows - 1):
        codes[uint64(row * pitch - 2)] = codes[uint64(row * pitch - 1)] = _FRAME
    codes[-1] = _FRAME  # Cells are counted in pairs, and this pads an odd count.
    return codes
