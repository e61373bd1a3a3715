"""The search key: a structure part and a color part, side by side in one unit vector.

The inner product of two keys is (1 - DEFAULT_COLOR) × structure cosine + DEFAULT_COLOR × color cosine.
"""

import numpy as np
from numpy.typing import NDArray

KEY_VERSION = 1
KEY_DIMENSIONS = 128
STRUCTURE_DIMENSIONS = 96
DEFAULT_COLOR = 0.4

Key = NDArray[np.float32]


def steer(key: Key, color: float) -> Key:
    """The query whose inner product with a stored key weighs color by `color` and structure by the rest.

    0 is structure alone and 1 is color alone. Stored keys stay as they are, so one index serves every weight.
    """
    query = np.array(key, np.float32)
    query[:STRUCTURE_DIMENSIONS] *= (1 - color) / (1 - DEFAULT_COLOR)
    query[STRUCTURE_DIMENSIONS:] *= color / DEFAULT_COLOR
    return query


def part_scores(one: Key, other: Key) -> tuple[float, float]:
    """The structure cosine and the color cosine of two keys, each from -1 to 1."""
    return float(steer(one, 0) @ other), float(steer(one, 1) @ other)
