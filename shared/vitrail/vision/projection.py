"""The fitted map from features to the search key."""

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.features import COLOR, STRUCTURE
from vitrail.vision.jit import kernel
from vitrail.vision.key import Key, join_parts
from vitrail.vision.key_map import shipped_map

Floats = NDArray[np.float32]


def search_key(features: Floats) -> Key:
    fitted = shipped_map()
    centered = features - fitted["mean"]
    return join_parts(
        project(centered[STRUCTURE], fitted["structure"]), project(centered[COLOR], fitted["color"])
    )


@kernel
def project(vector: Floats, matrix: Floats) -> Floats:
    """`vector @ matrix`, without waking a BLAS thread pool in every worker."""
    result = np.zeros(matrix.shape[1], np.float32)
    for row in range(len(vector)):
        weight = vector[row]
        for column in range(len(result)):
            result[column] += weight * matrix[row, column]
    return result
