"""The change of tone between two aligned copies: one smooth curve, as brightness, contrast and gamma make."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.copies.alignment import Plane, luma

_SAMPLES = 1500
_KNOTS = np.linspace(0, 255, 9)
_LEVELS = np.arange(256)
_HATS = np.array([np.interp(_LEVELS, _KNOTS, row) for row in np.eye(len(_KNOTS))]).T
_BENDS = np.diff(np.eye(len(_KNOTS)), 2, axis=0)
_STIFFNESS = _BENDS.T @ _BENDS + 1e-4 * np.eye(len(_KNOTS))
_DARKEST, _LIGHTEST = 5, 249  # Beyond these, a level may have been clipped.
_CLEARLY_CLIPPED, _STRAIGHT = 8, 5  # Levels.
_WORTHWHILE = 0.75  # A curve that leaves more of the error than this has only been fitted to noise.
_OUT_OF_GAMUT = 0.012  # The share of pixels in which coarsely stored color alone overshoots.
_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True, eq=False)
class Tone:
    """How a target's levels follow from a source's."""

    curve: NDArray[Any]
    """The target's level for each of the source's, before clipping."""
    by_channel: bool
    """Whether it applies to red, green and blue. If not, it applies to gray alone."""
    change: float
    """The levels by which it moves the picture's lights or darks."""
    is_straight: bool
    """Whether brightness and contrast alone would make it."""
    gain: float
    """Above 1 if the target has more contrast."""
    lost: float
    """The share of the source that is clipped in the target."""

    def apply(self, rgb: Plane) -> Plane:
        """The source with the target's tones."""
        if self.by_channel:
            return np.asarray(self._curved(rgb))
        gray = luma(rgb)
        return np.asarray(rgb + cv2.cvtColor(self._curved(gray) - gray, cv2.COLOR_GRAY2RGB))

    def doubt(self, rgb: Plane, spread: Plane) -> Plane:
        """By how many levels `apply` may be off, where each pixel mixes levels that are `spread` apart."""
        spread = cv2.cvtColor(spread, cv2.COLOR_GRAY2RGB)
        mixed = cv2.addWeighted(self.apply(rgb + spread), 0.5, self.apply(rgb - spread), 0.5, 0)
        return luma(cv2.absdiff(mixed, self.apply(rgb)))

    def _curved(self, plane: Plane) -> Plane:
        levels = cv2.convertScaleAbs(np.maximum(plane, 0))
        return cv2.LUT(levels, self.curve.clip(0, 255).astype(np.float32))


def match_tones(a: Plane, b: Plane, shared: NDArray[np.uint8]) -> tuple[Tone, bool]:
    """The change from one image to the other, and whether it starts from `a`."""
    places = np.flatnonzero(shared)
    places = places[(np.arange(_SAMPLES) * 0.618034 % 1 * len(places)).astype(int)]
    first, second = (rgb.reshape(-1, 3)[places].clip(0, 255) for rgb in (a, b))
    # At an edge, a pixel mixes levels that the curve treated apart.
    steps = cv2.morphologyEx(luma(a) + luma(b), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    trust = 1 / (1 + steps.ravel()[places] / 40)
    # No curve undoes clipping, so start from the image that has less of it.
    forward = _clipped(first).mean() <= _clipped(second).mean()
    return _fit_tone(*((first, second) if forward else (second, first)), trust), bool(forward)


def _clipped(levels: Plane) -> NDArray[np.bool_]:
    return np.asarray((levels < _DARKEST) | (levels > _LIGHTEST))


def _fit_tone(source: Plane, target: Plane, trust: Plane) -> Tone:
    gray, target_gray = source @ _WEIGHTS, target @ _WEIGHTS

    def error(curve: Plane, by_channel: bool) -> float:
        guess = np.interp(source if by_channel else gray, _LEVELS, curve.clip(0, 255))
        return float(np.minimum(abs((guess @ _WEIGHTS if by_channel else guess) - target_gray), 12) @ trust)

    neutral = 1 / (1 + (np.ptp(source, axis=1) / 30) ** 2)
    of_gray = _fit_curve(gray, target_gray, trust * neutral)
    curve, by_channel = of_gray, False
    if abs(of_gray - _LEVELS)[(gray + 0.5).astype(int)].mean() > 1:
        of_channels = _fit_curve(source.ravel(), target.ravel(), trust.repeat(3) / 3)
        curve, by_channel = min([(of_channels, True), (of_gray, True)], key=lambda one: error(*one))
        if error(of_gray, False) < 0.9 * error(curve, True):
            curve, by_channel = of_gray, False
    if error(curve, by_channel) > _WORTHWHILE * error(_LEVELS, False):
        curve = _LEVELS.astype(float)
    levels = np.sort(source.ravel() if by_channel else gray)
    usual = levels[np.linspace(0.03 * len(levels), 0.97 * len(levels), 24).astype(int)]
    moved = np.interp(usual, _LEVELS, curve)
    gain = np.cov(usual, moved)[0, 1] / (usual.var(ddof=1) + 1e-6)
    limit = 127.5 + _CLEARLY_CLIPPED * max(gain, 1) ** 1.5
    lost = np.average(abs(np.interp(gray, _LEVELS, curve) - 127.5) > limit, weights=trust)
    if by_channel:
        beyond = (abs(np.interp(source, _LEVELS, curve) - 127.5) > limit).any(axis=1)
        lost = max(lost, np.average(beyond, weights=trust) - _OUT_OF_GAMUT)
    return Tone(
        curve,
        by_channel,
        change=float(abs(moved.clip(0, 255) - usual).max()),
        is_straight=bool(abs(moved - moved.mean() - gain * (usual - usual.mean())).max() < _STRAIGHT),
        gain=float(gain),
        lost=float(lost),
    )


def _fit_curve(source: Plane, target: Plane, trust: Plane) -> NDArray[Any]:
    """Robust least squares. Where there are no samples, the curve runs straight on."""
    levels = (source + 0.5).astype(int)
    shifts = target - source
    clipped = _clipped(target)
    weights = trust * ~clipped
    for spread in (8, 4, 2, 2):
        mass, pull = (np.bincount(levels, one, 256) for one in (weights, weights * shifts))
        matrix = _HATS.T @ (mass[:, None] * _HATS) + _STIFFNESS
        fitted = _HATS @ np.linalg.solve(matrix, _HATS.T @ pull)
        misses = shifts - fitted[levels]
        # Where the curve has run past black or white, samples say nothing of how far.
        inside = abs(levels + fitted[levels] - 127.5) < np.where(clipped, 126, 120)
        weights = trust * np.where(inside, 1, 0.02 * ~clipped) / (1 + (misses / spread) ** 2)
    return np.maximum.accumulate(_LEVELS + fitted)
