"""Laying two copies on one grid, exactly and equally sharp, so that they can be subtracted."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.copies.agreement import box_transform, frame
from vitrail.vision.copies.appearance import Rectangle
from vitrail.vision.copies.keypoints import Transform
from vitrail.vision.jit import summing_kernel

Plane: TypeAlias = NDArray[Any]

_LEAST_SHARED = 200  # Pixels.
_STEPS = 7
_SETTLED_PIXELS, _SETTLED_BLUR = 0.04, 0.04
_MOST_BLUR = 16.0
_MOST_DRIFT = 6.0  # In pixels. A fit that wanders further has followed something else.
_TERMS = 10  # Six for position, one for blur, three for tone.


@dataclass(frozen=True, eq=False)
class Aligned:
    """Two images, `a` and `b`, on the grid of one of them."""

    a: Plane
    b: Plane
    """RGB, as floats. The sharper one has been blurred to match."""
    shared: NDArray[np.uint8]
    """1 where both show the picture."""
    onto_a: Transform
    onto_b: Transform
    """From the grid to each thumbnail."""
    blur: float
    """How much more blurred `b` was than `a`: the variance of a Gaussian, in pixels of the grid."""
    comparable: bool
    """False if they share too few pixels. `shared` is then everything, and means nothing."""

    @property
    def transform(self) -> Transform:
        """From `a` to `b`."""
        return np.asarray(self.onto_b @ np.linalg.inv(self.onto_a))


class Layer(NamedTuple):
    """A thumbnail as floats, and the part of it to compare."""

    rgb: Plane
    box: Rectangle


def align(a: Layer, b: Layer, transform: Transform, *, on_a: bool) -> Aligned:
    """Improve a transform from `a` to `b` that is right to within two pixels or so. `on_a` picks the grid."""
    if not on_a:
        turned = align(b, a, inverse(transform), on_a=True)
        return replace(
            turned, a=turned.b, b=turned.a, onto_a=turned.onto_b, onto_b=turned.onto_a, blur=-turned.blur
        )
    # A thumbnail's pixel is the mean over a square, whose variance is a twelfth of its area.
    moving = blurred(b.rgb, (abs(np.linalg.det(transform)) - 1) / 12)
    transform, blur = _fit(luma(a.rgb), luma(moving), _shared(a, b, transform, 4), transform)
    warped = _warp(moving, transform, frame(a.rgb)[2:], cv2.INTER_CUBIC)
    shared = _shared(a, b, transform, 2 + round(2.2 * math.sqrt(max(abs(blur) - 0.3, 0))))
    if not (comparable := bool(shared.sum() >= _LEAST_SHARED)):
        shared = np.ones_like(shared)
    return Aligned(
        blurred(a.rgb, blur), blurred(warped, -blur), shared, np.eye(3), transform, blur, comparable
    )


def inverse(transform: Transform) -> Transform:
    return np.asarray(np.linalg.inv(transform), np.float64)


def blurred(image: Plane, variance: float) -> Plane:
    """A Gaussian blur. No variance, or less, leaves the image as it is."""
    if variance <= 0.005:
        return image
    if variance < 0.45:  # A sampled Gaussian this narrow would blur too little.
        taps = np.array([variance / 2, 1 - variance, variance / 2], np.float32)
        return cv2.sepFilter2D(image, -1, taps, taps)
    reach = 2 * math.ceil(2.7 * math.sqrt(variance)) + 1
    return cv2.GaussianBlur(image, (reach, reach), math.sqrt(variance))


def luma(rgb: Plane) -> Plane:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def area_of(box: Rectangle, onto: Transform, size: tuple[int, int]) -> NDArray[np.uint8]:
    """1 at those pixels of a grid that `onto` takes into the box."""
    inside = np.ones((box[3] - box[1], box[2] - box[0]), np.uint8)
    matrix = (box_transform(box, frame(inside)) @ onto)[:2]
    return np.asarray(
        cv2.warpAffine(inside, matrix, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP), np.uint8
    )


def _shared(a: Layer, b: Layer, transform: Transform, rim: int) -> NDArray[np.uint8]:
    """Where both have a picture, but for a rim, in which pixels are mixed with what lies outside."""
    size = frame(a.rgb)[2:]
    shared = area_of(a.box, np.eye(3), size) & area_of(b.box, transform, size)
    square = np.ones((2 * rim + 1, 2 * rim + 1), np.uint8)
    return np.asarray(cv2.erode(shared, square, borderValue=(0,)), np.uint8)


def _warp(image: Plane, transform: Transform, size: tuple[int, int], interpolation: int) -> Plane:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, transform[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _fit(fixed: Plane, moving: Plane, shared: NDArray[np.uint8], start: Transform) -> tuple[Transform, float]:
    """Gauss-Newton steps on position, blur and tone together, in which large differences count little."""
    height, width = fixed.shape
    to_unit = box_transform(frame(fixed), (-0.5, -0.5, 1.5, 1.5))  # The grid, from -1 to 1.
    transform, blur, tone = start, 0.0, np.zeros(3)
    for step in range(_STEPS if shared.sum() >= _LEAST_SHARED else 0):
        warped = _warp(moving, transform, (width, height), cv2.INTER_CUBIC)
        one, other = blurred(fixed, 1 + max(blur, 0)), blurred(warped, 1 + max(-blur, 0))
        if step == 0:
            (mean, spread), (other_mean, other_spread) = (
                np.ravel(cv2.meanStdDev(x, mask=shared)) for x in (one, other)
            )
            gain = (spread + 1) / (other_spread + 1)
            tone[:2] = mean - gain * (other_mean - 128), gain * 128
        products = _normal_equations(one, other, shared, tone)
        matrix, wanted = products[:_TERMS, :_TERMS], products[:_TERMS, _TERMS]
        change = np.linalg.solve(matrix + np.diag(1e-4 * matrix.diagonal() + 1e-2), wanted)
        shift = np.vstack([change[:6].reshape(2, 3), np.zeros(3)])
        transform = transform @ (np.eye(3) + shift @ to_unit)
        blur = float(np.clip(blur - change[6], -_MOST_BLUR, _MOST_BLUR))
        tone += change[7:]
        if abs(shift).sum(axis=1).max() < _SETTLED_PIXELS and abs(change[6]) < _SETTLED_BLUR * (
            1 + abs(blur)
        ):
            break
    drift = (np.linalg.inv(start) @ transform - np.eye(3)) @ np.linalg.inv(to_unit)
    return (transform, blur) if abs(drift).sum(axis=1).max() < 2 * _MOST_DRIFT else (start, 0.0)


@summing_kernel
def _normal_equations(fixed: Plane, moving: Plane, shared: NDArray[np.uint8], tone: Plane) -> Plane:
    """The weighted products of all terms. The last is the difference that the others must explain."""
    height, width = fixed.shape
    terms = np.empty((_TERMS + 1, (height // 2) * (width // 2 + 1)), np.float32)
    count = 0
    for y in range(1, height - 1, 2):
        for x in range(1 + (y >> 1 & 1), width - 1, 2):
            if not shared[y, x]:
                continue
            level = moving[y, x] / 128 - 1
            gain = (tone[1] + 2 * tone[2] * level) / 128
            left = fixed[y, x - 1] + gain * moving[y, x - 1]
            right = fixed[y, x + 1] + gain * moving[y, x + 1]
            above = fixed[y - 1, x] + gain * moving[y - 1, x]
            below = fixed[y + 1, x] + gain * moving[y + 1, x]
            across, down = (right - left) / 4, (below - above) / 4
            bend = (left + right + above + below) / 4 - fixed[y, x] - gain * moving[y, x]
            difference = fixed[y, x] - tone[0] - level * (tone[1] + level * tone[2])
            weight = 1 / np.sqrt(9 + 0.1 * (across * across + down * down) + difference * difference)
            u, v = (2 * x + 1) / width - 1, (2 * y + 1) / height - 1
            row = (
                across * u,
                across * v,
                across,
                down * u,
                down * v,
                down,
                bend,
                1.0,
                level,
                level * level,
                difference,
            )
            for term in range(_TERMS + 1):
                terms[term, count] = weight * row[term]
            count += 1
    products = np.empty((_TERMS + 1, _TERMS + 1))
    for i in range(_TERMS + 1):
        for j in range(i + 1):
            total = np.float32(0)
            for sample in range(count):
                total += terms[i, sample] * terms[j, sample]
            products[i, j] = products[j, i] = total
    return products
