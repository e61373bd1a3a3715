"""What one image has beyond the other's frame: more of the picture, a border, or something else."""

from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from vitrail.vision.copies.agreement import frame
from vitrail.vision.copies.alignment import Plane, area_of, blurred, inverse, luma
from vitrail.vision.copies.appearance import Rectangle, unlike
from vitrail.vision.copies.keypoints import Transform
from vitrail.vision.copies.matchable import Matchable

_LEAST_WIDTH = 1.3  # Pixels. Shrinking alone moves a thumbnail's edge by up to one.
_OFFSETS = 2.2 * np.arange(-3.5, 2)  # Lines along a side, from inside to outside.
_STRAY_PIXELS = 5
_PARTIAL_SEAM, _SEAM, _FRAME = 0.15, 0.27, 0.6  # Shares of a side.
_FIRMLY_JOINED = 0.1
_MINOR = 0.1  # Of the widest margin.
_HIDDEN = 0.2  # The share of a border that must lie where the other image shows something else.


class Beyond(IntEnum):
    """From the furthest from an original to the nearest."""

    OTHER_THINGS = 0
    BORDER = 1
    NOTHING = 2
    PLAIN_GROUND = 3
    MORE_PICTURE = 4


class _Side(NamedTuple):
    """One side of the inner image, where the outer image goes on past it."""

    width: float
    """How far it goes on, in pixels."""
    seam: float
    """The share along which the outer image has an edge exactly there."""
    framed: bool
    """Whether a straight edge runs just inside."""
    continuing: float
    """The share along which detail runs across, less what chance would give."""


def picture_box(image: Matchable, other: Matchable, onto_image: Transform) -> Rectangle:
    """An image's frame without its border, on those sides where the other image does not have it too."""
    whole, inside = frame(image.gray), image.inside_border
    box = list(whole)
    for side in (side for side in range(4) if inside[side] != whole[side]):
        strip = list(inside)
        strip[side], strip[(side + 2) % 4] = whole[side], inside[side]
        left, top, right, bottom = strip
        size = frame(other.gray)[2:]
        under = area_of((left, top, right, bottom), onto_image, size)
        covered = under.sum()
        under &= area_of(other.inside_border, np.eye(3), size)
        color = np.median(image.rgb[top:bottom, left:right].reshape(-1, 3)[::3], axis=0)
        if not covered or (
            under.any() and unlike(other.rgb[under > 0][None], color).sum() > _HIDDEN * covered
        ):
            box[side] = inside[side]
    return box[0], box[1], box[2], box[3]


def beyond(outer: Matchable, inner: Matchable, box: Rectangle, onto_outer: Transform) -> Beyond:
    """`onto_outer` lays `inner`, whose `picture_box` is `box`, on `outer`. Either may be the larger."""
    if _has_content_outside(outer, box, onto_outer):
        sides = _sides(outer, box, onto_outer, outer.inside_border)
        sides = [side for side in sides if side.width > _MINOR * max(sides).width]
        seam = any(side.seam > min(_SEAM, max(_PARTIAL_SEAM, 4 * side.continuing)) for side in sides)
        # Around a picture that has a frame, a little agreement is more likely chance.
        framed = box != frame(inner.gray) or any(side.framed for side in sides)
        # Things set apart by a plain ground have no seam between them, and no detail in common either.
        joined = any(side.continuing > _FIRMLY_JOINED * framed for side in sides)
        return Beyond.MORE_PICTURE if joined and not seam else Beyond.OTHER_THINGS
    sides = _sides(outer, frame(inner.gray), onto_outer, frame(outer.gray))
    left, top, right, bottom = widths = [side.width for side in sides]
    if not any(widths):
        return Beyond.NOTHING
    even = all(
        abs(one - other) < 1.5 for one, other in ((left, right), (top, bottom), (left or top, top or left))
    )
    return Beyond.BORDER if even or any(side.seam > _SEAM for side in sides) else Beyond.PLAIN_GROUND


def _has_content_outside(outer: Matchable, box: Rectangle, onto_outer: Transform) -> bool:
    size = frame(outer.gray)[2:]
    near = cv2.dilate(area_of(box, inverse(onto_outer), size), np.ones((5, 5), np.uint8))
    outside = area_of(outer.inside_border, np.eye(3), size) > near
    if outside.sum() <= _STRAY_PIXELS:
        return False
    colors = blurred(outer.rgb.astype(np.float32), 0.7)[outside]
    return bool(unlike(colors[None], np.median(colors[::5], axis=0)).sum() > _STRAY_PIXELS)


def _sides(outer: Matchable, box: Rectangle, onto_outer: Transform, limits: Rectangle) -> list[_Side]:
    """Left, top, right and bottom of a box on the inner image, as far as they lie within `limits`."""
    left, top, right, bottom = box
    corners = np.array([[left, bottom], [left, top], [right, top], [right, bottom]]) - 0.5
    corners = corners @ onto_outer[:2, :2].T + onto_outer[:2, 2]
    low, high, rgb = np.array(limits[:2]) - 0.5, np.array(limits[2:]) - 0.5, outer.rgb.astype(np.float32)
    sides = []
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        length = np.linalg.norm(end - start)
        outward = (end - start)[::-1] * [1, -1] / length * np.sign(np.linalg.det(onto_outer))
        points = np.linspace(start, end, min(round(length), 2000) + 2)
        points = points[((points > low) & (points < high)).all(axis=1)]
        room = (np.where(outward > 0, high - points, points - low) / (abs(outward) + 1e-9)).min(axis=1)
        points = points[room > _LEAST_WIDTH]
        if len(points) < max(8, 0.1 * length):
            sides.append(_Side(0, 0, False, 0))
            continue
        places = (points + _OFFSETS[:, None, None] * outward).astype(np.float32)
        lines = cv2.remap(
            rgb, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        sides.append(_Side(float(np.median(room[room > _LEAST_WIDTH])), *_crossing(lines)))
    return sides


def _crossing(lines: Plane) -> tuple[float, bool, float]:
    steps = abs(np.diff(lines, axis=0)).max(axis=2)
    peaks = (steps[1:-1] > 1.7 * np.maximum(steps[:-2], steps[2:]) + 6).mean(axis=1)
    gray = luma(lines)
    before, after = gray[-3:-1, 4:] - gray[-3:-1, :-4]
    both = np.minimum(abs(before), abs(after)) > np.maximum(1.5, 0.25 * np.maximum(abs(before), abs(after)))
    # Texture makes such edges anywhere, as the lines further inside show.
    seam = peaks[-1] - peaks[:-1].min()
    continuing = ((np.sign(before * after) * both).sum() - 2 * np.sqrt(both.sum())) / len(both)
    return float(seam), bool(peaks.max() > _FRAME), float(continuing)
