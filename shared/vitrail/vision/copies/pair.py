"""Confirming that two images are the same picture, whatever was done to it."""

from functools import cached_property

import cv2
import numpy as np

from vitrail.vision.copies.agreement import box_transform, frame
from vitrail.vision.copies.appearance import has_few_tones
from vitrail.vision.copies.changes import Changes
from vitrail.vision.copies.keypoints import Transform
from vitrail.vision.copies.matchable import Matchable
from vitrail.vision.copies.overlap import Overlap, find_transform, overlap_of
from vitrail.vision.decode.grounds import BLACK, GRAY, WHITE

REDRAWN = 0.02
"""The share of edges above which two images differ in shape."""

_FEW_SHAPES, _SHAPES_IN_COMMON = 6, 2
_FEW_TONES = 3
_MUCH_REDRAWN = 0.06
_EXACT = 0.6  # Of the limit for a difference in shape.
_SAME_LAYOUT = 0.9
_MOST_CHANGED = 0.5


class Pair:
    """Two images that show the same picture, and the transform that lays `a` on `b`."""

    def __init__(self, a: Matchable, b: Matchable, transform: Transform, agreement: float) -> None:
        self.a, self.b, self.transform, self.agreement = a, b, transform, agreement

    @cached_property
    def differences(self) -> Changes:
        return Changes(self.a, self.b, self.transform)

    @property
    def overlap(self) -> Overlap:
        return overlap_of(self.a, self.b, self.transform, self.agreement)


def find_overlap(query: Matchable, stored: Matchable) -> Overlap | None:
    """The overlap, if one image is an edited copy of the other or of a part of it."""
    return pair.overlap if (pair := confirm(query, stored)) else None


def confirm(a: Matchable, b: Matchable) -> Pair | None:
    """A transparent image is put on the ground that the other is on."""
    if a.is_transparent and b.is_transparent:
        return _confirm(a, b.on(a.picture.ground))
    if not (a.is_transparent or b.is_transparent):
        return _confirm(a, b)
    cutout, opaque = (a, b) if a.is_transparent else (b, a)
    level = np.median(np.concatenate([opaque.gray[[0, -1]].ravel(), opaque.gray[:, [0, -1]].ravel()]))
    for ground in dict.fromkeys([WHITE if level > GRAY else BLACK, cutout.picture.ground]):
        # Where the ground hides the artwork, the two only seem alike.
        shows = ground == cutout.picture.ground or not cutout.on(ground).nearly_plain
        if shows and (pair := _confirm(a.on(ground), b.on(ground))):
            return pair
    return None


def _confirm(a: Matchable, b: Matchable) -> Pair | None:
    drawn = a.is_drawn and b.is_drawn
    if found := find_transform(a, b):
        pair = Pair(a, b, *found)
        return None if drawn and _are_other_logos(pair) else pair
    return _on_one_form(a, b) if drawn else None


def _are_other_logos(pair: Pair) -> bool:
    """A few plain shapes agree by chance. Only a mark added, or another color, leaves them one picture."""
    if max(pair.a.shapes, pair.b.shapes) > _FEW_SHAPES:
        return False
    if not (has_few_tones(pair.a.gray, _FEW_TONES) and has_few_tones(pair.b.gray, _FEW_TONES)):
        return False
    found = pair.differences
    if found.retoned or found.recolored:
        # With two colors and nothing else, only the exact outline tells a recolored logo from its neighbor.
        exact = found.shape_excess < _EXACT or not (
            has_few_tones(pair.a.gray, 2) and has_few_tones(pair.b.gray, 2)
        )
        return found.redrawn > REDRAWN or not exact
    return found.redrawn > _MUCH_REDRAWN and found.shapes_in_common < _SHAPES_IN_COMMON and not found.marked


def _on_one_form(a: Matchable, b: Matchable) -> Pair | None:
    """Two labels or windows can be the same but for some words, which are then much of their detail."""
    (height, width), (other_height, other_width) = a.gray.shape, b.gray.shape
    if abs(np.log(width * other_height / (height * other_width))) > 0.02:
        return None
    small, other = (cv2.resize(image.rgb, (20, 20), interpolation=cv2.INTER_AREA) for image in (a, b))
    if (cv2.absdiff(small, other).max(axis=2) < 5).mean() < _SAME_LAYOUT:
        return None
    pair = Pair(a, b, box_transform(frame(a.gray), frame(b.gray)), 0)
    found = pair.differences
    pair.agreement = 1 - found.changed_detail
    alike = found.shapes_in_common >= _SHAPES_IN_COMMON and not (found.retoned or found.recolored)
    return pair if alike and found.changed_detail < _MOST_CHANGED else None
