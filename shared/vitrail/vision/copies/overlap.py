"""Finding how one image lies on another."""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.copies.agreement import (
    Agreement,
    box_transform,
    frame,
    measure_agreement,
    outline,
    refine,
    shared_polygon,
)
from vitrail.vision.copies.keypoints import Transform, fit_transforms
from vitrail.vision.copies.matchable import Matchable
from vitrail.vision.copies.placement import place
from vitrail.vision.copies.signature import SIDE, cell_means, same_pixels
from vitrail.vision.decode import Box, Pixels

_MIN_SHARED_OF_ONE = 0.35
_MIN_SHARED_OF_BOTH = 0.04
_MAX_STRETCH = 2.0
_MAX_SHEAR = 0.15
_FIRM_SUPPORT = 12
_MIN_PLACEMENT_FIT = 0.7
_MIN_OUTLINE_FIT, _SAME_OUTLINE = 0.85, 0.985
_WORTH_REFINING = 0.12
_WITH_KEYPOINTS = Agreement(higher=0.72, lower=0.45, blocks=25, shading=0.68)
_WITHOUT_KEYPOINTS = Agreement(higher=0.8, lower=0.55, blocks=30, shading=0.8)
_MIN_DETAIL_PLUS_SHADING = 1.53
_SPARSE_BLOCKS, _SPARSE_SHARE = (70, 115), 0.9
_BEYOND_DOUBT, _CLEARLY_BETTER = 0.95, 0.02
_PLENTY_OF_KEYPOINTS = 400


@dataclass(frozen=True)
class Overlap:
    """How a query lies on a stored image. Positions are fractions of an image's width and height."""

    box: Box
    """The part of the stored image that the query shows."""
    corners: tuple[tuple[float, float], ...]
    """The query's corners on the stored image, clockwise from its top left. They may lie outside it."""
    query_box: Box
    """The part of the query that the stored image shows."""
    mirrored: bool
    rotation: float
    """Degrees, above -180 and up to 180, that the query is turned clockwise, after any mirroring."""
    agreement: float
    """The share of detail in the overlap that matches, from 0 to 1."""


def find_transform(query: Matchable, stored: Matchable) -> tuple[Transform, float] | None:
    """The map that lays the query on the stored image, and the share of detail that then agrees."""
    if same_pixels(query.rgb, stored.rgb):
        return box_transform(frame(query.gray), frame(stored.gray)), 1.0
    best = None
    # A nearly symmetric object also fits its mirror image, so a fair fit does not end the search.
    for support, guess in _guesses(query, stored):
        found = _verify(query, stored, guess, support)
        if found and (best is None or found[1] > best[1] + _CLEARLY_BETTER):
            best = found
        if best and best[1] >= _BEYOND_DOUBT:
            break
    return best


def _verify(
    query: Matchable, stored: Matchable, guess: Transform, support: int
) -> tuple[Transform, float] | None:
    def attempts() -> Iterator[tuple[Transform, Agreement | None]]:
        first = _measure(query.gray, stored.gray, guess)
        yield guess, first
        if first is None or first.higher < _WORTH_REFINING:
            return
        if (refined := refine(query.gray, stored.gray, guess)) is not None:
            yield refined, _measure(query.gray, stored.gray, refined)
        if support >= _FIRM_SUPPORT:
            # The weakest channel is the last to burn out, and a change of hue leaves it as it was.
            a, b = (np.minimum.reduce(cv2.split(image.rgb)) for image in (query, stored))
            yield guess, _measure(a, b, guess)

    for transform, agreement in attempts():
        if agreement and _convincing(agreement, support):
            return transform, agreement.higher
    return None


def _guesses(query: Matchable, stored: Matchable) -> Iterator[tuple[int, Transform]]:
    """Alignments worth checking, likeliest first, each with the number of keypoints that support it."""
    fits = query.content_views @ stored.content_cells.ravel()
    view = int(np.argmax(fits > fits.max() - 0.003))  # Of a symmetric image's views, take the plainest.
    orient, box = _orient(query.content, view // 2, view % 2 == 1)
    on_content = box_transform(box, stored.content) @ orient
    if fits[view] >= _SAME_OUTLINE:  # Most copies, and it spares finding their keypoints.
        yield 0, on_content

    yield from fit_transforms(query.keypoints, stored.keypoints)
    for support, transform in fit_transforms(query.mirrored_keypoints, stored.keypoints):
        yield support, transform @ _orient(frame(query.gray), 0, True)[0]

    # Logos, drawings and smooth images have too few corners: lay content on content, then slide.
    if _MIN_OUTLINE_FIT <= fits[view] < _SAME_OUTLINE:
        yield 0, on_content

    if min(len(query.keypoints.frames), len(stored.keypoints.frames)) >= _PLENTY_OF_KEYPOINTS:
        return
    height, width = stored.gray.shape
    cells = cell_means(stored.gray, frame(stored.gray), SIDE).round().astype(np.uint8)
    (placement,) = place(query.gray, cells[None], np.array([width / height]))
    _, fit, turns, mirrored, left, top, columns, rows = placement
    if fit >= _MIN_PLACEMENT_FIT:
        orient, box = _orient(frame(query.gray), int(turns), bool(mirrored))
        target = np.array([left, top, left + columns, top + rows]) * [width, height, width, height] / SIDE
        yield 0, box_transform(box, tuple(target)) @ orient


def _orient(box: tuple[int, int, int, int], turns: int, mirrored: bool) -> tuple[Transform, Box]:
    """Cut out a box, turn it counterclockwise by quarters, then mirror it. Also gives the resulting frame."""
    width, height = box[2] - box[0], box[3] - box[1]
    transform = box_transform(box, (0, 0, width, height))
    for _ in range(turns):
        transform = np.array([[0, 1, 0], [-1, 0, width - 1], [0, 0, 1]]) @ transform
        width, height = height, width
    if mirrored:
        transform = np.array([[-1, 0, width - 1], [0, 1, 0], [0, 0, 1]]) @ transform
    return transform, (0, 0, width, height)


def _measure(query: Pixels, stored: Pixels, transform: Transform) -> Agreement | None:
    """None where no editor would produce this alignment, or it shares too little to be a copy."""
    (a, b), (c, d) = transform[:2, :2]
    area_scale = abs(a * d - b * c)
    if not 1e-3 < area_scale < 1e3 or a * a + b * b + c * c + d * d > area_scale * (
        _MAX_STRETCH + 1 / _MAX_STRETCH
    ):
        return None
    # A stretch follows the sides of one image or the other, so their right angles survive in one direction.
    shear = min(abs(a * b + c * d), abs(a * c + b * d)) / area_scale
    area, _ = shared_polygon(query, stored, transform)
    least, most = sorted([area / stored.size, area / area_scale / query.size])
    if shear > _MAX_SHEAR or least < _MIN_SHARED_OF_BOTH or most < _MIN_SHARED_OF_ONE:
        return None
    return measure_agreement(query, stored, transform)


def _convincing(agreement: Agreement, support: int) -> bool:
    """The fewer keypoints stand behind an alignment, the more the pixels must prove."""
    least = _WITH_KEYPOINTS if support >= _FIRM_SUPPORT else _WITHOUT_KEYPOINTS
    return bool(
        all(found >= needed for found, needed in zip(astuple(agreement), astuple(least), strict=True))
        and agreement.higher + agreement.shading >= _MIN_DETAIL_PLUS_SHADING
        # Two logos in the same shape agree in most of what little they have.
        and agreement.higher >= np.interp(agreement.blocks, _SPARSE_BLOCKS, (_SPARSE_SHARE, least.higher))
    )


def overlap_of(query: Matchable, stored: Matchable, transform: Transform, agreement: float) -> Overlap:
    backward = np.asarray(np.linalg.inv(transform), np.float64)
    mirrored = bool(np.linalg.det(transform) < 0)
    (a, b), (c, d) = backward[:2, :2] * [-1 if mirrored else 1, 1]
    rotation = round(math.degrees(math.atan2(c - b, a + d)), 1)
    corners = outline(query.gray, transform) / frame(stored.gray)[2:]
    return Overlap(
        box=bounds(shared_polygon(query.gray, stored.gray, transform)[1], stored.gray),
        corners=tuple((round(x, 4) + 0.0, round(y, 4) + 0.0) for x, y in corners.tolist()),
        query_box=bounds(shared_polygon(stored.gray, query.gray, backward)[1], query.gray),
        mirrored=mirrored,
        rotation=180.0 if rotation == -180 else rotation + 0.0,
        agreement=round(agreement, 3),
    )


def bounds(polygon: NDArray[Any], gray: Pixels) -> Box:
    fractions = (polygon.astype(float) / frame(gray)[2:]).round(4)
    (left, top), (right, bottom) = fractions.min(axis=0).tolist(), fractions.max(axis=0).tolist()
    return left, top, right, bottom
