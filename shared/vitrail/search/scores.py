"""What a score means. Searching and comparing both come through here, so they agree."""

import numpy as np

from vitrail.store.index.keys import Space, as_stored
from vitrail.vision.key import DEFAULT_COLOR, Key, steer


def weighted(key: Key, color: float | None) -> Key:
    return as_stored(steer(key, DEFAULT_COLOR if color is None else color))


def distance(space: Space, query: Key, key: Key) -> float:
    """What PostgreSQL computes for these two."""
    return float(np.linalg.norm(query - key) if space.euclidean else -(query @ key))


def score(space: Space, distance: float) -> float:
    """1 for equal keys, less for others. Stored keys carry three digits, and so do scores."""
    likeness = 1 / (1 + distance) if space.euclidean else -distance
    return round(min(max(likeness, -1.0), 1.0), 3)
