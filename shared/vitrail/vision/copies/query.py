"""Finding edited copies of a query, in three steps: probe the index, shortlist, confirm."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vitrail.vision.copies.copy_key import COLOR, LAYOUT, TEXTURE, copy_key
from vitrail.vision.copies.matchable import Matchable
from vitrail.vision.copies.overlap import Overlap
from vitrail.vision.copies.pair import find_overlap
from vitrail.vision.copies.placement import place
from vitrail.vision.copies.signature import (
    content_box,
    gray_cells,
    make_signature,
    near_identical,
    same_pixels,
    to_gray,
)
from vitrail.vision.copies.verdict import judge_query
from vitrail.vision.decode import THUMBNAIL_PIXELS, Picture, Pixels, encode_thumbnail, ground_guesses, resize
from vitrail.vision.key.features import features
from vitrail.vision.key.pooling import Floats
from vitrail.vision.tree.decomposition import decompose

__all__ = [
    "CANDIDATES_PER_PROBE",
    "QUERY_PIXELS",
    "SHORTLIST_LENGTH",
    "Candidate",
    "CopyQuery",
    "Matchable",
    "Overlap",
    "find_overlap",
    "near_identical",
    "same_pixels",
    "warm_up",
]

QUERY_PIXELS = 100_000
"""Queries are decoded larger than thumbnails, so that a part of one is as sharp as a stored crop."""
CANDIDATES_PER_PROBE = 60
SHORTLIST_LENGTH = 25

_HALF_PIXELS, _QUARTER_PIXELS = 17_000, 8_500  # What such a part of a stored image has at working size.
_KEY_WEIGHT = 0.07


@dataclass(frozen=True, eq=False)
class Candidate:
    """A stored image that a probe found, with the size of its original."""

    id: int
    copy_key: Floats
    signature: bytes
    width: int
    height: int


class CopyQuery:
    """One search for the copies of a picture, which is best decoded at QUERY_PIXELS."""

    def __init__(self, picture: Picture) -> None:
        self._rgb = picture.rgb
        self._on_other_grounds = ground_guesses(picture)
        self.matchable = Matchable(picture)

    @cached_property
    def probes(self) -> Floats:
        """Unit vectors to look up by inner product, one a row, each a guess at what was done to the copy."""
        rgb = self._rgb
        height, width = rgb.shape[:2]
        whole = _key(self.matchable.rgb)
        probes = [
            whole,
            _only(whole, TEXTURE, LAYOUT),
            _only(whole, LAYOUT),
            _only(_key(np.rot90(self.matchable.rgb)), TEXTURE, LAYOUT),
        ]
        left, top, right, bottom = content_box(to_gray(rgb))
        if (right - left) * (bottom - top) < 0.9 * width * height:
            rgb = rgb[top:bottom, left:right]
            height, width = rgb.shape[:2]
            probes.append(_key(rgb))
        half = _key(rgb, _HALF_PIXELS)
        middle = _key(rgb[height // 7 : height - height // 7, width // 7 : width - width // 7])
        probes += [
            _only(half, TEXTURE),
            _only(_key(rgb, _QUARTER_PIXELS), TEXTURE, COLOR),
            _only(half, COLOR),
            _only(middle, TEXTURE, COLOR),
        ]
        return np.array([*probes, *map(_key, self._on_other_grounds)])

    def shortlist(self, candidates: Sequence[Candidate], limit: int = SHORTLIST_LENGTH) -> list[int]:
        """The ids worth confirming, best first. A candidate that several probes found counts once."""
        distinct = list({candidate.id: candidate for candidate in candidates}.values())
        if not distinct:
            return []
        aspects = np.array([candidate.width / candidate.height for candidate in distinct])
        cells = gray_cells([candidate.signature for candidate in distinct])
        keys = np.array([candidate.copy_key for candidate in distinct], np.float32)
        views = [self.matchable.gray, *map(to_gray, self._on_other_grounds)]
        scores = np.max(
            [place(gray, cells, aspects)[:, 0] for gray in views], axis=0
        ) + _KEY_WEIGHT * self._likeness(keys)
        return [distinct[index].id for index in np.argsort(-scores, kind="stable")[:limit]]

    def confirm(self, thumbnail: bytes) -> Overlap | None:
        """How the query lies on a stored image, or None if they are not copies."""
        return find_overlap(self.matchable, Matchable.from_thumbnail(thumbnail))

    def _likeness(self, keys: Floats) -> Floats:
        """Grows with each key's place under each probe. Places compare across probes; cosines do not."""
        places = np.einsum("pd,kd->pk", -self.probes, keys).argsort(axis=1).argsort(axis=1)
        return np.asarray(np.log((1 / (1 + places)).sum(axis=0)), np.float32)


def warm_up() -> None:
    """Compile or load every kernel, so that the first real query does not wait for them."""
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    query = CopyQuery(Picture(noise, 64, 64, "raw"))
    query.shortlist([Candidate(0, query.probes[0], make_signature(noise, to_gray(noise)), 64, 64)])
    judge_query(query.matchable, Matchable.from_thumbnail(encode_thumbnail(noise[:48])))
    judge_query(query.matchable, query.matchable)


def _key(rgb: Pixels, pixels: int = THUMBNAIL_PIXELS) -> Floats:
    rgb = resize(rgb, pixels) if rgb[..., 0].size > 1.05 * pixels else np.ascontiguousarray(rgb)
    tree = decompose(Picture(rgb, rgb.shape[1], rgb.shape[0], "raw"))
    return copy_key(features(tree), rgb, to_gray(rgb))


def _only(key: Floats, *parts: slice) -> Floats:
    probe = np.zeros_like(key)
    for part in parts:
        probe[part] = key[part]
    return probe / np.linalg.norm(probe)
