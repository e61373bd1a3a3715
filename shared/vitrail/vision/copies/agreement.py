"""Judging a proposed alignment by the pixels: do the two images show the same edges in the same places?"""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.copies.keypoints import Transform
from vitrail.vision.decode import Pixels, resize_to

Slopes: TypeAlias = NDArray[Any]
"""2 × H × W: the slope across, then the slope down."""

_COMPARED_PIXELS = 22_000
_REFINED_PIXELS = 5_000
_DETAIL_BLOCKS, _SHADING_BLOCKS = 250, 120
# Slopes in gray levels per pixel: what compression alone makes, clear detail, and where evening out sets in.
_NOISE, _CLEAR, _STRONG = 0.5, 2.0, 3.0
_NO_MATCH, _FULL_MATCH = 0.5, 0.8  # A block's vote rises from 0 to 1 between these correlations.
_NO_SHADING = 0.015  # With much less energy than this, there is no shading to disagree about.


@dataclass(frozen=True)
class Agreement:
    """Shares of detail that the other image also has. An overlay lowers only its own image's share."""

    higher: float
    lower: float
    blocks: float
    """How many blocks agree, in the direction (across or down) where fewer do."""
    shading: float
    """How well the smooth parts correlate; 1 where there are none."""


def box_transform(source: tuple[float, ...], target: tuple[float, ...]) -> Transform:
    """The map that lays one box (left, top, right, bottom, at pixel edges) on another."""
    scale_x = (target[2] - target[0]) / (source[2] - source[0])
    scale_y = (target[3] - target[1]) / (source[3] - source[1])
    shift_x = target[0] - 0.5 - (source[0] - 0.5) * scale_x
    shift_y = target[1] - 0.5 - (source[1] - 0.5) * scale_y
    return np.array([[scale_x, 0, shift_x], [0, scale_y, shift_y], [0, 0, 1]])


def frame(gray: Pixels) -> tuple[int, int, int, int]:
    return 0, 0, gray.shape[1], gray.shape[0]


def outline(gray: Pixels, transform: Transform) -> NDArray[np.float64]:
    """Where an image's corners land, clockwise from its top left, measured from the target's outer edge."""
    _, _, width, height = frame(gray)
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5
    return np.asarray(corners @ transform[:2, :2].T + transform[:2, 2] + 0.5)


def shared_polygon(source: Pixels, target: Pixels, transform: Transform) -> tuple[float, NDArray[Any]]:
    """The area and the corners of the part of the target that the source covers."""
    corners = outline(source, transform)
    # OpenCV's clipping is unreliable where edges coincide, as they do for most copies.
    bounds = outline(target, np.eye(3)) + 0.013 * np.array([[-1, -2], [3, -1], [2, 3], [-3, 2]])
    area, polygon = cv2.intersectConvexConvex(corners.astype(np.float32), bounds.astype(np.float32))
    if polygon is None or area <= 0:
        return 0.0, np.empty((0, 2))
    return area, polygon.reshape(-1, 2).clip(0, frame(target)[2:])


def measure_agreement(query: Pixels, stored: Pixels, transform: Transform) -> Agreement:
    """Compare slopes block by block over the shared part.

    Plain background counts for nothing, and the middle for more than the rim, where captions and
    watermarks sit. Slopes across and down are judged apart: two pages of text share their lines.
    """
    small, part, _, onto_part = _common_scale(query, stored, transform, _COMPARED_PIXELS)
    matrix, size = (onto_part @ transform @ box_transform(frame(small), frame(query)))[:2], frame(part)[2:]
    warped = cv2.warpAffine(small, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones_like(small), matrix, size, flags=cv2.INTER_NEAREST)
    mask = cv2.erode(covered, np.ones((5, 5), np.uint8), borderValue=(0,)).astype(np.float32)
    a, b = _equally_sharp(warped, part, mask)

    return Agreement(*_compare_detail(a, b), shading=_compare_shading(a, b, mask * ~_clipped(warped, part)))


def _clipped(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.bool_]:
    """Where more brightness or contrast may have burned out the shading that the other image has."""
    lighter, darker = np.maximum(a, b), np.minimum(a, b)
    return np.asarray(((lighter > 242) & (darker > 150)) | ((darker < 10) & (lighter < 80)))


def _compare_detail(a: Slopes, b: Slopes) -> tuple[float, float, float]:
    slopes = np.sqrt([_block_means(a * a, _DETAIL_BLOCKS), _block_means(b * b, _DETAIL_BLOCKS)])
    # Evened out, a product's strong outline cannot hide that what is inside it differs.
    a, b = (one / np.sqrt(_STRONG**2 + cv2.blur((one * one).sum(axis=0), (3, 3))) for one in (a, b))
    product, energy_a, energy_b = (_block_means(terms, _DETAIL_BLOCKS) for terms in (a * b, a * a, b * b))
    correlation = product / np.sqrt(energy_a * energy_b + 1e-9)
    votes = ((correlation - _NO_MATCH) / (_FULL_MATCH - _NO_MATCH)).clip(0, 1)

    # In a faint or smooth image, the little that there is must count.
    noise = np.minimum(_NOISE, 0.25 * slopes.max(axis=(1, 2, 3), keepdims=True))
    centrality = np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) for n in votes.shape[1:])) ** 1.5 + 0.1
    weights = np.sqrt((slopes - noise).clip(0, _CLEAR)) * centrality
    agreed, total = (weights * votes).sum(axis=(2, 3)), weights.sum(axis=(2, 3))
    # A direction with next to no detail takes the other's verdict.
    shares = (agreed + 0.05 * agreed[:, ::-1]) / (total + 0.05 * total[:, ::-1] + 1e-6)
    lower, higher = np.sort(shares.min(axis=1))
    blocks = (votes * (weights.min(axis=0) > 0)).sum(axis=(1, 2)).min()
    return float(higher), float(lower), float(blocks)


def _compare_shading(a: Slopes, b: Slopes, mask: NDArray[Any]) -> float:
    """Correlate the gentle slopes between edges, which a shared watermark on two skies does not explain."""
    steepest = np.maximum((a * a).sum(axis=0), (b * b).sum(axis=0))
    quiet = cv2.erode((steepest < _CLEAR**2).astype(np.float32), np.ones((3, 3), np.uint8)) * mask
    a, b = (_block_means(one * quiet, _SHADING_BLOCKS) for one in (a, b))
    a, b = (one / np.sqrt(np.hypot(one[0], one[1]) + 0.05) for one in (a, b))
    product, energy_a, energy_b = (float(terms.mean()) + _NO_SHADING for terms in (a * b, a * a, b * b))
    return product / math.sqrt(energy_a * energy_b)


def _block_means(planes: Slopes, blocks: int) -> Slopes:
    _, height, width = planes.shape
    side = max(5, round(math.sqrt(height * width / blocks)))
    grid = max(1, width // side), max(1, height // side)
    return np.array([cv2.resize(plane, grid, interpolation=cv2.INTER_AREA) for plane in planes])


def refine(query: Pixels, stored: Pixels, transform: Transform) -> Transform | None:
    """Improve a rough alignment by maximizing the correlation. None if that does not converge."""
    small, part, onto_small, onto_part = _common_scale(query, stored, transform, _REFINED_PIXELS)
    backward = (onto_small @ np.linalg.inv(onto_part @ transform))[:2].astype(np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 2e-3)
    try:
        _, found = cv2.findTransformECC(_relief(part), _relief(small), backward, cv2.MOTION_AFFINE, stop)
        return np.asarray(np.linalg.inv(np.vstack([found, [0, 0, 1]]) @ onto_part) @ onto_small)
    except (cv2.error, np.linalg.LinAlgError):
        return None


def _relief(gray: Pixels) -> NDArray[Any]:
    """Local contrast, capped, so that a caption bar cannot pull an alignment its way."""
    detail = gray.astype(np.float32) - cv2.blur(gray.astype(np.float32), (11, 11))
    return np.asarray(detail / (np.abs(detail) + 12))


def _common_scale(
    query: Pixels, stored: Pixels, transform: Transform, pixels: int
) -> tuple[Pixels, Pixels, Transform, Transform]:
    """The query and the shared part of the stored image at one scale, and the maps from each original."""
    area, polygon = shared_polygon(query, stored, transform)
    left, top = np.floor(polygon.min(axis=0)).astype(int).tolist()
    right, bottom = np.ceil(polygon.max(axis=0)).astype(int).tolist()
    magnification = np.sqrt(abs(np.linalg.det(transform)))
    scale = min(1, 1 / magnification, np.sqrt(pixels / area))

    def shrink(gray: Pixels, factor: float) -> Pixels:
        return resize_to(gray, (max(1, round(gray.shape[1] * factor)), max(1, round(gray.shape[0] * factor))))

    small, part = shrink(query, scale * magnification), shrink(stored[top:bottom, left:right], scale)
    onto_part = box_transform((left, top, right, bottom), frame(part))
    return small, part, box_transform(frame(query), frame(small)), onto_part


def _equally_sharp(a: NDArray[Any], b: NDArray[Any], mask: NDArray[Any]) -> list[Slopes]:
    """Both images' slopes, the sharper one blurred for as long as that helps the match."""

    def slopes(gray: NDArray[Any], blur: float) -> Slopes:
        smooth = cv2.GaussianBlur(gray.astype(np.float32), (0, 0), blur)
        return np.array([cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) * mask for dx in (1, 0)])

    def fit(first: Slopes, second: Slopes) -> float:
        return float((first * second).sum() / np.sqrt((first * first).sum() * (second * second).sum() + 1e-9))

    pair = [slopes(a, 0.6), slopes(b, 0.6)]
    best = fit(*pair)
    if not 0.3 < best < 0.93:
        return pair
    for side, gray in enumerate((a, b)):
        for blur in (1.2, 2.0):
            trial = slopes(gray, blur)
            if (score := fit(trial, pair[1 - side])) < best + 0.02:
                break
            pair[side], best = trial, score
    return pair
