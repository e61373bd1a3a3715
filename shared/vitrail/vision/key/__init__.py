"""The search key, and the paper's key of coefficients.

`features` reads a tree through `patches`, `channels`, `patterns` and `pooling`. `projection` maps the result
to a key. What is exported here compares and reweighs keys, and needs only numpy.
"""

from vitrail.vision.key.vector import (
    DEFAULT_COLOR,
    KEY_DIMENSIONS,
    KEY_VERSION,
    STRUCTURE_DIMENSIONS,
    Key,
    part_scores,
    steer,
)

__all__ = [
    "DEFAULT_COLOR",
    "KEY_DIMENSIONS",
    "KEY_VERSION",
    "STRUCTURE_DIMENSIONS",
    "Key",
    "part_scores",
    "steer",
]
