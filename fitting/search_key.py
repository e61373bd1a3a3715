"""Fit the map from features to the search key: python -m fitting.search_key CALTECH101_FOLDER

Each part of the key is fitted alone, in two steps. Discriminant analysis finds the directions in which
images differ most, relative to how much views of one image, class or material differ. A small non-linear
correction is then trained to bring those views together. With --hold-out, every third class is kept out of
the fit and scored, and nothing is written: that is how to judge a change.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from bench.retrieval import precision

from fitting import views
from fitting.contrastive import train_correction
from vitrail.vision.decode import Picture, decode
from vitrail.vision.key import KEY_DIMENSIONS, STRUCTURE_DIMENSIONS
from vitrail.vision.key.coefficient_key import log_coefficients
from vitrail.vision.key.features import BLOCKS, COLOR, STRUCTURE, features
from vitrail.vision.key.key_map import MAP_FILE
from vitrail.vision.key.projection import networks_of, search_key
from vitrail.vision.tree.decomposition import decompose

# A photo's views are the original and then these. The first WHOLE show all of it.
ALTERATIONS = [views.edited] * 2 + [views.part] * 3 + [views.distant] * 2
WHOLE, NEAR, FAR, GRAY = 3, range(3, 6), range(6, 8), (2, 5, 7)
MATERIALS, SAMPLES = 2, 3
# For each part: its features, and its dimensions in the key, its extra directions, and its hidden units.
SHAPES = {
    "structure": (STRUCTURE, STRUCTURE_DIMENSIONS, 64, 384),
    "color": (COLOR, KEY_DIMENSIONS - STRUCTURE_DIMENSIONS, 40, 256),
}
RIDGE = 0.2
EMPHASIS = 0.25  # Each direction is scaled by its discriminating strength to this power.


@dataclass
class Examples:
    classes: np.ndarray
    photos: np.ndarray  # photo × view × feature
    surfaces: np.ndarray  # photo × material × sample × feature
    log_coefficients: np.ndarray

    def of(self, chosen):
        return Examples(*(array[chosen] for array in vars(self).values()))


def read_examples(folder):
    def described(rgb):
        return features(decompose(Picture(rgb, rgb.shape[1], rgb.shape[0], "raw")))

    def half_gray(rgb):
        """Structure as read from a gray copy, so that this part of the key learns to ignore color."""
        return np.concatenate([described(views.gray(rgb))[STRUCTURE], described(rgb)[COLOR]])

    def example(number, path):
        picture, random = decode(path), np.random.default_rng(number)
        altered = [alter(picture.rgb, random) for alter in ALTERATIONS]
        materials = [views.surfaces(picture.rgb, random, SAMPLES) for _ in range(MATERIALS)]
        return (
            path.parent.name,
            [(half_gray if n in GRAY else described)(rgb) for n, rgb in enumerate([picture.rgb, *altered])],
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


def class_means(vectors, classes):
    """For each vector, the mean of its class."""
    numbers, places = np.unique(classes, return_inverse=True)
    return np.array([vectors[classes == number].mean(axis=0) for number in numbers])[places]


def discriminants(between, within, count):
    within = within + RIDGE * np.trace(within) / len(within) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    strengths, directions = np.linalg.eigh(whiten.T @ between @ whiten)
    return (whiten @ (directions[:, -count:] * strengths[-count:] ** EMPHASIS)[:, ::-1]).astype(np.float32)


def fit_part(classes, photos, surfaces, dimensions, extra, hidden):
    wholes, overall = photos[:, :WHOLE].mean(axis=1), photos.mean(axis=1)
    between = 2 * scatter(class_means(overall, classes)) + 1.5 * scatter(overall)
    within = scatter(wholes - class_means(wholes, classes)) + 0.3 * scatter_within(photos[:, :WHOLE])
    within += scatter_within(photos[:, [0, *NEAR]]) + scatter_within(photos[:, [0, *FAR]])
    # The first directions are the best linear key for photos. The rest help the correction with materials.
    materials = surfaces.mean(axis=1)
    directions = (
        discriminants(between, within, dimensions),
        discriminants(
            scatter(materials - materials.mean(axis=0)), scatter_within(surfaces) + within / 10, extra
        ),
    )
    reduce = np.hstack(
        [directions[0] / (photos @ directions[0]).std(), directions[1] / (surfaces @ directions[1]).std()]
    )
    layers = train_correction(classes, photos @ reduce, surfaces @ reduce, WHOLE, hidden, dimensions)
    return {"reduce": reduce} | layers


def fit(examples, without=()):
    """The arrays of a map file. `without` names blocks that the map must not use."""
    mean = examples.photos.mean(axis=(0, 1))
    used = np.ones_like(mean)
    for block in without:
        used[BLOCKS[block]] = 0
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
    networks = networks_of(fitted)

    def score(vectors, classes):
        keys = np.array([search_key(vector, networks) for vector in vectors])
        return precision(keys @ keys.T, classes)[0]

    def score_groups(groups):
        return score(np.concatenate(groups), np.repeat(np.arange(len(groups)), groups.shape[1]))

    return (
        score(examples.photos[:, 0], examples.classes),
        score_groups(examples.photos[:, [*NEAR[:2], FAR[0]]]),
        score_groups(examples.surfaces[:, 0]),
    )


def report(examples, omissions):
    held = examples.classes % 3 == 0
    print("| left out | classes | parts | materials |\n|---|---|---|---|")
    for blocks in omissions:
        scores = held_out_scores(examples.of(held), fit(examples.of(~held), blocks))
        print("| {} | {:.3f} | {:.3f} | {:.3f} |".format(", ".join(blocks) or "nothing", *scores), flush=True)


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
        report(examples, [[]] + [[block] for block in BLOCKS] * arguments.blocks)
    else:
        np.savez_compressed(MAP_FILE, **fit(examples))


if __name__ == "__main__":
    main()
