"""Where two copies differ by more than resizing, compression, blur and a change of tone explain."""

import cmath
import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.copies.alignment import Layer, Plane, align, blurred, inverse, luma
from vitrail.vision.copies.appearance import slope_of
from vitrail.vision.copies.keypoints import Transform
from vitrail.vision.copies.margins import picture_box
from vitrail.vision.copies.matchable import Matchable
from vitrail.vision.copies.tone import match_tones

_SAME_TONE = 4  # Levels.
_MOST_NOISE = 1.5  # Levels. More than this all over is not noise.
_MOVEMENT_WINDOW = (15, 15)
_GRAY, _OTHER_CAST, _LEAST_TURN = 1.0, 2.0, 0.3  # Levels of color.
_OTHER_HUE = 4.5  # Degrees.
_PURE, _NEARLY_CLIPPED = 25, 105  # Levels from gray, and from the middle of a channel.
_RAW_RENDERING = 2.5  # Programs develop a RAW file differently, so its limits are this much wider.
_NEW_GROUND = 1.5  # A cutout's edge keeps the compression errors of the ground that it was stored on.
_SHRUNK_ALIKE = 0.78  # Without errors of resampling, the limits are this much narrower.
_SMOOTHING = 1.4  # Shrunk by this much, a file's own compression errors hardly show.
_SAME_BLUR, _MUCH_BLUR = 0.15, 0.5
_OTHER_BLUR = 1.2  # No blur is exactly Gaussian, so with much of it the limits are this much wider.
_PALED = 0.85


class Allowance(NamedTuple):
    """How far plain copies differ in one measure. The limit is the product of two sums.

    One is over the pair: `least`, and so much for each level of `noise` and for a change of `tone`.
    The other varies with the place: 1, and so much for each unit of the remaining causes.
    """

    least: float
    noise: float
    tone: float
    slope: float
    """Edges are resampled inexactly."""
    sharp_edge: float
    """The more so in drawings."""
    texture: float
    """Compression spreads its errors around detail."""
    color_edge: float
    """Color is stored at half the resolution."""
    pure_edge: float
    """At the edge of a pure color, that overshoots, is clipped, and so changes gray too."""
    clipping: float
    """Where a change of tone or saturation reached black, white or a pure color."""
    thin_line: float
    """A level or upright line gains or loses by where the thumbnail's pixels fell on it."""


# Fitted on the pairs of bench/verdicts.py, made from Caltech-101.
_ALLOWANCES = {
    "strokes": Allowance(8, 12, 2.3, 0.004, 0.003, 0.03, 0.005, 0.07, 0.01, 0.06),
    "spots": Allowance(2.9, 3.1, 2.7, 0.0075, 0.002, 0.05, 0.005, 0.035, 0.55, 0.26),
    "movement": Allowance(1.1, 0.3, 1, 0.01, 0.01, 0.01, 0.01, 0.02, 0.1, 0.01),
    "color": Allowance(4, 5.5, 20, 0.001, 0.004, 0.001, 0.22, 0.2, 1.2, 0.002),
}


class Tint(NamedTuple):
    """How the colors of the paler image follow from those of the other, all over."""

    a: float
    b: float
    """Each image's distance from gray, in levels."""
    saturation: float
    """The factor, from 0 to 1."""
    hue: float
    """The turn, in degrees."""
    cast: float
    """The levels by which the mean color moved, apart from that factor."""
    a_is_stronger: bool


class Differences:
    """Two images, `a` and `b`, subtracted. Each measure is a map on the grid of `aligned`."""

    def __init__(self, a: Matchable, b: Matchable, transform: Transform) -> None:
        self._leniency = _RAW_RENDERING if a.is_raw != b.is_raw else 1.0
        if a.has_new_ground or b.has_new_ground:
            self._leniency = _NEW_GROUND
        self._aliasing = max(a.aliasing, b.aliasing)
        self.picture_boxes = picture_box(a, b, inverse(transform)), picture_box(b, a, transform)
        layers = [
            Layer(one.rgb.astype(np.float32), box)
            for one, box in zip((a, b), self.picture_boxes, strict=True)
        ]
        on_a = abs(np.linalg.det(transform)) >= 1  # The coarser thumbnail sets what can be compared.
        first = self.aligned = align(layers[0], layers[1], transform, on_a=on_a)
        self.tone, self.tone_from_a = match_tones(first.a, first.b, first.shared)
        self.retoned = self.tone.change > _SAME_TONE
        self._doubt = np.zeros(first.shared.shape, np.float32)
        if self.retoned:
            source = first.a if self.tone_from_a else first.b
            self._doubt = self.tone.doubt(source, 6 + 1.5 * blurred(slope_of(luma(source)), 1))
            # Clipping moves edges, so the first alignment was a little off.
            rgb, box = layers[not self.tone_from_a]
            layers[not self.tone_from_a] = Layer(self.tone.apply(rgb), box)
            self.aligned = align(layers[0], layers[1], first.transform, on_a=on_a)
        self._strictness = 1.0
        if _shrunk_alike(a, b, self.aligned.transform):
            self._aliasing = 0.0
            if a.reduction > _SMOOTHING and not self.retoned and abs(self.aligned.blur) < _SAME_BLUR:
                self._strictness = _SHRUNK_ALIKE
        if abs(self.aligned.blur) > _MUCH_BLUR:
            self._strictness = _OTHER_BLUR
        self.shared = self.aligned.shared > 0
        self._sampled = np.flatnonzero(self.shared)[::13]
        (self.gray_a, self._color_a), (self.gray_b, self._color_b) = map(
            _split, (self.aligned.a, self.aligned.b)
        )

    @cached_property
    def tint(self) -> Tint:
        a, b = (color.ravel()[self._sampled] for color in (self._color_a, self._color_b))
        a_is_stronger = bool(abs(a).mean() >= abs(b).mean())
        strong, pale = (a, b) if a_is_stronger else (b, a)
        factor = complex(np.vdot(strong, pale)) / (float(np.vdot(strong, strong).real) + 0.01 * len(a))
        cast = abs(complex(np.mean(pale - factor.real * strong)))
        hue = abs(math.degrees(cmath.phase(factor)))
        # One small spot of color also makes a picture more than gray.
        strengths = [float(max(abs(one).mean(), np.quantile(abs(one), 0.995) / 6)) for one in (a, b)]
        return Tint(strengths[0], strengths[1], max(factor.real, 0), hue, cast, a_is_stronger)

    @property
    def grayed(self) -> bool:
        pale, strong = sorted(self.tint[:2])
        return pale < _GRAY and strong > pale + _GRAY

    @property
    def paled(self) -> bool:
        return self.tint.saturation < _PALED and abs(self.tint.a - self.tint.b) > _GRAY

    @property
    def hue_changed(self) -> bool:
        """All over, however slightly."""
        turn = math.radians(min(self.tint.hue, 90)) * min(self.tint[:2])
        turned = self.tint.hue > _OTHER_HUE * self._leniency and turn > _LEAST_TURN
        return turned or self.tint.cast > _OTHER_CAST * self._leniency

    @property
    def recolored(self) -> bool:
        return self.hue_changed or self.paled

    @property
    def shape_excess(self) -> float:
        """The largest difference in gray, against its limit."""
        return max(float(excess.max()) for name, excess in self.excess.items() if name != "color")

    @cached_property
    def changed(self) -> NDArray[np.bool_]:
        return np.asarray(np.maximum.reduce(list(self.excess.values())) > 1)

    @cached_property
    def slopes(self) -> tuple[Plane, Plane]:
        return slope_of(self.gray_a), slope_of(self.gray_b)

    @cached_property
    def excess(self) -> dict[str, Plane]:
        """Each measure against its limit. Above 1, the images differ."""
        causes, excess = self.causes(), {}
        for name, measure in self.measures():
            allowance = _ALLOWANCES[name]
            local = measure / (1 + np.tensordot(np.array(allowance[3:], np.float32), causes, 1))
            noise = float(np.minimum(local.ravel()[self._sampled], _MOST_NOISE).mean())
            limit = allowance.least + allowance.noise * noise + allowance.tone * self.tone.change / 50
            excess[name] = local * self.aligned.shared / (limit * self._leniency * self._strictness)
        return excess

    def measures(self) -> Iterator[tuple[str, Plane]]:
        difference = self.gray_a - self.gray_b
        difference = (difference - np.median(difference.ravel()[self._sampled])) * self.aligned.shared
        strokes = blurred(difference, 0.5)
        spots = blurred(strokes, 1.5)
        yield "strokes", abs(strokes)
        yield "spots", abs(spots)
        yield "movement", self._movement(strokes)
        strong, pale = (self._color_a, self._color_b)[:: 1 if self.tint.a_is_stronger else -1]
        # Color bleeds further in from a border than gray does.
        inner = cv2.erode(self.aligned.shared, np.ones((5, 5), np.uint8))
        yield "color", abs(pale - self.tint.saturation * strong) * inner

    def causes(self) -> NDArray[np.float32]:
        """The causes of harmless differences, in the order of an `Allowance`."""
        slope = blurred(np.add(*self.slopes) / 2, 3)
        color = (self._color_a + self._color_b) / 2
        color_edge = cv2.blur(slope_of(color.real.copy()) + slope_of(color.imag.copy()), (11, 11))
        extreme = np.maximum.reduce(cv2.split(abs(self.aligned.a - np.float32(127.5)))) > _NEARLY_CLIPPED
        pure_edge = color_edge * np.minimum(
            1, 3 * cv2.blur((extreme & (abs(color) > _PURE)).astype(np.float32), (7, 7))
        )
        clipping = cv2.blur(self._doubt, (5, 5))
        if 0.2 < self.tint.saturation < 0.9:
            clipping = clipping + (1 - self.tint.saturation) * abs(color) / 4
        return np.array(
            [
                slope,
                slope * slope / 30,
                cv2.blur(slope, (13, 13)),
                color_edge,
                pure_edge,
                clipping,
                self._thin_lines(),
            ]
        )

    def _thin_lines(self) -> Plane:
        """The strength of those that both images have, as far as shrinking may have changed it."""
        along, across = np.full(5, 0.2, np.float32), np.array([-0.5, 0, 1, 0, -0.5], np.float32)
        strengths = []
        for taps in ((along, across), (across, along)):
            a, b = (cv2.sepFilter2D(gray, -1, *taps) for gray in (self.gray_a, self.gray_b))
            strengths.append(np.minimum(abs(a), abs(b)) * (a * b > 0))
        return blurred(np.maximum(*strengths), 2) * np.float32(self._aliasing)

    def _movement(self, difference: Plane) -> Plane:
        """The local shift, in pixels, that would explain the difference."""
        gray, shifts = blurred((self.gray_a + self.gray_b) / 2, 0.5), []
        for across in (0, 1):
            slope = cv2.Sobel(gray, -1, across, 1 - across, ksize=1, scale=0.5) * self.aligned.shared
            pull, mass = (cv2.blur(slope * other, _MOVEMENT_WINDOW) for other in (difference, slope))
            shifts.append(pull / (mass + 4))
        return np.asarray(np.sqrt(shifts[0] ** 2 + shifts[1] ** 2))


def _shrunk_alike(a: Matchable, b: Matchable, transform: Transform) -> bool:
    """Whether each pixel of both thumbnails was made from the same pixels, in the same way."""
    one, other = ((image.original.width, image.original.height, image.original.format) for image in (a, b))
    return one == other and bool((abs(transform - np.eye(3)) < [0.002, 0.002, 0.3]).all())


def _split(rgb: Plane) -> tuple[Plane, Plane]:
    """Gray, and smoothed color as complex numbers: saturation is their size, and hue their angle."""
    gray, *color = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    return gray, blurred(cv2.merge(color) - np.float32(0.5), 3).view(np.complex64)[..., 0]
