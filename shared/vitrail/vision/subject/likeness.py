"""How well subject keys match a query of an image, words, or both."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.key import Key

# Words score images within a far narrower range than an image does. This gives them the larger say.
_WEIGHT_OF_WORDS = 6
# Examples may share a look and not a subject.
_STRUCTURE_IN_CLASSES = 0.15


def unit(vectors: NDArray[Any]) -> Key:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))


def default_center() -> Key:
    """The mean key of some photos under the default model. `fitting/subject_center.py` writes it."""
    with (files(__package__) / "center.npy").open("rb") as file:
        return np.asarray(np.load(file), np.float32)


def joined(subject: Key, center: Key, structure: Key) -> Key:
    """One vector whose inner products mix the two keys' scores for a classifier."""
    parts = (
        (1 - _STRUCTURE_IN_CLASSES) ** 0.5 * unit(subject - center),
        _STRUCTURE_IN_CLASSES**0.5 * structure,
    )
    return np.concatenate(parts)


@dataclass(frozen=True)
class SubjectQuery:
    images: Key | None
    """A row for each."""
    words: Key | None
    center: Key
    """What all images' keys share. It says nothing of any, so images are compared without it."""

    @property
    def probe(self) -> Key:
        """A vector whose inner products rank keys nearly as `scores` does, for searching the index."""
        if self.images is None:
            assert self.words is not None
            return self.words
        spread = float(np.sqrt(1 - self.center @ self.center))
        return unit(self._image / spread + (0 if self.words is None else _WEIGHT_OF_WORDS * self.words))

    def scores(self, keys: Key) -> Key:
        if self.images is None:
            return keys @ self.probe
        alike = unit(keys - self.center) @ self._image
        return alike if self.words is None else (alike + _WEIGHT_OF_WORDS * (keys @ self.words)) / 2

    @property
    def _image(self) -> Key:
        assert self.images is not None
        return unit(unit(self.images - self.center).mean(axis=0))
