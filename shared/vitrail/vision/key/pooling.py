"""Two ways to sum up many samples in a vector of fixed length."""

import math

import numpy as np
from numpy import float32, uint32, uint64
from numpy.typing import NDArray

from vitrail.vision.jit import kernel, summing_kernel
from vitrail.vision.quads import load, quad, store

Floats = NDArray[np.float32]
Indexes = NDArray[np.int64]

# Added to every variance. It keeps a blank image finite, and noise in a constant channel from counting.
_LEAST_VARIANCE = 0.01


@kernel
def histogram(samples: Floats, bins: Indexes) -> Floats:
    """The square root of a joint histogram, over two axes or more, that sums to 1.

    The first row of `samples` holds their weights, and each other row their positions on one axis. An axis
    has its `bins` at positions 0, 1, 2... A sample is shared between the two nearest, so that small shifts
    matter little.
    """
    count = samples.shape[1]
    offsets = np.zeros(1 << len(bins), uint32)
    length = 1
    for axis in range(len(bins)):
        for corner in range(1 << axis):
            offsets[corner + (1 << axis)] = offsets[corner] + length
        length *= bins[axis]
    # A row of shares for each corner of the box of bins around a sample.
    shares = np.empty((len(offsets), count), float32)
    first = np.zeros(count, uint32)
    for sample in range(count):
        shares[0, sample] = samples[0, sample]
    fractions = np.empty(count, float32)
    for axis in range(len(bins)):
        positions, last, stride = samples[axis + 1], float32(bins[axis] - 1.001), offsets[1 << axis]
        for sample in range(count):
            position = min(max(positions[sample], float32(0)), last)
            fractions[sample] = position - float32(np.int32(position))
            first[sample] += np.int32(position) * stride
        for corner in range(1 << axis):
            near, far = shares[corner], shares[corner + (1 << axis)]
            for sample in range(count):
                far[sample] = near[sample] * fractions[sample]
                near[sample] -= far[sample]
    # Sum four corners at once in a quad at the sample's first bin, then add each lane to its own bin.
    counts = np.zeros(length, float32)
    for corner in range(0, len(offsets), 4):
        a, b, c, d = shares[corner], shares[corner + 1], shares[corner + 2], shares[corner + 3]
        gathered = np.zeros((length, 4), float32)
        for sample in range(count):
            at = first[sample]
            store(gathered, at, load(gathered, at) + quad(a[sample], b[sample], c[sample], d[sample]))
        for lane in range(4):
            shifted = counts[offsets[corner + lane] :]
            for start in range(len(shifted)):
                shifted[start] += gathered[start, lane]
    scale = float32(1) / (counts.sum() + float32(1e-9))
    for index in range(length):
        counts[index] = np.sqrt(counts[index] * scale)
    return counts


@summing_kernel
def moments(channels: Floats, chosen: Indexes, centered: bool) -> Floats:
    """How some channels vary together: the Cholesky factor of their covariance, then their means.

    `channels` is channels × samples, and n chosen ones give n (n + 3) / 2 numbers. The factor's diagonal is
    taken in logarithms and its rows are scaled. That ranks images about as well as the matrix logarithm, the
    usual way to compare covariances, and needs no eigenvectors.

    Unless `centered`, each sample also counts negated. The means are then 0, and are left out.
    """
    count, samples = len(chosen), channels.shape[1]
    triangle = count * (count + 1) // 2
    result = np.empty(triangle + count * centered, float32)
    # Both axes are padded with zeros, so that the products below need no remainder loop.
    values = np.zeros((count + 3, (samples + 31) // 32 * 32), float32)
    for row in range(count):
        given, own, mean = channels[chosen[row]], values[row], float32(0)
        if centered:
            for sample in range(samples):
                mean += given[sample]
            mean /= float32(samples)
            result[triangle + row] = mean / 3
        for sample in range(samples):
            own[sample] = given[sample] - mean

    factor, products = np.zeros((count, count)), np.empty(count + 3)
    at = 0
    for row in range(count):
        for column in range(0, row + 1, 4):
            a = b = c = d = float32(0)
            for place in range(uint64(values.shape[1])):
                value = values[row, place]
                a += value * values[column, place]
                b += value * values[column + 1, place]
                c += value * values[column + 2, place]
                d += value * values[column + 3, place]
            products[column], products[column + 1], products[column + 2], products[column + 3] = a, b, c, d
        covariance = products[row] / samples
        for column in range(row + 1):
            rest = products[column] / samples
            for earlier in range(column):
                rest -= factor[row, earlier] * factor[column, earlier]
            if column < row:
                factor[row, column] = rest / factor[column, column]
        diagonal = factor[row, row] = math.sqrt(max(rest, 0) + _LEAST_VARIANCE)
        scale = 1 / (6 * math.sqrt(diagonal * math.sqrt(covariance + _LEAST_VARIANCE)))
        for column in range(row):
            result[at + column] = factor[row, column] * scale
        result[at + row] = math.log(diagonal) / 4
        at += row + 1
    return result
