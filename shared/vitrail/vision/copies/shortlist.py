"""Ranking candidates by their keys and signatures, since confirming one costs fifty times as much."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vitrail.vision.copies.copy_key import PARTS
from vitrail.vision.copies.placement import correlate_frames, place
from vitrail.vision.copies.signature import gray_cells
from vitrail.vision.decode import Pixels
from vitrail.vision.key.pooling import Floats

USUAL_NEIGHBOR = 10
"""A probe's neighbor at this rank shows how near unrelated images come."""

_MOST_FOR_LEAD, _CLEAR_LEAD = 0.45, 0.25
_PROMISING = 0.55
_NEAR_KEY, _SAME_FRAME, _FELLOWS = 0.8, 0.7, 3


@dataclass(frozen=True, eq=False)
class Candidate:
    """A stored image that a probe found, with the size of its original."""

    id: int
    copy_key: Floats
    signature: bytes
    width: int
    height: int


class Ranked(NamedTuple):
    id: int
    promising: bool
    """All but about one copy in two hundred are, and few other images."""


def rank(
    views: Sequence[Pixels], probes: Floats, candidates: Sequence[Candidate], per_probe: int | None = None
) -> list[Ranked]:
    """Best first, for a query's gray views. With `per_probe`, only so many nearest to each probe are ranked.

    A candidate scores by how well the query fits its signature, and by how far its key leads the usual
    neighbor's. Among look-alikes, such as surfaces of one material, all keys are near and none leads.
    """
    distinct = list({candidate.id: candidate for candidate in candidates}.values())
    if not distinct:
        return []
    likeness = _likeness(probes, np.array([candidate.copy_key for candidate in distinct], np.float32))
    descending = -np.sort(-likeness, axis=0)
    usual = descending[USUAL_NEIGHBOR - 1] if len(distinct) >= USUAL_NEIGHBOR else 0
    near = np.flatnonzero((likeness >= descending[:per_probe][-1]).any(axis=1))

    cells = gray_cells([candidate.signature for candidate in distinct])
    aspects = np.array([distinct[at].width / distinct[at].height for at in near])
    fits = np.max([place(gray, cells[near], aspects)[:, 0] for gray in views], axis=0)
    scores = fits + _MOST_FOR_LEAD * np.tanh((likeness[near] - usual).max(axis=1) / _CLEAR_LEAD)
    promising = scores >= _PROMISING
    # Where the neighbors are copies of each other, none can lead, though the query may be one more of them.
    if (doubtful := ~promising & (likeness[near].max(axis=1) >= _NEAR_KEY)).any():
        promising[doubtful] = (correlate_frames(cells, near[doubtful]) >= _SAME_FRAME).sum(axis=1) > _FELLOWS
    order = np.argsort(-scores, kind="stable")
    return [Ranked(distinct[near[at]].id, bool(promising[at])) for at in order]


def _likeness(probes: Floats, keys: Floats) -> Floats:
    """For each key and probe, their cosine over the parts that the probe uses."""
    used = sum(probes[:, part].any(axis=1) for part in PARTS)
    return np.asarray(np.einsum("kd,pd->kp", keys, probes) * np.sqrt(len(PARTS) / used), np.float32)
