"""Finding edited copies of a query, in three steps: probe the index, shortlist, confirm."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from vitrail.vision.copies.copy_key import COLOR, LAYOUT, PARTS, TEXTURE, copy_key
from vitrail.vision.copies.matchable import Matchable
from vitrail.vision.copies.overlap import Overlap
from vitrail.vision.copies.pair import find_overlap
from vitrail.vision.copies.shortlist import Candidate, Ranked, rank
from vitrail.vision.copies.signature import (
    content_box,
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
    "Candidate",
    "CopyQuery",
    "Matchable",
    "Overlap",
    "find_overlap",
    "near_identical",
    "parts_of",
    "same_pixels",
    "warm_up",
]

QUERY_PIXELS = 100_000
"""Queries are decoded larger than thumbnails, so that a part of one is as sharp as a stored crop."""
CANDIDATES_PER_PROBE = 30

_HALF_PIXELS, _QUARTER_PIXELS = 17_000, 8_500  # What such a part of a stored image has at working size.
# After this many misses only promising candidates are tried, and then not for ever.
_MISSES_WITH_A_COPY, _MISSES_WITH_NONE = 3, 16
_MISSES_IN_A_ROW = 20


class CopyQuery:
    """One search for the copies of a picture, which is best decoded at QUERY_PIXELS."""

    def __init__(self, picture: Picture) -> None:
        self._rgb = picture.rgb
        self._on_other_grounds = ground_guesses(picture)
        self.matchable = Matchable(picture)

    @cached_property
    def probes(self) -> Floats:
        """Unit vectors to look up by inner product, one a row, each a guess at what was done to the copy."""
        rgb = self._without_border
        whole, half = _key(self.matchable.rgb), _key(rgb, _HALF_PIXELS)
        return np.array(
            [
                *parts_of(whole)[:3],
                *self._redrawn_keys(),
                _only(_key(np.rot90(self.matchable.rgb)), TEXTURE, LAYOUT),
                _only(half, TEXTURE),
                _only(_key(rgb, _QUARTER_PIXELS), TEXTURE, COLOR),
                _only(half, COLOR),
                self._middle_probe(),
            ]
        )

    def quick_probes(self, key: Floats) -> Floats:
        """Cheaper guesses, mostly from the image's own copy key, for when its copies will search too."""
        return np.array([*parts_of(key), *self._redrawn_keys(), self._middle_probe()])

    def rank(
        self, candidates: Sequence[Candidate], probes: Floats | None = None, per_probe: int | None = None
    ) -> list[Ranked]:
        views = [self.matchable.gray, *map(to_gray, self._on_other_grounds)]
        return rank(views, self.probes if probes is None else probes, candidates, per_probe)

    def shortlist(self, candidates: Sequence[Candidate], is_copy: Callable[[int], object]) -> Iterator[int]:
        """The ids worth confirming, best first. `is_copy` is asked about each before the next is chosen."""
        found, misses, in_a_row = False, 0, 0
        for image_id, promising in self.rank(candidates):
            if promising or misses < (_MISSES_WITH_A_COPY if found else _MISSES_WITH_NONE):
                yield image_id
                if is_copy(image_id):
                    found, in_a_row = True, 0
                else:
                    misses, in_a_row = misses + 1, in_a_row + 1
                if in_a_row == _MISSES_IN_A_ROW:
                    return

    def confirm(self, thumbnail: bytes) -> Overlap | None:
        """How the query lies on a stored image, or None if they are not copies."""
        return find_overlap(self.matchable, Matchable.from_thumbnail(thumbnail))

    @cached_property
    def _without_border(self) -> Pixels:
        left, top, right, bottom = content_box(to_gray(self._rgb))
        has_border = (right - left) * (bottom - top) < 0.9 * self._rgb[..., 0].size
        return self._rgb[top:bottom, left:right] if has_border else self._rgb

    def _middle_probe(self) -> Floats:
        height, width = self._without_border.shape[:2]
        middle = self._without_border[height // 7 : height - height // 7, width // 7 : width - width // 7]
        return _only(_key(middle), TEXTURE, COLOR)

    def _redrawn_keys(self) -> list[Floats]:
        """Of the picture without its border, and on other grounds."""
        trimmed = [] if self._without_border is self._rgb else [self._without_border]
        return [_key(rgb) for rgb in (*trimmed, *self._on_other_grounds)]


def parts_of(key: Floats) -> list[Floats]:
    """Probes made from a copy key alone. Those for a copy of the whole picture come first."""
    parts = PARTS, (TEXTURE, LAYOUT), (LAYOUT,), (TEXTURE,), (COLOR,), (TEXTURE, COLOR)
    return [_only(key, *some) for some in parts]


def warm_up() -> None:
    """Compile or load every kernel, so that the first real query does not wait for them."""
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    query = CopyQuery(Picture(noise, 64, 64, "raw"))
    query.rank([Candidate(0, query.probes[0], make_signature(noise, to_gray(noise)), 64, 64)])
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
