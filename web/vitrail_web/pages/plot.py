"""The geometry of the scatter plot, in percent of its width and height."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from vitrail.classes.models import Point, ScatterRequest
from vitrail.classes.rules import Range

_TICKS = 5
_MARGIN = 0.04


class Axis(NamedTuple):
    """Logarithmic, since coefficients span several powers of ten. Zero lies on the lower edge."""

    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float]) -> Self:
        logs = [math.log(value) for value in values if value > 0] or [0.0]
        margin = _MARGIN * max(max(logs) - min(logs), 1)
        return cls(min(logs) - margin, max(logs) + margin)

    def at(self, value: float) -> float:
        share = (math.log(value) - self.low) / (self.high - self.low) if value > 0 else 0
        return round(100 * min(max(share, 0), 1), 1)

    def span(self, limits: Range | None) -> tuple[float, float]:
        if limits is None:
            return 0, 100
        return self.at(limits.min or 0), 100 if limits.max is None else self.at(limits.max)

    @property
    def ticks(self) -> dict[float, float]:
        """Round values, each with its position."""
        even = (math.exp(self.low + (self.high - self.low) * (n + 0.5) / _TICKS) for n in range(_TICKS))
        rounded = (float(f"{value:.2g}") for value in even)
        return {value: self.at(value) for value in rounded if 0 < self.at(value) < 100}


class Plot(NamedTuple):
    x: Axis
    y: Axis
    inside: str
    """An SVG path with a dot for each point that meets the ranges."""
    outside: str
    box: tuple[float, float, float, float] | None
    """The ranges on these two axes, as left, right, bottom and top."""


def draw_scatter(points: Sequence[Point], asked: ScatterRequest) -> Plot:
    x, y = Axis.around(point.x for point in points), Axis.around(point.y for point in points)

    def dots(inside: bool) -> str:
        return "".join(f"M{x.at(one.x):g} {100 - y.at(one.y):g}h0" for one in points if one.inside == inside)

    across, up = asked.ranges.get(asked.x), asked.ranges.get(asked.y)
    return Plot(x, y, dots(True), dots(False), (*x.span(across), *y.span(up)) if across or up else None)
