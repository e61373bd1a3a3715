"""Laying a query on a stored picture: roughly by matched features, then exactly by their pixels."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.copies.agreement import box_transform, frame
from vitrail.vision.copies.signature import content_box
from vitrail.vision.decode import Pixels, resize_to
from vitrail.vision.objects import blocks
from vitrail.vision.objects.detector import Floats

Homography: TypeAlias = NDArray[np.float64]
"""A 3 × 3 map from the stored picture's pixels to the query's. Pixel centers are whole numbers."""
Points: TypeAlias = NDArray[Any]

# Each pass: the most pixels compared, and how far blocks may move. Where a rough alignment is right in one
# part only, that part grows with each pass.
_PASSES = (6_000, 5), (9_000, 4), (14_000, 3), (14_000, 3)
_GOOD_FIT, _FEWEST_BLOCKS, _ENOUGH_FOR_PERSPECTIVE = 0.62, 7, 16
_SETTLED_PIXELS = 0.7
_MOST_STRETCH = 3.0


@dataclass(frozen=True, eq=False)
class View:
    gray: Pixels

    @cached_property
    def whole(self) -> Points:
        return _corners(frame(self.gray))

    @cached_property
    def content(self) -> Points:
        """Its corners without plain margins, such as the white around a shop's picture of a cover."""
        return _corners(content_box(self.gray))


class Overlay(NamedTuple):
    """The relief of what two pictures share, in one grid of pixels."""

    stored: Floats
    query: Floats
    to_stored: Homography


def moved(points: Points, homography: Homography) -> Points:
    return np.asarray(cv2.perspectiveTransform(np.asarray(points, np.float64)[None], homography)[0])


def inverse(homography: Homography) -> Homography:
    return np.asarray(np.linalg.inv(homography), np.float64)


def area(polygon: Points) -> float:
    return cv2.contourArea(polygon.astype(np.float32)) if len(polygon) else 0.0


def shared(stored: Points, query: Points, homography: Homography) -> Points:
    """The part of a stored polygon that maps into the query's box. What lies past the horizon does not."""
    (left, top), (right, bottom), (x, y, depth) = query[0], query[2], homography
    polygon = stored.tolist()
    for a, b, c in (x - left * depth, right * depth - x, y - top * depth, bottom * depth - y):
        sides, clipped = [a * u + b * v + c for u, v in polygon], []
        for at, (u, v) in enumerate(polygon):
            if (sides[at - 1] < 0) != (sides[at] < 0):
                part = sides[at] / (sides[at] - sides[at - 1])
                clipped.append((u + part * (polygon[at - 1][0] - u), v + part * (polygon[at - 1][1] - v)))
            if sides[at] >= 0:
                clipped.append((u, v))
        polygon = clipped
    return np.reshape(polygon, (-1, 2))


def tangent(homography: Homography, point: Points) -> Homography:
    """The affine map that the homography is at a point."""
    origin, across, down = moved(np.add(point, [[0, 0], [1, 0], [0, 1]]), homography)
    linear = np.column_stack([across - origin, down - origin])
    return np.vstack([np.column_stack([linear, origin - linear @ point]), [0, 0, 1]])


def from_frames(stored: Floats, query: Floats) -> Homography:
    """The affine map of some matches. Their scales and directions decide what their places leave open."""
    keep = np.ones(len(stored), bool)
    zoom = query[:, 2] / stored[:, 2] * np.exp(1j * (query[:, 3] - stored[:, 3]))
    for _ in range(3):
        centers = stored[keep, :2].mean(axis=0), query[keep, :2].mean(axis=0)
        source, target, turn = stored[:, :2] - centers[0], query[:, :2] - centers[1], zoom[keep].mean()
        hint = np.array([[turn.real, turn.imag], [-turn.imag, turn.real]])
        spread = source[keep].T @ source[keep] + 400 * np.eye(2)
        linear = np.linalg.solve(spread, source[keep].T @ target[keep] + 400 * hint)
        misses = np.linalg.norm(source @ linear - target, axis=1)
        keep = misses <= 2 * np.median(misses) + 1
    return np.vstack([np.column_stack([linear.T, centers[1] - centers[0] @ linear]), [0, 0, 1]])


def refine(stored: View, query: View, homography: Homography) -> Homography | None:
    """None unless many blocks of pixels agree on one alignment."""
    for number, (pixels, reach) in enumerate(_PASSES):
        if not (laid := overlay(stored, query, homography, pixels)):
            return None
        corners, moves, fits = blocks.match_blocks(laid.stored, laid.query, reach, 7)
        good = fits > _GOOD_FIT
        if good.sum() < _FEWEST_BLOCKS:
            return None
        start = (corners[good] + (blocks.SIDE - 1) / 2).astype(np.float32)
        correction, count = _fit(start, start + moves[good])
        if correction is None or count < _FEWEST_BLOCKS + 2 * number:
            return None
        homography = homography @ laid.to_stored @ correction @ inverse(laid.to_stored)
        rim = _corners((0, 0, laid.stored.shape[1], len(laid.stored)))
        if number and np.abs(moved(rim, correction) - rim).max() < _SETTLED_PIXELS:
            break
    return homography


def overlay(stored: View, query: View, homography: Homography, pixels: int) -> Overlay | None:
    """At no more than `pixels`, nor than either picture has. None if no camera would see it that way."""
    polygon = shared(stored.content, query.whole, homography)
    if (size := area(polygon)) < 1:
        return None
    most, least = np.linalg.svd(linear := tangent(homography, polygon.mean(axis=0))[:2, :2], compute_uv=False)
    if np.linalg.det(linear) <= 0 or most > _MOST_STRETCH * least:
        return None
    zoom = math.sqrt(most * least)
    scale = min(1.25, 1.25 * zoom, math.sqrt(pixels / size))
    low, high = polygon.min(axis=0), polygon.max(axis=0)
    width, height = ((high - low) * scale).astype(int).tolist()
    if min(width, height) < 2 * blocks.SIDE or width * height > 8 * pixels:
        return None
    to_stored = box_transform((0, 0, width, height), (*(low + 0.5), *(high + 0.5)))
    return Overlay(
        _relief(stored.gray, to_stored, scale, (width, height)),
        _relief(query.gray, homography @ to_stored, scale / zoom, (width, height)),
        to_stored,
    )


def _relief(gray: Pixels, to_gray: Homography, scale: float, size: tuple[int, int]) -> Floats:
    if scale < 0.75:  # Warping alone would alias.
        small = resize_to(gray, (math.ceil(gray.shape[1] * scale), math.ceil(gray.shape[0] * scale)))
        gray, to_gray = small, box_transform(frame(gray), frame(small)) @ to_gray
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(gray, to_gray, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return blocks.relief(warped.astype(np.float32))


def _fit(start: Floats, end: Floats) -> tuple[Homography | None, int]:
    if len(start) >= _ENOUGH_FOR_PERSPECTIVE:
        matrix, inliers = cv2.findHomography(start, end, cv2.USAC_FAST, 1.2, maxIters=200, confidence=0.99)
        if matrix is not None and inliers.sum() >= _ENOUGH_FOR_PERSPECTIVE:
            return np.asarray(matrix / matrix[2, 2], np.float64), int(inliers.sum())
    matrix, inliers = cv2.estimateAffine2D(start, end, ransacReprojThreshold=1.2, maxIters=100, refineIters=3)
    return (None, 0) if matrix is None else (np.vstack([matrix, [0, 0, 1]]), int(inliers.sum()))


def _corners(box: tuple[int, int, int, int]) -> Points:
    left, top, right, bottom = box
    return np.subtract([[left, top], [right, top], [right, bottom], [left, bottom]], 0.5)
