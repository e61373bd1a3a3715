"""A file's own sample values: the scale that turns deep ones into brightness, and their totals by pixel."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.decode.color import usual_white
from vitrail.vision.decode.signal import signal_range

# Near-white takes no part by default, so the brightest signal stays a little below it.
_HEADROOM = 0.05
_SPAN_IN_NOISE = 20
_ROWS_AT_ONCE = 256


class Extent(NamedTuple):
    """What the choice of a scale needs to know of one page."""

    low: float
    high: float
    noise: float
    is_float: bool

    @classmethod
    def of(cls, samples: NDArray[Any]) -> Self:
        rows = np.atleast_3d(samples[:: len(samples) // 64 + 1])[..., 0].astype(np.float64)
        with np.errstate(all="ignore"):
            steps = np.abs(np.diff(rows, axis=1))
        steps = steps[np.isfinite(steps)]
        noise = float(np.median(steps)) if steps.size else 0
        low, high = signal_range(samples) or (0, 0)
        return cls(low, high, noise, samples.dtype.kind == "f")


def common_range(extents: Iterable[Extent]) -> tuple[float, float] | None:
    """The values that become black and white, so that all the pages' signal lies between them.

    Black is 0, which keeps ratios. Only negative values move it, or a narrow band that is more than noise,
    as in a thermal image.
    """
    if not (extents := list(extents)):
        return None
    low, high = min(one.low for one in extents), max(one.high for one in extents)
    span = high - low
    if span and (low < 0 or _SPAN_IN_NOISE * max(one.noise for one in extents) < span < high / 4):
        step = _step(span)
        return _down(low - _HEADROOM * span, step), -_down(-high - _HEADROOM * span, step)
    if high <= 0:
        return (0, 1) if high == 0 else (2 * high, 0)
    white = -_down(-high * (1 + _HEADROOM), _step(high))
    return 0, min(white, usual_white(high, all(one.is_float for one in extents)) or white)


def _step(value: float) -> float:
    """Two significant digits."""
    return float(10.0 ** (math.floor(math.log10(value)) - 1))


def _down(value: float, step: float) -> float:
    return float(f"{math.floor(value / step) * step:.12g}")


class Intensities(NamedTuple):
    """Of the samples behind each working-size pixel. A color sample counts as the mean of its channels."""

    total: NDArray[np.float64]
    samples: NDArray[Any]
    lowest: NDArray[Any]
    highest: NDArray[Any]

    @classmethod
    def of(cls, samples: NDArray[Any], shape: tuple[int, ...]) -> Self:
        """Samples that are not finite are left out."""
        tops, lefts = (
            np.rint(np.arange(cells) * (side / cells)).astype(np.intp)
            for cells, side in zip(shape[:2], samples.shape, strict=False)
        )
        tops = np.append(tops, len(samples))
        rows_at_once = max(1, _ROWS_AT_ONCE * shape[0] // len(samples))
        found = cls(*(np.empty(shape[:2], kind) for kind in (np.float64, np.int32, np.float32, np.float32)))
        for row in range(0, shape[0], rows_at_once):
            edges = tops[row : row + rows_at_once + 1]
            strip = np.atleast_3d(samples[edges[0] : edges[-1]])[..., :3].mean(axis=2, dtype=np.float64)
            finite = np.isfinite(strip)
            strip[~finite] = np.nan
            ways: list[tuple[np.ufunc, NDArray[Any]]] = [
                (np.add, np.nan_to_num(strip)),
                (np.add, finite.astype(np.int32)),
                (np.fmin, strip),
                (np.fmax, strip),
            ]
            for into, (combine, values) in zip(found, ways, strict=True):
                by_row = combine.reduceat(values, edges[:-1] - edges[0], axis=0)
                into[row : row + rows_at_once] = combine.reduceat(by_row, lefts, axis=1)
        return found

    def by_part(self, labels: NDArray[np.int32], count: int) -> dict[str, NDArray[Any]]:
        inside = labels >= 0
        parts = labels[inside]
        total, samples = (np.bincount(parts, values[inside], count) for values in (self.total, self.samples))
        lowest, highest = np.full((2, count), np.nan, np.float32)
        np.fmin.at(lowest, parts, self.lowest[inside])
        np.fmax.at(highest, parts, self.highest[inside])
        return {
            "intensity": total / np.maximum(samples, 1),
            "intensity_min": np.nan_to_num(lowest),
            "intensity_max": np.nan_to_num(highest),
            "intensity_total": total,
        }
