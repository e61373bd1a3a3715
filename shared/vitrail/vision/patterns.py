"""Local binary patterns: the finest grain of the microclusters, whatever its direction."""

import numpy as np
from numpy import int16, uint8, uint16, uint64
from numpy.typing import NDArray

from vitrail.vision.jit import kernel
from vitrail.vision.pooling import Floats

_CONTRASTS = 6
_SCATTERED = 9


def _kind(ring: int) -> int:
    """How many of the 8 neighbors are lighter, if those form one arc (Ojala et al., 2002)."""
    changes = (ring ^ (ring >> 1 | (ring & 1) << 7)).bit_count()
    return ring.bit_count() if changes <= 2 else _SCATTERED


_KINDS = np.array([_kind(ring) for ring in range(256)], uint8)


@kernel
def count_patterns(framed: NDArray[np.int16]) -> Floats:
    """The square root of a histogram of pattern kind × contrast, over the cells inside the frame."""
    rows, pitch = framed.shape
    cells = framed.reshape(framed.size)
    nw, n, ne = cells, cells[1:], cells[2:]
    w, center, e = cells[pitch:], cells[pitch + 1 :], cells[pitch + 2 :]
    sw, s, se = cells[2 * pitch :], cells[2 * pitch + 1 :], cells[2 * pitch + 2 :]
    codes = np.empty(len(se), uint16)
    for at in range(len(codes)):
        level = int16(center[at] + 1)  # One gray level is noise.
        ring = (nw[at] > level) | (n[at] > level) << 1 | (ne[at] > level) << 2 | (e[at] > level) << 3
        ring |= (se[at] > level) << 4 | (s[at] > level) << 5 | (sw[at] > level) << 6 | (w[at] > level) << 7
        spread = int16(max(n[at], e[at], s[at], w[at], level) - min(n[at], e[at], s[at], w[at], level))
        codes[at] = ((spread > 3) + (spread > 8) + (spread > 18) + (spread > 38) + (spread > 80)) << 8 | ring
    counts = np.zeros(_CONTRASTS << 8, np.int32)
    for row in range(rows - 2):
        for at in range(uint64(row * pitch), uint64((row + 1) * pitch - 2)):
            counts[codes[at]] += 1
    shares = np.zeros(_CONTRASTS * (_SCATTERED + 1), np.float32)
    for code in range(len(counts)):
        shares[_KINDS[code & 255] * _CONTRASTS + (code >> 8)] += counts[code]
    for at in range(len(shares)):
        shares[at] = np.sqrt(shares[at] / ((rows - 2) * (pitch - 2)))
    return shares
