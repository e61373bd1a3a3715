"""The paper's integral classification: three rankings, their sum, and classes of neighbors in that order."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vitrail.classes.models import Cut, Places, RankClass, Sort
from vitrail.vision.tree.coefficients import Coefficients

RANKED_BY: tuple[Sort, ...] = ("IA", "K123_MC", "K123_PX")

COUNTS = np.dtype([("MC", "i4"), ("IA", "i4"), ("PX", "i4"), ("M", "f8"), ("D", "f8")])
"""All that the classification needs to know of an image."""

STANDING = np.dtype([("integral", "<i4"), *((name, "<i4") for name in RANKED_BY), ("group", "u1")])
"""An image's places, and its class as an index into `Integral.classes`."""

_SPLIT_ROUNDS = 50


@dataclass(frozen=True, eq=False)
class Integral:
    """`counts` and `standings` have one entry an image, in the order that the images were given in."""

    counts: NDArray[np.void]
    standings: NDArray[np.void]
    classes: list[RankClass]

    def order(self, sort: Sort = "place") -> NDArray[np.intp]:
        """The images' indexes from the lowest value up. Equal values stay in the integral order."""
        if sort == "place":
            return self._by_place
        return self._by_place[np.argsort(_column(self.counts, sort)[self._by_place], kind="stable")]

    @cached_property
    def _by_place(self) -> NDArray[np.intp]:
        return np.argsort(self.standings["integral"], kind="stable")


def integral_classification(coefficients: Iterable[Coefficients], cut: Cut | None = None) -> Integral:
    """Rank images by IA, K123(MC) and K123(PX), highest first, and order them by the sum of the three places.

    Equal values share the better place, and equal sums go to the best single place: that reproduces the
    paper's table. The paper does not say where classes end or how M and D split one. We cut the order into
    equal parts, and split by 2-means on the logarithms of M and D.
    """
    counts = np.array([(each.MC, each.IA, each.PX, each.M, each.D) for each in coefficients], COUNTS)
    return classify_counts(counts, cut or Cut())


def classify_counts(counts: NDArray[np.void], cut: Cut) -> Integral:
    standings = np.zeros(len(counts), STANDING)
    for name in RANKED_BY:
        standings[name] = _places(-_column(counts, name))
    standings["integral"] = _places(_sum_then_best(np.array([standings[name] for name in RANKED_BY])))

    classes: list[RankClass] = []
    for label, members in _groups(counts, standings["integral"], cut.classes, cut.split):
        standings["group"][members] = len(classes)
        places = standings["integral"][members]
        medians = {name: float(np.median(counts[name][members])) for name in ("IA", "M", "D")}
        classes.append(
            RankClass(label=label, images=len(members), first=places.min(), last=places.max(), **medians)
        )
    return Integral(counts, standings, classes)


def places_of(standing: np.void) -> Places:
    return Places(**{name: int(standing[name]) for name in Places.model_fields})


def _column(counts: NDArray[np.void], name: Sort) -> NDArray[np.float64]:
    if not name.startswith("K123_"):
        return counts[name].astype(np.float64)
    divisor = counts[name.removeprefix("K123_")]
    return np.where(divisor > 0, counts["IA"] / np.maximum(divisor, 1), 0)


def _sum_then_best(places: NDArray[np.int32]) -> NDArray[np.int64]:
    """One number an image, which sorts by the sum of its three places and then by the best of them."""
    return np.asarray(places.sum(axis=0, dtype=np.int64) * (places.shape[1] + 1) + places.min(axis=0))


def _places(values: NDArray[np.float64] | NDArray[np.int64]) -> NDArray[np.intp]:
    """From the lowest value up. Equal values share the better place."""
    return np.searchsorted(np.sort(values), values) + 1


def _groups(
    counts: NDArray[np.void], places: NDArray[np.int32], parts: int, split: Collection[int]
) -> Iterable[tuple[str, NDArray[np.intp]]]:
    """Images that share a place share a class, so many ties leave fewer classes than were asked for."""
    shares = (places.astype(np.int64) - 1) * parts // max(len(places), 1)
    for number, share in enumerate(np.unique(shares), 1):
        members = np.flatnonzero(shares == share)
        if number in split and (coarse := _coarser_half(counts[members])).any():
            yield f"{number}a", members[~coarse]
            yield f"{number}b", members[coarse]
        else:
            yield str(number), members


def _coarser_half(counts: NDArray[np.void]) -> NDArray[np.bool_]:
    """Which images fall into the group with the larger M and D. None do when all are alike."""
    points = np.log1p(np.column_stack([counts["M"], counts["D"]]))
    points -= points.mean(axis=0)
    widest = np.linalg.eigh(points.T @ points)[1][:, -1]
    side: NDArray[np.bool_] = points @ widest > 0
    if side.all() or not side.any():
        return np.zeros(len(counts), bool)
    for _ in range(_SPLIT_ROUNDS):
        one, other = points[side].mean(axis=0), points[~side].mean(axis=0)
        before, side = side, (points - (one + other) / 2) @ (one - other) > 0
        if np.array_equal(before, side):
            break
    return side if one.sum() > other.sum() else ~side
