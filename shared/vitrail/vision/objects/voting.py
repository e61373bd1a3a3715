"""From each probe's neighbors to the images worth checking: those whose matches agree on where they lie."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.jit import kernel
from vitrail.vision.objects.detector import Floats
from vitrail.vision.objects.features import Probes, frames_of
from vitrail.vision.objects.postings import Neighbors

# A match weighs by its lead over the probe's farthest neighbor. In a crowd of copies none leads, and so
# each counts for a little anyway.
_LEAST_WEIGHT, _FULL_LEAD = 0.1, 0.25
_LEAST_VOTES, _STRONG_VOTES = 0.3, 2.5
_CANDIDATES_A_NEIGHBOR = 8
_MOST_MATCHES, _MOST_SEEDS = 400, 30
_TURN, _ZOOM, _SLACK = math.cos(0.55), 1.6, 0.3


class Candidate(NamedTuple):
    id: int
    votes: float
    query_frames: Floats
    stored_frames: Floats

    @property
    def is_strong(self) -> bool:
        """Chance seldom gives so many votes."""
        return self.votes >= _STRONG_VOTES


def vote(probes: Probes, neighbors: Neighbors) -> list[Candidate]:
    """Most votes first."""
    rows, columns = np.nonzero(neighbors.images >= 0)
    if not len(rows):
        return []
    leads = (neighbors.distances[rows, 0] - neighbors.distances[rows, columns]) / _FULL_LEAD
    weights, images = _LEAST_WEIGHT + np.minimum(leads, 1) ** 2, neighbors.images[rows, columns]
    order = np.argsort(images + 0.5 / (1 + leads.astype(np.float64)))  # By image, then by lead.
    rows, columns, weights, images = rows[order], columns[order], weights[order], images[order]
    query, stored = probes.frames[rows], frames_of(neighbors.frames[rows, columns, None].view(np.uint8))
    bounds = np.flatnonzero(np.diff(images, prepend=-1, append=-1))
    votes, agrees = _best_groups(query, stored, weights, bounds)
    query, stored, cuts = query[agrees], stored[agrees], np.cumsum(np.append(0, agrees))[bounds]
    best = np.argsort(-votes, kind="stable")[: _CANDIDATES_A_NEIGHBOR * neighbors.images.shape[1]]
    return [
        Candidate(int(images[bounds[at]]), float(votes[at]), query[group], stored[group])
        for at in best[votes[best] >= _LEAST_VOTES].tolist()
        for group in [slice(cuts[at], cuts[at + 1])]
    ]


def is_crowded(candidates: Sequence[Candidate], neighbors: int) -> bool:
    """Whether these take much of the room among some probes' neighbors, so that others may be hidden."""
    if 2 * len(candidates) < neighbors:
        return False
    places = np.concatenate([one.query_frames[:, 0] + 1j * one.query_frames[:, 1] for one in candidates])
    return bool(2 * np.unique(places, return_counts=True)[1].max() >= neighbors)


@kernel
def _best_groups(
    query: Floats, stored: Floats, weights: Floats, bounds: NDArray[np.int64]
) -> tuple[Floats, NDArray[np.bool_]]:
    """For each image, the heaviest set of matches that agree with the turn, zoom and shift of one of them."""
    votes, agrees = np.zeros(len(bounds) - 1, np.float32), np.zeros(len(weights), np.bool_)
    zoom, turn = query[:, 2] / stored[:, 2], query[:, 3] - stored[:, 3]
    cos, sin, members = np.cos(turn), np.sin(turn), np.empty(_MOST_MATCHES, np.int64)
    for image in range(len(votes)):
        first, end = bounds[image], min(bounds[image + 1], bounds[image] + _MOST_MATCHES)
        if weights[first:end].sum() < _LEAST_VOTES:
            continue
        for seed in range(first, min(end, first + _MOST_SEEDS)):
            count, total = 0, 0.0
            for other in range(first, end):
                if cos[seed] * cos[other] + sin[seed] * sin[other] < _TURN:
                    continue
                dx = (stored[other, 0] - stored[seed, 0]) * zoom[seed]
                dy = (stored[other, 1] - stored[seed, 1]) * zoom[seed]
                miss_x = query[seed, 0] + cos[seed] * dx - sin[seed] * dy - query[other, 0]
                miss_y = query[seed, 1] + sin[seed] * dx + cos[seed] * dy - query[other, 1]
                if (
                    1 / _ZOOM < zoom[other] / zoom[seed] < _ZOOM
                    and miss_x**2 + miss_y**2 < (3 * zoom[seed]) ** 2 + _SLACK**2 * (dx**2 + dy**2)
                    and _is_new(query, stored, members[:count], other)
                ):
                    members[count] = other
                    count, total = count + 1, total + weights[other]
            if total > votes[image]:
                votes[image], agrees[first:end] = total, False
                agrees[members[:count]] = True
    return votes, agrees


@kernel
def _is_new(query: Floats, stored: Floats, members: NDArray[np.int64], match: int) -> bool:
    """One spot is one piece of evidence, however many features it has."""
    for member in members:
        for frames in (query, stored):
            apart = abs(frames[member, 0] - frames[match, 0]) + abs(frames[member, 1] - frames[match, 1])
            if apart < 1.5 * min(frames[member, 2], frames[match, 2]) + 1:
                return False
    return True
