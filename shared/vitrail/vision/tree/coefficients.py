"""The paper's structurization and blur coefficients."""

# ruff: noqa: N802 - the ratios keep the paper's names

from dataclasses import dataclass

RATIOS = ("K1", "K2", "K3", "K12", "K23", "K123_MC", "K123_PX")
NAMES = ("MC", "C", "CR", "IA", "PX", *RATIOS, "M", "D")


@dataclass(frozen=True, slots=True)
class Coefficients:
    """Counts of microclusters (MC), clusters (C), regions (CR), areas (IA) and pixels (PX).

    M is the mean size of an area in pixels and D the population standard deviation of those sizes.
    A ratio whose divisor is 0 is 0.
    """

    MC: int
    C: int
    CR: int
    IA: int
    PX: int
    M: float
    D: float

    @property
    def K1(self) -> float:
        return _ratio(self.C, self.MC)

    @property
    def K2(self) -> float:
        return _ratio(self.CR, self.C)

    @property
    def K3(self) -> float:
        return _ratio(self.IA, self.CR)

    @property
    def K12(self) -> float:
        return _ratio(self.CR, self.MC)

    @property
    def K23(self) -> float:
        return _ratio(self.IA, self.C)

    @property
    def K123_MC(self) -> float:
        return _ratio(self.IA, self.MC)

    @property
    def K123_PX(self) -> float:
        return _ratio(self.IA, self.PX)

    @property
    def blur(self) -> dict[str, float]:
        """The blur coefficients, each under the name of the ratio that it inverts."""
        return {name: _ratio(1, getattr(self, name)) for name in RATIOS}

    def as_dict(self) -> dict[str, float]:
        """The counts, the seven ratios, M and D."""
        return {name: getattr(self, name) for name in NAMES}


def _ratio(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else 0.0
