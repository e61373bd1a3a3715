"""Fit the map from features to the search key: python -m bench.fit_key CALTECH101_FOLDER

Each part of the key is fitted alone, in two steps. Discriminant analysis finds the directions in which
images differ most, relative to how much views of one image, class or material differ. A small non-linear
correction is then trained to bring those views together. With --hold-out, every third class is kept out of
the fit and scored, and nothing is written: that is how to judge a change.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from bench import views
from bench.contrastive import train_correction
from bench.retrieval import precision

from vitrail.vision.coefficients import log_coefficients
from vitrail.vision.decode import Picture, decode
from vitrail.vision.features import BLOCKS, COLOR, STRUCTURE, features
from vitrail.vision.key import KEY_DIMENSIONS, STRUCTURE_DIMENSIONS
from vitrail.vision.key_map import MAP_FILE
from vitrail.vision.projection import search_key
from vitrail.vision.tree import decompose

EDITS, PARTS, MATERIALS, SAMPLES = 2, 3, 2, 3
WHOLE = 1 + EDITS
# For each part: its features, and the sizes of its reduction, its hidden layer and its share of the key.
SHAPES = {
    "structure": (STRUCTURE, 160, 384, STRUCTURE_DIMENSIONS),
    "color": (COLOR, 80, 256, KEY_DIMENSIONS - STRUCTURE_DIMENSIONS),
}
RIDGE = 0.2
EMPHASIS = 0.25  # The power of its discriminating strength by which each direction is scaled.


@dataclass
class Examples:
    classes: np.ndarray
    photos: np.ndarray  # photo × (original, edits, parts) × feature
    surfaces: np.ndarray  # photo × material × sample × feature
    log_coefficients: np.ndarray

    def of(self, chosen):
        return Examples(*(array[chosen] for array in vars(self).values()))


def read_examples(folder):
    def described(rgb):
        return features(decompose(Picture(rgb, rgb.shape[1], rgb.shape[0], "raw")))

    def example(number, path):
        picture, random = decode(path), np.random.default_rng(number)
        altered = [alter(picture.rgb, random) for alter in [views.edited] * EDITS + [views.part] * PARTS]
        materials = [views.surfaces(picture.rgb, random, SAMPLES) for _ in range(MATERIALS)]
        return (
            path.parent.name,
            [described(rgb) for rgb in [picture.rgb, *altered]],
            [[described(rgb) for rgb in samples] for samples in materials],
            log_coefficients(decompose(picture).coefficients),
        )

    rows = [example(number, path) for number, path in enumerate(sorted(folder.glob("*/*.jpg")))]
    names, *arrays = map(np.array, zip(*rows, strict=True))
    return Examples(np.unique(names, return_inverse=True)[1], *arrays)


def scatter(vectors):
    vectors = vectors.reshape(-1, vectors.shape[-1])
    return (vectors.T @ vectors).astype(float) / len(vectors)


def scatter_within(groups):
    return scatter(groups - groups.mean(axis=1, keepdims=True)) * groups.shape[1] / (groups.shape[1] - 1)


def discriminants(between, within, count):
    within = within + RIDGE * np.trace(within) / len(within) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    strengths, directions = np.linalg.eigh(whiten.T @ between @ whiten)
    return (whiten @ (directions[:, -count:] * strengths[-count:] ** EMPHASIS)[:, ::-1]).astype(np.float32)


def fit_part(classes, photos, surfaces, reduced, hidden, dimensions):
    wholes, parts = photos[:, :WHOLE].mean(axis=1), photos[:, WHOLE:].mean(axis=1)
    centers = np.array([wholes[classes == number].mean(axis=0) for number in classes])
    between = 2 * scatter(centers) + scatter(wholes) / 2 + scatter(parts)
    within = scatter(wholes - centers) + 0.3 * scatter_within(photos[:, :WHOLE])
    within += scatter_within(photos[:, [0, *range(WHOLE, WHOLE + PARTS)]])
    # Photos alone give the best linear key for photos. Training is tied to it, and free on surfaces.
    anchors = photos @ discriminants(between, within, dimensions)
    reduce = discriminants(
        between + scatter(surfaces.mean(axis=1)) / 4, within + scatter_within(surfaces) / 2, reduced
    )
    reduce /= (photos @ reduce).std()
    layers = train_correction(classes, photos @ reduce, surfaces @ reduce, anchors, WHOLE, hidden)
    return {"reduce": reduce} | layers


def fit(examples, without=None):
    """The arrays of a map file. `without` names a block that the map must not use."""
    mean = examples.photos.mean(axis=(0, 1))
    used = np.ones_like(mean)
    used[BLOCKS.get(without, slice(0))] = 0
    photos = (examples.photos - mean) * used
    surfaces = (examples.surfaces.reshape(-1, SAMPLES, len(mean)) - mean) * used
    fitted = {
        "mean": mean,
        "coefficient_mean": examples.log_coefficients.mean(axis=0),
        "coefficient_spread": examples.log_coefficients.std(axis=0),
    }
    for name, (span, *sizes) in SHAPES.items():
        layers = fit_part(examples.classes, photos[..., span], surfaces[..., span], *sizes)
        fitted |= {f"{name}_{layer}": array.astype(np.float16) for layer, array in layers.items()}
    return fitted


def held_out_scores(examples, fitted):
    """The mAP for classes, for parts of one photo, and for samples of one material."""
    fitted = {name: np.ascontiguousarray(array, np.float32) for name, array in fitted.items()}

    def score(vectors, classes):
        keys = np.array([search_key(vector, fitted) for vector in vectors])
        return precision(keys @ keys.T, classes)[0]

    def score_groups(groups):
        return score(np.concatenate(groups), np.repeat(np.arange(len(groups)), groups.shape[1]))

    return (
        score(examples.photos[:, 0], examples.classes),
        score_groups(examples.photos[:, WHOLE:]),
        score_groups(examples.surfaces[:, 0]),
    )


def report(examples, blocks):
    held = examples.classes % 3 == 0
    print("| key | classes | parts | materials |\n|---|---|---|---|")
    for block in [None, *blocks]:
        scores = held_out_scores(examples.of(held), fit(examples.of(~held), block))
        print("| {} | {:.3f} | {:.3f} | {:.3f} |".format(f"without {block}" if block else "whole", *scores))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hold-out", action="store_true", help="score held-out classes and write nothing")
    parser.add_argument(
        "--blocks", action="store_true", help="the same, refitting without each block in turn"
    )
    arguments = parser.parse_args()
    examples = read_examples(arguments.folder)
    if arguments.hold_out or arguments.blocks:
        report(examples, BLOCKS if arguments.blocks else [])
    else:
        np.savez_compressed(MAP_FILE, **fit(examples))


if __name__ == "__main__":
    main()
