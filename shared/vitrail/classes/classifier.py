"""Learning classes from a few examples: kernel ridge regression on the search key.

The fit and its cross-validation both have closed forms. The cross-validation also calibrates the confidences.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vitrail.classes.models import MAX_CLASSES
from vitrail.errors import InputError, TooLargeError

MAX_EXAMPLES = 1_000
"""Memory grows with the square of this. Beyond it, the largest classes lose their last examples."""
FOLDS = 5

# Both were chosen on Caltech-101. Accuracy changes little over a wide range around them.
_FALLOFF = 1.0
_RIDGE = 0.3

_SHARPNESSES = np.geomspace(1, 64, 25)
_KEYS_AT_ONCE = 500
_MAX_CONFIDENCE = 0.99  # Only an example is certain.

Matrix = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class Classifier:
    """`labels`, `tested` and `right` have one entry a class. The last two count cross-validated examples."""

    labels: NDArray[np.generic]
    examples: NDArray[np.float32]
    weights: NDArray[np.float32]
    tested: NDArray[np.intp]
    right: NDArray[np.intp]

    @classmethod
    def fit(cls, keys: ArrayLike, labels: Sequence[str] | Sequence[int]) -> Self:
        """Learn from one search key and one label an example. Every class counts the same, however small."""
        names, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(names) < 2:
            raise InputError("too_few_classes", "Telling classes apart takes examples of at least two.")
        if len(names) > MAX_CLASSES:
            raise TooLargeError("too_many_classes", f"There can be at most {MAX_CLASSES} classes.")
        ranks = _rank_in_class(classes)
        kept = ranks < quota(sizes.tolist())
        examples, classes = np.asarray(keys, np.float32)[kept], classes[kept]
        sizes = np.bincount(classes)

        system = _kernel(examples, examples).astype(np.float64)
        system[np.diag_indices_from(system)] += _RIDGE * sizes[classes] / sizes.mean()
        inverse = np.linalg.inv(system)
        targets = np.eye(len(names))[classes] - 1 / len(names)
        weights = inverse @ targets

        # A class's only example cannot be left out.
        testable = sizes[classes] > 1
        folds = np.where(testable, (ranks[kept] + classes) % FOLDS, -1)
        scores, truth = _held_out_scores(inverse, weights, targets, folds)[testable], classes[testable]
        return cls(
            labels=names,
            examples=examples,
            weights=(weights * _sharpness(scores, truth)).astype(np.float32),
            tested=np.bincount(truth, minlength=len(names)),
            right=np.bincount(truth[scores.argmax(axis=1) == truth], minlength=len(names)),
        )

    @property
    def accuracy(self) -> float | None:
        """By cross-validation. None while no class has a second example."""
        return float(self.right.sum() / self.tested.sum()) if self.tested.any() else None

    def predict(self, keys: ArrayLike) -> tuple[NDArray[np.generic], NDArray[np.float32]]:
        """Each key's label, and the chance that it is right if the image is of one of the classes."""
        rows = np.asarray(keys, np.float32).reshape(-1, self.examples.shape[1])
        chances = np.concatenate(
            [
                np.exp(_log_softmax(_kernel(some, self.examples) @ self.weights))
                for some in np.array_split(rows, len(rows) // _KEYS_AT_ONCE + 1)
            ]
        )
        return self.labels[chances.argmax(axis=1)], chances.max(axis=1).clip(max=_MAX_CONFIDENCE)

    def to_bytes(self) -> bytes:
        """Plain arrays in numpy's format. Reading them runs no code."""
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return cls(**arrays)


def quota(sizes: Sequence[int]) -> int:
    """The most examples to take from one class, so that classes of these sizes total at most MAX_EXAMPLES."""
    room = MAX_EXAMPLES
    for done, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - done)):
            return share
        room -= size
    return MAX_EXAMPLES


def _rank_in_class(classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """How many examples of the same class come before each."""
    order = np.argsort(classes, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return ranks


def _kernel(some: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.exp(np.float32(_FALLOFF) * (some @ others.T - 1))


def _held_out_scores(inverse: Matrix, weights: Matrix, targets: Matrix, folds: NDArray[np.intp]) -> Matrix:
    """Each example's scores under a fit without its fold. Block inversion avoids fitting again."""
    scores = targets.copy()
    for fold in range(FOLDS):
        held = np.flatnonzero(folds == fold)
        scores[held] -= np.linalg.solve(inverse[np.ix_(held, held)], weights[held])
    return scores


def _sharpness(scores: Matrix, truth: NDArray[np.intp]) -> float:
    """The factor on scores (an inverse temperature) that best fits the held-out examples.

    As in Platt scaling, the labels are smoothed by one example's weight, so that a few cannot give certainty.
    """
    if not len(truth):
        return float(np.median(_SHARPNESSES))
    doubt = 1 / (len(truth) + 2)

    def loss(sharpness: float) -> float:
        logs = _log_softmax(scores * sharpness)
        return -float(
            (1 - doubt) * logs[np.arange(len(truth)), truth].sum() + doubt * logs.mean(axis=1).sum()
        )

    return float(min(_SHARPNESSES, key=loss))


def _log_softmax(scores: Matrix) -> Matrix:
    shifted = scores - scores.max(axis=1, keepdims=True)
    logs: Matrix = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs
