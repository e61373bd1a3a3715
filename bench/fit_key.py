"""Fit the map from features to the search key: python -m bench.fit_key CALTECH101_FOLDER"""

import argparse
from pathlib import Path

import numpy as np

from vitrail.vision.coefficients import log_coefficients
from vitrail.vision.features import COLOR, STRUCTURE, features
from vitrail.vision.key import KEY_DIMENSIONS, STRUCTURE_DIMENSIONS
from vitrail.vision.key_map import MAP_FILE
from vitrail.vision.tree import decompose


def discriminants(vectors, classes, count):
    means = np.array([vectors[classes == name].mean(axis=0) for name in np.unique(classes)])
    within = np.cov((vectors - means[classes]).T)
    within += 3 * np.trace(within) / len(within) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    return whiten @ np.linalg.eigh(np.cov((vectors @ whiten).T))[1][:, : -count - 1 : -1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("*/*.jpg"))
    classes = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    described = [(features(tree), log_coefficients(tree.coefficients)) for tree in map(decompose, paths)]
    vectors, logs = map(np.array, zip(*described, strict=True))
    color = discriminants(vectors[:, COLOR], classes, KEY_DIMENSIONS - STRUCTURE_DIMENSIONS)
    np.savez_compressed(
        MAP_FILE,
        mean=vectors.mean(axis=0),
        structure=discriminants(vectors[:, STRUCTURE], classes, STRUCTURE_DIMENSIONS).astype(np.float16),
        color=color.astype(np.float16),
        coefficient_mean=logs.mean(axis=0),
        coefficient_spread=logs.std(axis=0),
    )


if __name__ == "__main__":
    main()
