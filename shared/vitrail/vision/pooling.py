"""Two ways to sum up many samples in a vector of fixed length."""

import math
from typing import Any

import numpy as np
from numpy import float32, uint32
from numpy.typing import NDArray

from vitrail.vision.jit import kernel, summing_kernel

Floats = NDArray[np.float32]
Samples = NDArray[np.floating[Any]]

# Added to every variance. It keeps a blank image finite, and noise in a still channel from counting.
_LEAST_VARIANCE = 0.01


def histogram(weights: Samples, *axes: tuple[Samples, int]) -> Floats:
    """The square root of a joint histogram that sums to 1.

    An axis is each sample's position, and a count of bins. Bins sit at positions 0, 1, 2... A sample is
    shared between the two nearest, so that small shifts matter little.
    """
    positions, bins = zip(*axes, strict=True)
    return _histogram(np.ascontiguousarray(weights, float32), np.array(positions, float32), np.array(bins))


@kernel
def _histogram(weights: Floats, positions: Floats, bins: NDArray[np.int64]) -> Floats:
    offsets = np.zeros(1 << len(bins), uint32)
    length = 1
    for axis in range(len(bins)):
        for corner in range(1 << axis):
            offsets[corner + (1 << axis)] = offsets[corner] + length
        length *= bins[axis]
    # A row of shares for each corner of the box of bins around a sample.
    shares = np.empty((len(offsets), len(weights)), float32)
    first = np.zeros(len(weights), uint32)
    total = 1e-9
    for sample in range(len(weights)):
        shares[0, sample] = weights[sample]
        total += weights[sample]
    fractions = np.empty(len(weights), float32)
    for axis in range(len(bins)):
        last, stride = float32(bins[axis] - 1.001), offsets[1 << axis]
        for sample in range(len(weights)):
            position = min(max(positions[axis, sample], float32(0)), last)
            fractions[sample] = position - float32(np.int32(position))
            first[sample] += np.int32(position) * stride
        for corner in range(1 << axis):
            near, far = shares[corner], shares[corner + (1 << axis)]
            for sample in range(len(weights)):
                far[sample] = near[sample] * fractions[sample]
                near[sample] -= far[sample]
    counts = np.zeros(length, float32)
    for sample in range(len(weights)):
        for corner in range(len(offsets)):
            counts[first[sample] + offsets[corner]] += shares[corner, sample]
    for at in range(length):
        counts[at] = math.sqrt(counts[at] / total)
    return counts


def moments(*channels: Samples) -> Floats:
    """How channels vary together: the Cholesky factor of their covariance, then their means.

    Each argument is channels × samples; n channels in all give n (n + 3) / 2 numbers. The factor's diagonal
    is taken in logarithms and its rows are scaled. That ranks images about as well as the matrix logarithm,
    the usual way to compare covariances, and needs no eigenvectors.
    """
    return _moments(np.concatenate(channels, dtype=float32))


@summing_kernel
def _moments(channels: Floats) -> Floats:
    count, samples = channels.shape
    result = np.empty(count * (count + 3) // 2, float32)
    factor = np.zeros((count, count))
    at = 0
    for row in range(count):
        values = channels[row]
        mean = values.sum() / float32(samples)
        result[len(result) - count + row] = mean / 3
        for sample in range(samples):
            values[sample] -= mean
        for column in range(row + 1):
            product = float32(0)
            for sample in range(samples):
                product += values[sample] * channels[column, sample]
            rest = covariance = product / samples
            for earlier in range(column):
                rest -= factor[row, earlier] * factor[column, earlier]
            if column < row:
                factor[row, column] = rest / factor[column, column]
        own = factor[row, row] = math.sqrt(max(rest, 0) + _LEAST_VARIANCE)
        scale = 1 / (6 * math.sqrt(own * math.sqrt(covariance + _LEAST_VARIANCE)))
        for column in range(row):
            result[at + column] = factor[row, column] * scale
        result[at + row] = math.log(own) / 4
        at += row + 1
    return result
