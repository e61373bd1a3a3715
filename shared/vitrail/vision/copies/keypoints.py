"""Guessing how one image lies on another from ORB keypoints."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.decode import Pixels
from vitrail.vision.jit import count_bits, kernel

Transform: TypeAlias = NDArray[np.float64]
"""A 3 × 3 affine map between two images' pixel coordinates, in which pixel centers are whole numbers."""

_COUNT = 500
_MAX_DISTANCE = 64  # Of 256 bits.
_MAX_MATCHES = 160
_MIN_SUPPORT = 5
_SUPPORT_FOR_AFFINE = 12
_ATTEMPTS = 2  # The best fit may be a watermark that the two images carry in different places.
_INLIER_PIXELS = 3.0


@dataclass(frozen=True, eq=False)
class Keypoints:
    frames: NDArray[np.float32]
    """One row a keypoint: x, y, size, and direction in radians."""
    descriptors: NDArray[np.uint64]
    """4 × N, so that one descriptor is compared with many in vector instructions."""


def find_keypoints(gray: Pixels) -> Keypoints:
    points: Any = ()
    if min(gray.shape) >= 24:
        detector = cv2.ORB.create(
            _COUNT,
            scaleFactor=1.25,
            nlevels=6,
            edgeThreshold=8,
            scoreType=cv2.ORB_FAST_SCORE,
            fastThreshold=12,
        )
        stretched = cv2.normalize(gray, np.empty_like(gray), 0, 255, cv2.NORM_MINMAX)
        points, descriptors = detector.detectAndCompute(stretched, None)
    if not points:
        return Keypoints(np.empty((0, 4), np.float32), np.empty((4, 0), np.uint64))
    frames = np.empty((len(points), 4), np.float32)
    frames[:, :2] = cv2.KeyPoint.convert(points)
    frames[:, 2] = [point.size for point in points]
    frames[:, 3] = np.radians([point.angle for point in points])
    return Keypoints(frames, descriptors.view(np.uint64).T.copy())


def fit_transforms(source: Keypoints, target: Keypoints) -> Iterator[tuple[int, Transform]]:
    """Yield maps from source to target that several matches support, each with the number of those."""
    pairs = _match(source.descriptors, target.descriptors)
    start, end = source.frames[pairs[:, 0]], target.frames[pairs[:, 1]]
    for _ in range(_ATTEMPTS):
        group = _largest_group(start, end)
        if len(group) < _MIN_SUPPORT:
            return
        estimate = cv2.estimateAffine2D if len(group) >= _SUPPORT_FOR_AFFINE else cv2.estimateAffinePartial2D
        matrix, inliers = estimate(
            start[group, :2], end[group, :2], ransacReprojThreshold=_INLIER_PIXELS, maxIters=100
        )
        if matrix is not None and (support := int(inliers.sum())) >= _MIN_SUPPORT:
            yield support, np.vstack([matrix, [0, 0, 1]])
            group = group[inliers.ravel() > 0]
        start, end = np.delete(start, group, axis=0), np.delete(end, group, axis=0)


@kernel
def _match(source: NDArray[np.uint64], target: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Pairs of descriptors that are each other's nearest, closest first."""
    # A distance and an index share one integer, so that a plain minimum finds both.
    unmatched = 1 << 30
    nearest_target = np.full(source.shape[1], unmatched)
    nearest_source = np.full(target.shape[1], unmatched)
    t0, t1, t2, t3 = target[0], target[1], target[2], target[3]
    for i in range(source.shape[1]):
        s0, s1, s2, s3 = source[0, i], source[1, i], source[2, i], source[3, i]
        nearest = unmatched
        for j in range(len(t0)):
            bits = count_bits(s0 ^ t0[j]) + count_bits(s1 ^ t1[j])
            distance = int(np.int64(bits + count_bits(s2 ^ t2[j]) + count_bits(s3 ^ t3[j]))) << 16
            nearest = min(nearest, distance | j)
            nearest_source[j] = min(nearest_source[j], distance | i)
        nearest_target[i] = nearest
    pairs = np.empty((_MAX_MATCHES, 2), np.int64)
    count = 0
    for i in np.argsort(nearest_target):
        if nearest_target[i] >> 16 > _MAX_DISTANCE or count == _MAX_MATCHES:
            break
        j = nearest_target[i] & 0xFFFF
        if nearest_source[j] & 0xFFFF == i:
            pairs[count] = i, j
            count += 1
    return pairs[:count]


@kernel
def _largest_group(start: NDArray[np.float32], end: NDArray[np.float32]) -> NDArray[np.int64]:
    """The most matches that roughly agree with the turn, scale and shift that one of them implies."""
    count = len(start)
    scale, turn = end[:, 2] / start[:, 2], end[:, 3] - start[:, 3]
    cos, sin = np.cos(turn), np.sin(turn)
    best, members = np.empty(0, np.int64), np.empty(count, np.int64)
    for seed in range(count):
        size = 0
        for other in range(count):
            if cos[seed] * cos[other] + sin[seed] * sin[other] < 0.88:
                continue
            if not 0.6 < scale[other] / scale[seed] < 1.67:
                continue
            dx = (start[other, 0] - start[seed, 0]) * scale[seed]
            dy = (start[other, 1] - start[seed, 1]) * scale[seed]
            miss_x = end[seed, 0] + cos[seed] * dx - sin[seed] * dy - end[other, 0]
            miss_y = end[seed, 1] + sin[seed] * dx + cos[seed] * dy - end[other, 1]
            if miss_x**2 + miss_y**2 < 25 + 0.09 * (dx**2 + dy**2):
                members[size] = other
                size += 1
        if size > len(best):
            best = members[:size].copy()
    return best
