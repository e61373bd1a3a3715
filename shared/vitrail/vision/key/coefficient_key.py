"""The paper's key: twelve of an image's coefficients."""

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.key.key_map import shipped_map
from vitrail.vision.tree.coefficients import RATIOS, Coefficients

KEY_NAMES = ("C", "CR", "IA", *RATIOS, "M", "D")

# Added before the logarithm, so that an image without microclusters still has a finite key.
_LOG_FLOORS = np.array([1e-5 if name in RATIOS else 1.0 for name in KEY_NAMES])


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
