"""Some or all parts of one level: a table to read, narrow and sort, and the pixels they cover."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vitrail.errors import InputError
from vitrail.vision.analysis.characteristics import Characteristics, Column, Ids
from vitrail.vision.analysis.draw import Level
from vitrail.vision.analysis.measures import Labels
from vitrail.vision.tree.stages import OUTSIDE

Range = tuple[float | None, float | None]
"""The lowest and the highest value, both included. None leaves that side open."""

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Parts:
    """`parts["pixels"]` is a column, and iterating gives a dict for each part. An id is the part's label."""

    characteristics: Characteristics
    ids: Ids

    @property
    def level(self) -> Level:
        return self.characteristics.level

    @property
    def columns(self) -> list[str]:
        """The names of the numbers that parts can be sorted and narrowed by."""
        return self.characteristics.names

    @property
    def fields(self) -> list[str]:
        """The keys of a row."""
        return [*self.columns, "color", "neighbor_ids", *(["unit"] if self.characteristics.scale else [])]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, column: str) -> Column:
        return self.characteristics.column(column, self.ids)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        starts, others = self.characteristics.neighbors
        scale = self.characteristics.scale
        for start in range(0, len(self), _ROWS_AT_ONCE):
            some = self.page(start, _ROWS_AT_ONCE)
            cells = [some[name].tolist() for name in self.columns]
            cells += [some.colors(), [others[starts[part] : starts[part + 1]].tolist() for part in some.ids]]
            if scale:
                cells.append([scale.unit] * len(some))
            fields = self.fields
            yield from (dict(zip(fields, row, strict=True)) for row in zip(*cells, strict=True))

    def __repr__(self) -> str:
        return f"<{len(self)} of {self.characteristics.count} {self.level}>"

    def where(self, ranges: Mapping[str, Range] | None = None, /, **more: Range) -> Self:
        """The parts within every range, as in `where(pixels=(100, None), brightness=(40, 80))`."""
        ids = self.ids
        for name, (low, high) in {**(ranges or {}), **more}.items():
            low, high = -math.inf if low is None else low, math.inf if high is None else high
            if not low <= high:
                raise InputError("bad_bounds", f"The bounds on {name[:60]} must run from low to high.")
            values = self.characteristics.column(name, ids)
            ids = ids[(low <= values) & (values <= high)]
        return replace(self, ids=ids)

    def sorted(self, column: str, *, descending: bool = False) -> Self:
        """Equal values keep their order."""
        order = np.argsort(-self[column] if descending else self[column], kind="stable")
        return replace(self, ids=self.ids[order])

    def page(self, offset: int, limit: int) -> Self:
        return replace(self, ids=self.ids[offset : offset + limit])

    def colors(self) -> list[str]:
        """Each part's mean color as #rrggbb."""
        red, green, blue = (np.rint(self[channel]).astype(np.int64) for channel in ("red", "green", "blue"))
        return [f"#{color:06x}" for color in (red << 16 | green << 8 | blue).tolist()]

    def mask(self) -> NDArray[np.bool_]:
        """Whether each working-size pixel belongs to one of these parts."""
        chosen = np.zeros(self.characteristics.count + 1, bool)  # The label -1 picks the spare last entry.
        chosen[self.ids] = True
        return chosen[self.characteristics.labels]

    def labels(self) -> Labels:
        """Each pixel's part, or -1 if it is none of these."""
        return np.where(self.mask(), self.characteristics.labels, np.int32(OUTSIDE))

    def cutout(self) -> NDArray[np.uint8]:
        """The image as RGBA with only these parts. The rest is blank, and not merely hidden."""
        rgba = np.pad(self.characteristics.tree.rgb, ((0, 0), (0, 0), (0, 1)), constant_values=255)
        rgba *= self.mask()[..., None]
        return rgba
