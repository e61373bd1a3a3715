"""Which rows become samples, and in which split."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vitrail.datasets.models import SPLITS, DatasetRequest, LeftOut
from vitrail.duplicates.grouping import components
from vitrail.store.datasets.candidates import Candidates, Column


class Choice(NamedTuple):
    rows: Column
    """Places among the candidates: split by split, and within each in the order of the lists."""
    splits: dict[str, int]
    left_out: LeftOut


def choose(rows: Candidates, request: DatasetRequest) -> Choice:
    flagged = rows.flagged.astype(bool) & request.drop_flagged
    reasons = {
        "flagged": flagged,
        "unchecked": rows.unchecked,
        "leaked": rows.leaked,
        "unkept": rows.size == 0,
    }
    chosen, left_out = np.arange(len(flagged)), {}
    for reason, applies in reasons.items():
        rest = chosen[applies[chosen] == 0]
        chosen, left_out[reason] = rest, len(chosen) - len(rest)
    if request.drop_duplicates or request.drop_variants:
        # Last, so that a picture stays if any copy of it may.
        rest = np.sort(chosen[_firsts(rows.picture[chosen], rows.rank[chosen])[0]])
        chosen, left_out["duplicates"] = rest, len(chosen) - len(rest)
    if not (shares := request.shares):
        return Choice(chosen, {}, LeftOut(**left_out))
    # A duplicate that is left out still shows that two items are one. A placeholder does not.
    families = _families(rows, np.flatnonzero(~flagged))[chosen]
    sides = _sides(families, rows.digest[chosen], rows.lot[chosen], shares)
    splits = {name: int((sides == side).sum()) for side, name in enumerate(SPLITS) if shares[side]}
    return Choice(chosen[np.argsort(sides, kind="stable")], splits, LeftOut(**left_out))


def _firsts(groups: Column, ranks: Column) -> tuple[Column, Column]:
    """The place of each group's lowest rank, and each row's group as an index into those."""
    order = np.lexsort((ranks, groups))
    values, starts = np.unique(groups[order], return_index=True)
    return order[starts], np.searchsorted(values, groups)


def _families(rows: Candidates, linking: Column) -> Column:
    """For each row, the lowest image that groups and items connect it with."""
    images, items = rows.image_id[linking], rows.item[linking]
    firsts, item_numbers = _firsts(items, images)
    first_of_item = np.where(items == 0, images, images[firsts][item_numbers])
    pairs: list[tuple[int, int]] = []
    for others in (first_of_item, rows.component[linking], rows.best[linking]):
        differ = images != others
        pairs += zip(images[differ].tolist(), others[differ].tolist(), strict=True)
    heads = components(pairs)
    return np.fromiter((heads.get(image, image) for image in map(int, rows.image_id)), np.int64)


def _sides(families: Column, digests: Column, lots: Column, shares: Sequence[float]) -> Column:
    """Line the families up by lot, and cut the line at the shares.

    A family's lot follows from its files and the seed alone, so more images move few of the earlier ones.
    """
    firsts, numbers = _firsts(families, digests)
    line = np.argsort(lots[firsts], kind="stable")
    sizes = np.bincount(numbers)[line]
    middles = np.cumsum(sizes) - sizes / 2
    sides = np.empty(len(line), np.int64)
    sides[line] = np.searchsorted(np.cumsum(shares)[:-1] * len(families) / 100, middles)
    return sides[numbers]
