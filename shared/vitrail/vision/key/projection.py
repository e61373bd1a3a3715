"""The fitted map from features to the search key."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from vitrail.vision.key.features import COLOR, STRUCTURE
from vitrail.vision.key.key_map import shipped_map
from vitrail.vision.key.layers import Layer, layer, map_with_correction
from vitrail.vision.key.pooling import Floats
from vitrail.vision.key.vector import DEFAULT_COLOR, KEY_DIMENSIONS, STRUCTURE_DIMENSIONS, Key

Network = tuple[Layer, Layer, Layer]


def search_key(features: Floats, networks: tuple[Network, Network] | None = None) -> Key:
    """The key of a feature vector, under the shipped map unless another is given."""
    structure, color = networks or _shipped_networks()
    key = np.empty(KEY_DIMENSIONS, np.float32)
    map_with_correction(features[STRUCTURE], structure, 1 - DEFAULT_COLOR, key[:STRUCTURE_DIMENSIONS])
    map_with_correction(features[COLOR], color, DEFAULT_COLOR, key[STRUCTURE_DIMENSIONS:])
    return key


def networks_of(fitted: Mapping[str, Floats]) -> tuple[Network, Network]:
    """From the arrays of a map file."""

    def network(name: str, features: slice) -> Network:
        return (
            layer(fitted[f"{name}_reduce"], mean=fitted["mean"][features]),
            layer(fitted[f"{name}_hidden"], fitted[f"{name}_bias"]),
            layer(np.concatenate([fitted[f"{name}_direct"], fitted[f"{name}_correction"]])),
        )

    return network("structure", STRUCTURE), network("color", COLOR)


@cache
def _shipped_networks() -> tuple[Network, Network]:
    return networks_of(shipped_map())
