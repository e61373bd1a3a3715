"""Describing keypoints as RootSIFT does: by the directions of the slopes around each, seen upright."""

import math

import numpy as np

from vitrail.vision.decode import Pixels
from vitrail.vision.jit import kernel
from vitrail.vision.objects.detector import Choice, Floats, detect

_SIDE, _SPACING = 16, 0.85  # Slopes a side, and how far apart they are, in the keypoint's scale.
_POOLS, _DIRECTIONS = 5, 8
DIMENSIONS = _POOLS * _POOLS * _DIRECTIONS

_TURN_SIDE, _TURN_SPACING, _TURN_BINS = 11, 0.9, 36
_RIVAL = 0.75


def _bells(side: int, centers: Floats, width: float) -> Floats:
    """A Gaussian over a square for each point of a grid."""
    along = np.exp(-0.5 * ((np.arange(side)[:, None] - (side - 1) / 2 - centers) / width) ** 2)
    return np.kron(along, along).astype(np.float32)


_POOLING = _bells(_SIDE, np.linspace(-6, 6, _POOLS, dtype=np.float32), 1.4)
_POOLING *= _bells(_SIDE, np.zeros(1, np.float32), 8)
_TURN_WEIGHTS = _bells(_TURN_SIDE, np.zeros(1, np.float32), 2.3).reshape(_TURN_SIDE, _TURN_SIDE)


def describe_keypoints(gray: Pixels, choice: Choice, *, rivals: bool = False) -> tuple[Floats, Floats]:
    """Frames (x, y, scale, and direction in radians) and descriptors, one row a keypoint.

    With `rivals`, a keypoint whose direction is in doubt comes once for each of the two likeliest.
    """
    frames, slopes = [np.empty((0, 4), np.float32)], [np.empty((0, _POOLS * _POOLS), np.float32)]
    for image, stride, peaks in detect(gray, choice):
        if len(peaks):
            turned = _turned(image, peaks, _TURN_WEIGHTS, _RIVAL if rivals else 2.0)
            slopes.append(_slopes(image, turned).reshape(-1, _SIDE * _SIDE) @ _POOLING)
            frames.append(turned * np.array([stride, stride, stride, 1], np.float32))
    pooled = np.concatenate(slopes).reshape(-1, DIMENSIONS)
    return np.concatenate(frames), np.sqrt(pooled / (pooled.sum(axis=1, keepdims=True) + 1e-6))


@kernel
def _sample(image: Floats, x: float, y: float, step: float, direction: float, patch: Floats) -> None:
    """Fill a square patch from a turned grid around a point."""
    side, (height, width), flat = len(patch), image.shape, image.ravel()
    cos, sin = np.float32(step * math.cos(direction)), np.float32(step * math.sin(direction))
    half, zero = np.float32((side - 1) / 2), np.float32(0)
    last_x, last_y = np.float32(width - 1.01), np.float32(height - 1.01)
    one, down = np.uint64(1), np.uint64(width)
    for row in range(side):
        u = np.float32(x) - half * cos - (np.float32(row) - half) * sin
        v = np.float32(y) - half * sin + (np.float32(row) - half) * cos
        for column in range(side):
            across, along = min(max(u, zero), last_x), min(max(v, zero), last_y)
            left, top = np.int32(across), np.int32(along)
            across, along = across - np.float32(left), along - np.float32(top)
            at = np.uint64(top * width + left)
            upper = flat[at] + across * (flat[at + one] - flat[at])
            lower = flat[at + down] + across * (flat[at + down + one] - flat[at + down])
            patch[row, column] = upper + along * (lower - upper)
            u, v = u + cos, v + sin


@kernel
def _turned(image: Floats, peaks: Floats, weights: Floats, rival: float) -> Floats:
    """The frames of the peaks, each turned the way that most slopes around it rise."""
    frames, count = np.empty((2 * len(peaks), 4), np.float32), 0
    patch = np.empty((_TURN_SIDE + 2, _TURN_SIDE + 2), np.float32)
    votes, smooth = np.empty(_TURN_BINS, np.float32), np.empty(_TURN_BINS + 2, np.float32)
    for peak in peaks:
        _sample(image, peak[0], peak[1], peak[2] * _TURN_SPACING, 0.0, patch)
        votes[:] = 0
        for y in range(_TURN_SIDE):
            for x in range(_TURN_SIDE):
                dx, dy = patch[y + 1, x + 2] - patch[y + 1, x], patch[y + 2, x + 1] - patch[y, x + 1]
                vote = weights[y, x] * math.sqrt(dx * dx + dy * dy)
                place = _turns(dx, dy) * _TURN_BINS
                lower = int(place)
                votes[lower % _TURN_BINS] += vote * (1 + lower - place)
                votes[(lower + 1) % _TURN_BINS] += vote * (place - lower)
        for _ in range(4):
            smooth[1:-1], smooth[0], smooth[-1] = votes, votes[-1], votes[0]
            for at in range(_TURN_BINS):
                votes[at] = smooth[at] + smooth[at + 1] + smooth[at + 2]
        first, second = int(np.argmax(votes)), -1
        for at in range(_TURN_BINS):
            is_peak = votes[at - 1] < votes[at] >= votes[(at + 1) % _TURN_BINS]
            if (
                is_peak
                and at != first
                and votes[at] > max(rival * votes[first], votes[second] * (second >= 0))
            ):
                second = at
        for at in (first, second):
            if at >= 0:
                before, after = votes[at - 1], votes[(at + 1) % _TURN_BINS]
                place = at + 0.5 * (before - after) / (before + after - 2 * votes[at] - 1e-6)
                frames[count, :3], frames[count, 3] = peak[:3], place * 2 * math.pi / _TURN_BINS
                count += 1
    return frames[:count]


@kernel
def _turns(dx: float, dy: float) -> float:
    """The direction as a fraction of a turn, within a third of a degree, at a tenth of atan2's cost."""
    ratio = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + 1e-9)
    turns = ratio * (0.125 + 0.0434 * (1 - ratio))
    turns = 0.25 - turns if abs(dy) > abs(dx) else turns
    turns = 0.5 - turns if dx < 0 else turns
    return 1 - turns if dy < 0 else turns


@kernel
def _slopes(image: Floats, frames: Floats) -> Floats:
    """For each frame and each of eight directions, how steeply its patch rises that way."""
    slopes = np.empty((len(frames), _DIRECTIONS, _SIDE * _SIDE), np.float32)
    patch = np.empty((_SIDE + 2, _SIDE + 2), np.float32)
    dx, dy, floor = np.empty((3, _SIDE * _SIDE), np.float32)
    for number, frame in enumerate(frames):
        _sample(image, frame[0], frame[1], frame[2] * _SPACING, frame[3], patch)
        for y in range(_SIDE):
            for x in range(_SIDE):
                dx[y * _SIDE + x] = patch[y + 1, x + 2] - patch[y + 1, x]
                dy[y * _SIDE + x] = patch[y + 2, x + 1] - patch[y, x + 1]
        for at in range(_SIDE * _SIDE):  # A slope counts for the directions within 53° of its own.
            floor[at] = np.float32(0.6) * math.sqrt(dx[at] * dx[at] + dy[at] * dy[at])
        for direction in range(_DIRECTIONS):
            angle, out = 2 * math.pi * direction / _DIRECTIONS, slopes[number, direction]
            cos, sin = np.float32(math.cos(angle)), np.float32(math.sin(angle))
            for at in range(_SIDE * _SIDE):
                out[at] = max(cos * dx[at] + sin * dy[at] - floor[at], np.float32(0))
    return slopes
