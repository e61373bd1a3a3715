"""The paper's structurization and blur coefficients, and its twelve-number key."""

# ruff: noqa: N802 - the ratios keep the paper's names

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.key_map import shipped_map

RATIOS = ("K1", "K2", "K3", "K12", "K23", "K123_MC", "K123_PX")
NAMES = ("MC", "C", "CR", "IA", "PX", *RATIOS, "M", "D")
KEY_NAMES = ("C", "CR", "IA", *RATIOS, "M", "D")

# Added before the logarithm, so that an image without microclusters still has a finite key.
_LOG_FLOORS = np.array([1e-5 if name in RATIOS else 1.0 for name in KEY_NAMES])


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


def log_coefficients(coefficients: Coefficients) -> NDArray[np.float64]:
    """The logarithms of the paper's twelve numbers, in the order of KEY_NAMES."""
    values = np.array([getattr(coefficients, name) for name in KEY_NAMES], np.float64)
    return np.asarray(np.log(values + _LOG_FLOORS))


def coefficient_key(coefficients: Coefficients) -> NDArray[np.float32]:
    """The paper's key, to be compared by Euclidean distance.

    The logarithm and the scaling are ours: without them C, which runs into the thousands, would decide alone.
    """
    fitted = shipped_map()
    standardized = (log_coefficients(coefficients) - fitted["coefficient_mean"]) / fitted[
        "coefficient_spread"
    ]
    return standardized.astype(np.float32)
