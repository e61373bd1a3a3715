"""Fitted linear maps, applied to one vector at a time without waking a BLAS thread pool in every worker."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint32
from numpy.typing import NDArray

from vitrail.vision.jit import kernel, summing_kernel
from vitrail.vision.key.pooling import Floats

_Numbers = NDArray[np.floating[Any]]


class Layer(NamedTuple):
    """Weights are 16 bits with a scale for each row, since reading them takes longer than using them."""

    weights: NDArray[np.int16]
    scales: Floats
    bias: Floats


def layer(matrix: _Numbers, bias: _Numbers | float = 0, mean: _Numbers | float = 0) -> Layer:
    """The map `(vector - mean) @ matrix + bias`."""
    exact = matrix.astype(np.float64)
    scales = np.maximum(np.abs(exact).max(axis=1), 1e-20) / np.iinfo(np.int16).max
    weights = np.round(exact / scales[:, None])
    shift = (weights * (scales * mean)[:, None]).sum(axis=0)
    return Layer(
        np.ascontiguousarray(weights, np.int16), scales.astype(float32), (bias - shift).astype(float32)
    )


@kernel
def map_linearly(vector: Floats, only: Layer, share: float, part: Floats) -> None:
    """Fill a part of a key, scaled so that its squares sum to `share`."""
    _fill(_apply(vector, only), share, part)


@kernel
def map_with_correction(
    vector: Floats, layers: tuple[Layer, Layer, Layer], share: float, part: Floats
) -> None:
    """The same by a reduction, one layer of rectified units, and a last layer that reads both."""
    reduction, hidden, last = layers
    reduced = _apply(vector, reduction)
    rectified = _apply(reduced, hidden)
    both = np.empty(len(reduced) + len(rectified), float32)
    for at in range(len(both)):
        both[at] = reduced[at] if at < len(reduced) else max(rectified[at - len(reduced)], float32(0))
    _fill(_apply(both, last), share, part)


@kernel
def _fill(direction: Floats, share: float, part: Floats) -> None:
    squares = 0.0
    for value in direction:
        squares += value * value
    for at in range(len(part)):
        part[at] = direction[at] * float32(np.sqrt(share / max(squares, 1e-30)))


@summing_kernel
def _apply(vector: Floats, layer: Layer) -> Floats:
    weights, scales, bias = layer
    if len(vector) != len(weights):
        raise ValueError("The map was fitted to other features. Run bench.fit_key and bench.fit_copy_key.")
    # Histograms and rectified units are full of zeros, whose rows need not be read.
    rows, factors = np.zeros(len(vector) + 4, uint32), np.zeros(len(vector) + 4, float32)
    count = uint32(0)
    for row in range(len(vector)):
        rows[count], factors[count] = row, vector[row] * scales[row]
        count = uint32(count + (vector[row] != 0))
    result = bias.copy()
    for at in range(0, count, 4):
        one, two, three, four = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        a, b, c, d = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
        for column in range(len(result)):
            first = a * float32(weights[one, column]) + b * float32(weights[two, column])
            result[column] += first + c * float32(weights[three, column]) + d * float32(weights[four, column])
    return result
