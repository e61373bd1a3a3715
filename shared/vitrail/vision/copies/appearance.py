"""What kind of picture one thumbnail shows, as far as that bears on a verdict."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.decode import Pixels

Rectangle: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

SMALLEST_SHAPE = 12  # Pixels of outline.

_SQUARE = np.ones((3, 3), np.uint8)
_VISIBLE = 3  # Gray levels against the surroundings.
_LEAST_DETAIL = 0.015
_FLAT = 3  # Gray levels between neighbors.
EDGE = 12  # Gray levels per pixel.
_COLORED, _ONE_HUE, _EXACTLY_ONE_HUE = 8, 0.98, 0.99
# The share of color that lightness may leave unexplained, with several hues and with one.
_TINTED = 0.07, 0.35
_UNLIKE_GRAY, _UNLIKE_TINT = 12, 24
_STRAY = 0.03  # The share of a plain line that noise may spoil.


def is_nearly_plain(rgb: Pixels) -> bool:
    """Blank, a gradient, or a speck on a plain ground."""
    detail = cv2.absdiff(cv2.blur(rgb, (3, 3)), cv2.blur(rgb, (15, 15)))
    return bool((np.maximum.reduce(cv2.split(detail)) > _VISIBLE).mean() < _LEAST_DETAIL)


def flat_pixels(gray: Pixels) -> NDArray[np.bool_]:
    return np.asarray(cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, _SQUARE) <= _FLAT)


def flat_share(gray: Pixels) -> float:
    """How much has no texture at all. That is most of a drawing, a page or a product on a plain ground."""
    return float(flat_pixels(gray).mean())


def has_few_tones(gray: Pixels, most: int) -> bool:
    """Whether all that is flat is in so few inks, the ground included."""
    flat = rest = gray[flat_pixels(gray)].astype(int)
    for _ in range(most):
        rest = rest[abs(rest - np.bincount(rest, minlength=1).argmax()) > _FLAT + 1]
    return len(rest) <= 0.01 * len(flat)


def slope_of(plane: NDArray[Any]) -> NDArray[Any]:
    """The steepness at each pixel, in levels per pixel."""
    across, down = (cv2.Sobel(plane, cv2.CV_32F, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0))
    return cv2.magnitude(across, down)


def outlines(slope: NDArray[Any]) -> tuple[int, NDArray[Any]]:
    """The number of connected edges plus one, and a label for each pixel, which is 0 off the edges."""
    return cv2.connectedComponents((slope > EDGE).astype(np.uint8))


def count_shapes(gray: Pixels) -> int:
    return int((np.bincount(outlines(slope_of(gray))[1].ravel())[1:] >= SMALLEST_SHAPE).sum())


def sharpness(gray: Pixels) -> float:
    """By what factor a blur flattens the steepest edges: over 2 if crisp, near 1 if already blurred."""
    soft = cv2.GaussianBlur(gray.astype(np.float32), (0, 0), 1.4)
    before, after = (np.quantile(slope_of(one)[2:-2, 2:-2], 0.99) for one in (gray, soft))
    return float((before + 0.1) / (after + 0.1))


def plain_ground(rgb: Pixels) -> NDArray[Any] | None:
    """The one color around the subject, if there is such a color and much of it."""
    rim = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    color = np.median(rim, axis=0)
    plain = unlike(rim[None], color).mean() < 0.3 and unlike(rgb[::3, ::3], color).mean() < 0.8
    return np.asarray(color) if plain else None


def has_one_hue(rgb: Pixels) -> bool:
    """Whether whatever is not gray is of one hue, as in most products."""
    colors = _colors(rgb)[1]
    colors = colors[abs(colors) > _COLORED]
    return len(colors) < 10 or bool(abs(np.mean(colors / abs(colors))) > _ONE_HUE)


def is_tinted(rgb: Pixels) -> bool:
    """Whether color follows from lightness alone, as in a sepia print or a swatch of cloth."""
    gray, colors = _colors(rgb)
    powers = np.vander(gray / 128 - 1, 6)
    rest = colors - powers @ np.linalg.lstsq(powers, colors)[0]
    strength = abs(colors).mean()
    one_hue = abs(colors.mean()) > _EXACTLY_ONE_HUE * strength - 0.1
    return bool(strength > 0.4 and abs(rest).mean() < _TINTED[bool(one_hue)] * strength + 0.35)


def _colors(rgb: Pixels) -> tuple[NDArray[Any], NDArray[Any]]:
    """Gray levels, and colors as complex numbers, of some thousand small areas."""
    small = cv2.resize(rgb, (36, 36), interpolation=cv2.INTER_AREA)
    gray, red, blue = cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb).reshape(-1, 3).T.astype(float)
    return gray, red - 128 + 1j * (blue - 128)


def inside_border(rgb: Pixels) -> Rectangle:
    """The frame without those plain margins that end at a straight edge, as a border does."""
    left, top, right, bottom = 0, 0, rgb.shape[1], rgb.shape[0]
    for _ in range(2):  # A border may have been put around another.
        part = rgb[top:bottom, left:right]
        across = part.swapaxes(0, 1)
        widths = [_border_width(lines) for lines in (across, part, across[::-1], part[::-1])]
        if (
            not any(widths)
            or min(right - left - widths[0] - widths[2], bottom - top - widths[1] - widths[3]) < 24
        ):
            break
        left, top, right, bottom = left + widths[0], top + widths[1], right - widths[2], bottom - widths[3]
    return left, top, right, bottom


def unlike(rgb: NDArray[Any], color: NDArray[Any]) -> NDArray[np.bool_]:
    """Where an image clearly is not of this color. Thumbnails keep tints less exactly than gray."""
    difference = np.asarray(rgb, np.float32) - color.astype(np.float32)
    gray = cv2.cvtColor(difference, cv2.COLOR_RGB2GRAY)
    return np.asarray(
        (abs(gray) > _UNLIKE_GRAY) | (np.maximum.reduce(cv2.split(abs(difference))) > _UNLIKE_TINT)
    )


def _border_width(lines: Pixels) -> int:
    edge = lines[0]
    if min(lines.shape[:2]) < 24 or (np.ptp(edge[2:-2], axis=0) > 2 * _UNLIKE_TINT).any():
        return 0
    color = np.median(edge, axis=0)
    if unlike(lines[:1], color).mean() > _STRAY:
        return 0
    other = unlike(lines[: len(lines) // 2], color)
    marked = np.flatnonzero(other.mean(axis=1) > _STRAY)
    if not len(marked):
        return 0
    # Compression rings beside an edge, so the margin may seem to end a few pixels early.
    first, last = np.flatnonzero(other.any(axis=0))[[0, -1]]
    straight = np.flatnonzero(other[marked[0] : marked[0] + 6, first : last + 1].mean(axis=1) > 0.5)
    return int(marked[0] + straight[0]) if len(straight) and last - first > 0.4 * len(edge) else 0
