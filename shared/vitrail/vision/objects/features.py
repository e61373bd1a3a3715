"""Local features as they are stored and asked for, by Hamming embedding (Jégou, Douze and Schmid, 2008).

A descriptor is stored as its nearest visual word, and one bit a dimension for the side of the word on which
it lies. A query keeps more: how far to that side, for each of several words.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.decode import Pixels, resize_to
from vitrail.vision.jit import kernel
from vitrail.vision.objects.descriptors import describe_keypoints
from vitrail.vision.objects.detector import Choice, Floats

VOCABULARY_FILE = Path(__file__).with_name("vocabulary.npz")
FEATURE_VERSION = 1
"""Rises with any change to what is stored. Features of two versions are never compared."""
WORDS, BITS = 4096, 64
FEATURE = np.dtype([("code", "<u8"), ("word", "<u2"), ("frame", "u1", 4)])
STORED = Choice(most=142, coarse=0.1, spread=1)
"""Four images' features then fill a page of PostgreSQL."""

ASKED = Choice(most=800, coarse=0.8, spread=0.5)

Features: TypeAlias = NDArray[Any]

_LONGEST_SIDE = 510  # A position is one byte, in steps of two pixels.
_SCALE_STEPS, _LEAST_SCALE = 32, 0.5
_WORDS_ASKED = 4


class Vocabulary(NamedTuple):
    mean: Floats
    projection: Floats
    words: Floats
    spreads: Floats
    """How far a word's descriptors lie from it, in each dimension."""


class Probes(NamedTuple):
    """A query's features. All arrays but `frames` have a row for each, and a column for each word asked."""

    frames: Floats
    words: NDArray[np.int64]
    bits: NDArray[np.uint64]
    """The code that would be nearest, then three bit planes of what a difference in each bit costs."""
    least: Floats
    """The squared distance to that code."""
    unit: Floats
    """What one unit of cost adds to it."""


@cache
def vocabulary() -> Vocabulary:
    with np.load(VOCABULARY_FILE) as arrays:
        return Vocabulary(*(arrays[name].astype(np.float32) for name in Vocabulary._fields))


def stored_view(gray: Pixels) -> Pixels:
    """The pixels that a thumbnail's features refer to: itself, unless it is very long."""
    if (factor := _LONGEST_SIDE / max(gray.shape)) >= 1:
        return gray
    return resize_to(gray, (math.ceil(gray.shape[1] * factor), math.ceil(gray.shape[0] * factor)))


def stored_features(gray: Pixels) -> Features:
    frames, descriptors = describe_keypoints(stored_view(gray), STORED)
    vectors = project(descriptors, *vocabulary()[:2])
    x, y, scale, direction = frames.T
    steps = x / 2, y / 2, _SCALE_STEPS * np.log2(scale / _LEAST_SCALE), direction * 128 / math.pi
    features = np.empty(len(frames), FEATURE)
    features["word"] = words = _nearest_words(vectors, 1)[:, 0]
    features["code"] = _packed(vectors > vocabulary().words[words])
    features["frame"] = np.rint(steps).T.astype(np.int64) % 256
    return features


def frames_of(stored: NDArray[np.uint8]) -> Floats:
    """Stored frames as x, y, scale and direction."""
    frames = stored.astype(np.float32) * np.array([2, 2, 1 / _SCALE_STEPS, math.pi / 128], np.float32)
    frames[:, 2] = _LEAST_SCALE * np.exp2(frames[:, 2])
    return frames


def probes_of(gray: Pixels, count: int) -> Probes:
    frames, descriptors = describe_keypoints(gray, ASKED._replace(most=count), rivals=True)
    vectors = project(descriptors, *vocabulary()[:2])
    words = _nearest_words(vectors, _WORDS_ASKED)
    offsets, spreads = vectors[:, None] - vocabulary().words[words], vocabulary().spreads[words]
    sizes = np.abs(offsets)
    step = sizes.max(axis=2, initial=1e-6) / 7
    costs = (sizes / step[..., None] + 0.5).astype(np.uint8)
    bits = np.stack([_packed(offsets > 0), *(_packed(costs & plane) for plane in (1, 2, 4))], axis=2)
    return Probes(frames, words, bits, np.square(sizes - spreads[..., None]).sum(axis=2), 4 * spreads * step)


def project(descriptors: Floats, mean: Floats, projection: Floats) -> Floats:
    vectors = (descriptors - mean) @ projection
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _packed(flags: NDArray[Any]) -> NDArray[np.uint64]:
    return np.packbits(flags, axis=-1).view("<u8")[..., 0]


def _nearest_words(vectors: Floats, count: int) -> NDArray[np.int64]:
    words = vocabulary().words
    bias = 0.5 * np.einsum("wd,wd->w", words, words)
    # Few rows at a time stay in the processor's cache.
    parts = np.array_split(vectors, len(vectors) // 160 + 1)
    return np.concatenate([_highest(part @ words.T, bias, count) for part in parts])


@kernel
def _highest(products: Floats, bias: Floats, count: int) -> NDArray[np.int64]:
    """The columns of each row's `count` highest values, less the bias, highest first."""
    columns, values = np.zeros((len(products), count), np.int64), np.empty(count, np.float32)
    for row in range(len(products)):
        values[:] = -np.inf
        for start in range(0, len(bias), 64):
            some, less, lowest, higher = products[row, start:], bias[start:], values[-1], 0
            for offset in range(64):  # This loop vectorizes, and mostly spares the next.
                higher += some[offset] - less[offset] > lowest
            if not higher:
                continue
            for offset in range(64):
                value = some[offset] - less[offset]
                if value > values[-1]:
                    at = count - 1
                    while at and value > values[at - 1]:
                        values[at], columns[row, at] = values[at - 1], columns[row, at - 1]
                        at -= 1
                    values[at], columns[row, at] = value, start + offset
    return columns
