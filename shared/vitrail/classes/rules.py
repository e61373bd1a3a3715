"""Rule classes: ranges on the coefficients."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from vitrail.vision.tree.coefficients import Coefficients

Coefficient = Literal["MC", "C", "CR", "IA", "K1", "K2", "K3", "K12", "K23", "K123_MC", "K123_PX", "M", "D"]


class Range(BaseModel):
    """Both ends are included. One may be left open."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    min: FiniteFloat | None = None
    max: FiniteFloat | None = None

    @model_validator(mode="after")
    def _holds_something(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give a min, a max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("the lower end must come first")
        return self

    def __contains__(self, value: float) -> bool:
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)


Ranges = Annotated[
    dict[Coefficient, Range], Field(description='By coefficient, as in `{"IA": {"min": 100, "max": 150}}`.')
]


def meets(coefficients: Coefficients, ranges: Mapping[Coefficient, Range]) -> bool:
    """Whether every coefficient that has a range lies in it."""
    return all(getattr(coefficients, name) in limits for name, limits in ranges.items())
