"""The lowest and highest values that deep samples really hold, as against a hot or dead pixel."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_NEIGHBORS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_ROWS_AT_ONCE = 256


def signal_range(samples: NDArray[Any]) -> tuple[float, float] | None:
    """Any two touching pixels are signal, however sparse. None if there is no finite sample.

    One pixel alone is signal too if it is not far beyond those, as the peak of a small spot is.
    """
    low = paired_low = np.inf
    high = paired_high = -np.inf
    for top in range(0, len(samples), _ROWS_AT_ONCE):
        strip = np.atleast_3d(samples[top : top + _ROWS_AT_ONCE + 1])[..., :3].astype(np.float32)
        finite = np.isfinite(strip)
        highs, lows = (
            np.where(finite, strip, -np.inf).max(axis=2),
            np.where(finite, strip, np.inf).min(axis=2),
        )
        low, high = min(low, float(lows.min())), max(high, float(highs.max()))
        paired_high = max(paired_high, float(np.minimum(highs, cv2.dilate(highs, _NEIGHBORS)).max()))
        paired_low = min(paired_low, float(np.maximum(lows, cv2.erode(lows, _NEIGHBORS)).min()))
    if low > high:
        return None
    if paired_low >= paired_high:
        return low, high
    reach = (paired_high - paired_low) / 2
    return (
        low if low >= paired_low - reach else paired_low,
        high if high <= paired_high + reach else paired_high,
    )
