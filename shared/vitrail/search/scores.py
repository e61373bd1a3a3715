"""The weight of color in a score. Searching and comparing both come through here, so they agree."""

from vitrail.store.index.keys import as_stored
from vitrail.vision.key import DEFAULT_COLOR, Key, steer


def weighted(key: Key, color: float | None) -> Key:
    return as_stored(steer(key, DEFAULT_COLOR if color is None else color))
