"""Whether one of two aligned pictures appears in the other, judged by their pixels."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from vitrail.vision.copies.overlap import Overlap, bounds
from vitrail.vision.objects import blocks
from vitrail.vision.objects.alignment import (
    Homography,
    Overlay,
    Points,
    View,
    area,
    inverse,
    moved,
    overlay,
    shared,
    tangent,
)

Outline = tuple[tuple[float, float], ...]

LEAST_SCORE = 0.4

_COMPARED_PIXELS = 16_000
_NO_MATCH, _FULL_MATCH = 0.4, 0.7  # A block's vote rises from 0 to 1 between these correlations.
_NOISE, _CLEAR = 0.06, 0.22  # Slopes of the relief.
_LEAST_SHOWN, _LEAST_SPAN, _FEWEST_BLOCKS = 0.4, 0.15, 8


@dataclass(frozen=True)
class Appearance:
    """A picture found in another. Positions are fractions of an image's width and height."""

    overlap: Overlap
    """Its `agreement` is the share of the inner picture's detail that was seen."""
    in_query: bool
    """The stored picture is the inner one. Otherwise the query appears in it."""
    outline: Outline
    """What the two share, in the stored picture."""
    query_outline: Outline


def confirm(stored: View, query: View, homography: Homography) -> Appearance | None:
    if not (laid := overlay(stored, query, homography, _COMPARED_PIXELS)):
        return None
    outline = shared(stored.content, query.content, homography)
    if area(outline) < blocks.SIDE**2:
        return None
    # Where the two pictures' edges coincide, they cross each other at many points that are no corners.
    outline = cv2.approxPolyDP(outline.astype(np.float32), 1, closed=True)[:, 0]
    query_outline = moved(outline, homography)
    shown = area(outline) / area(stored.content), area(query_outline) / area(query.content)
    shares = _shares_seen(laid, moved(outline, inverse(laid.to_stored)))
    scores = [
        share * math.sqrt(part) * (part >= _LEAST_SHOWN) for share, part in zip(shares, shown, strict=True)
    ]
    if (score := max(scores)) < LEAST_SCORE:
        return None
    return Appearance(
        _overlap(stored, query, homography, score),
        shown[0] >= shown[1],
        _fractions(outline, stored),
        _fractions(query_outline, query),
    )


def _shares_seen(laid: Overlay, outline: Points) -> tuple[float, float]:
    """How much of the stored picture's detail the query has, and the other way round.

    The middle counts for more than the rim, where logos and banners sit. Slopes across and down are judged
    apart, since two pages of text share their lines.
    """
    corners, moves, fits = blocks.match_blocks(laid.stored, laid.query, 2, blocks.SIDE - 2)
    centers, polygon = corners + (blocks.SIDE - 1) / 2, outline.astype(np.float32)
    depths = np.array([cv2.pointPolygonTest(polygon, center, True) for center in centers.tolist()])
    if not (inside := depths > 2).any():
        return 0, 0
    whole_moves = np.rint(moves * (fits > 0)[:, None]).astype(np.int64)
    sums = blocks.slope_sums(laid.stored, laid.query, corners[inside], whole_moves[inside])
    votes = ((sums[0] / np.sqrt(sums[1] * sums[2] + 1e-6) - _NO_MATCH) / (_FULL_MATCH - _NO_MATCH)).clip(0, 1)
    detail = ((np.sqrt(sums[1:]) - _NOISE) / (_CLEAR - _NOISE)).clip(0, 1)
    evidence = votes * detail.min(axis=0)
    agreeing = centers[inside][evidence.mean(axis=0) > 0.3].astype(np.float32)
    if evidence.sum(axis=1).min() < _FEWEST_BLOCKS or len(agreeing) < _FEWEST_BLOCKS:
        return 0, 0
    if area(cv2.convexHull(agreeing)) < _LEAST_SPAN * area(outline):
        return 0, 0
    # What only the outer picture has there may be something in front, so it counts half.
    weights = np.maximum(detail, 0.5 * detail[::-1]) * np.minimum(
        0.1 + 1.3 * depths[inside] / depths.max(), 1
    )
    shares = ((weights * votes).sum(axis=2) / weights.sum(axis=2)).min(axis=1)
    return float(shares[0]), float(shares[1])


def _overlap(stored: View, query: View, homography: Homography, score: float) -> Overlap:
    polygon = shared(stored.whole, query.whole, homography)
    flat, backward = tangent(homography, polygon.mean(axis=0)), inverse(homography)
    if (query.whole @ backward[2, :2] + backward[2, 2]).min() <= 0:  # A corner lies past the horizon.
        backward = inverse(flat)
    (a, b), (c, d) = flat[:2, :2]
    rotation = round(math.degrees(math.atan2(c - b, a + d)), 1)
    return Overlap(
        box=bounds((polygon + 0.5).clip(0), stored.gray),
        corners=_fractions(moved(query.whole, backward), stored),
        query_box=bounds((moved(polygon, homography) + 0.5).clip(0), query.gray),
        mirrored=False,
        rotation=180.0 if rotation == -180 else rotation + 0.0,
        agreement=round(score, 3),
    )


def _fractions(points: Points, view: View) -> Outline:
    fractions = (points + 0.5) / view.gray.shape[::-1]
    return tuple((round(x, 4) + 0.0, round(y, 4) + 0.0) for x, y in fractions.tolist())
