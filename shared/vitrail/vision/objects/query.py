"""One search for objects, in three steps: find each feature's neighbors, vote, confirm."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.copies.signature import to_gray
from vitrail.vision.decode import Pixels, decode_thumbnail, encode_thumbnail
from vitrail.vision.objects import alignment, confirmation
from vitrail.vision.objects.alignment import View, area
from vitrail.vision.objects.confirmation import Appearance
from vitrail.vision.objects.features import ASKED, Features, probes_of, stored_features, stored_view
from vitrail.vision.objects.postings import Neighbors, Postings, write_postings
from vitrail.vision.objects.voting import Candidate, vote

QUERY_PIXELS = 160_000
CLOSER_PIXELS = 640_000
"""For a second look at a query that holds small pictures."""
NEIGHBORS = 16

_PIXELS_A_PROBE = 200
_FARTHEST = 0.7
_SMALL = 0.08
_SAME_PLACE, _CLEARLY_WORSE = 0.7, 0.75


class ObjectQuery:
    """For a picture that is best decoded at QUERY_PIXELS."""

    def __init__(self, rgb: Pixels) -> None:
        self._view = View(to_gray(rgb))
        self._probes = probes_of(self._view.gray, max(self._view.gray.size // _PIXELS_A_PROBE, ASKED.most))

    def candidates(
        self, files: Iterable[Postings], neighbors: int = NEIGHBORS, only: NDArray[np.int64] | None = None
    ) -> list[Candidate]:
        """Likeliest first. Each feature votes for at most `neighbors` images."""
        found = Neighbors.none(self._probes, neighbors, _FARTHEST)
        for file in files:
            file.search(self._probes, found, only)
        return vote(self._probes, found)

    def confirm(self, candidate: Candidate, thumbnail: bytes) -> Appearance | None:
        return self.confirm_pixels(candidate, to_gray(decode_thumbnail(thumbnail)))

    def confirm_pixels(self, candidate: Candidate, gray: Pixels) -> Appearance | None:
        stored = View(stored_view(gray))
        rough = alignment.from_frames(candidate.stored_frames, candidate.query_frames)
        exact = alignment.refine(stored, self._view, rough)
        return None if exact is None else confirmation.confirm(stored, self._view, exact)


def thumbnail_features(thumbnail: bytes) -> Features:
    return stored_features(to_gray(decode_thumbnail(thumbnail)))


def without_lookalikes(found: Mapping[int, Appearance]) -> dict[int, Appearance]:
    """One place in a query shows one picture. Another that fits it far worse only shares a design with it."""
    inner = [one for one in found.values() if one.in_query]

    def is_outdone(one: Appearance) -> bool:
        least = one.overlap.agreement / _CLEARLY_WORSE
        return any(other.overlap.agreement > least and _in_same_place(one, other) for other in inner)

    return {image_id: one for image_id, one in found.items() if not (one.in_query and is_outdone(one))}


def has_small_pictures(found: Iterable[Appearance]) -> bool:
    """Where one is found, as on a shelf, others may have been too small to find."""
    return any(one.in_query and area(np.array(one.query_outline)) < _SMALL for one in found)


def _in_same_place(one: Appearance, other: Appearance) -> bool:
    # OpenCV's clipping is unreliable where edges coincide.
    a, b = np.array(one.query_outline) * 1000, np.array(other.query_outline) * 1000 + (0.13, 0.07)
    both, _ = cv2.intersectConvexConvex(a.astype(np.float32), b.astype(np.float32))
    return bool(both > _SAME_PLACE * (area(a) + area(b) - both))


def warm_up() -> None:
    """Compile or load every kernel, so that the first real query does not wait for them."""
    noise = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    thumbnail, query = encode_thumbnail(noise), ObjectQuery(noise)
    file = Postings(write_postings([1], [thumbnail_features(thumbnail)]))
    query.confirm(query.candidates([file])[0], thumbnail)
