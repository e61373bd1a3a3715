"""The fitted map from features to the search key."""

import numpy as np

from vitrail.vision.features import COLOR, STRUCTURE
from vitrail.vision.jit import summing_kernel
from vitrail.vision.key import Key, join_parts
from vitrail.vision.key_map import shipped_map
from vitrail.vision.pooling import Floats


def search_key(features: Floats, fitted: dict[str, Floats] | None = None) -> Key:
    """The key of a feature vector, under the shipped map unless another is given."""
    fitted = fitted or shipped_map()
    centered = features - fitted["mean"]
    return join_parts(
        _part(centered[STRUCTURE], fitted, "structure"), _part(centered[COLOR], fitted, "color")
    )


def _part(centered: Floats, fitted: dict[str, Floats], name: str) -> Floats:
    """A linear reduction, then a linear map plus a correction from one layer of rectified units."""
    reduced = _project(centered, fitted[f"{name}_reduce"])
    hidden = np.maximum(_project(reduced, fitted[f"{name}_hidden"]) + fitted[f"{name}_bias"], 0)
    return _project(reduced, fitted[f"{name}_direct"]) + _project(hidden, fitted[f"{name}_correction"])


@summing_kernel
def _project(vector: Floats, matrix: Floats) -> Floats:
    """`vector @ matrix`, without waking a BLAS thread pool in every worker."""
    result = np.zeros(matrix.shape[1], np.float32)
    for row in range(len(matrix)):
        weight = vector[row]
        if weight != 0:
            for column in range(len(result)):
                result[column] += weight * matrix[row, column]
    return result
