"""Fit the map behind the copy key: python -m fitting.copy_key CALTECH101_FOLDER

Each part keeps the directions in which images differ most from each other, relative to how far the edits
that the part must survive move one image. Run it again whenever the features change.
"""

import argparse
from pathlib import Path

import numpy as np
from bench import edits
from PIL import Image

from vitrail.vision.copies.copy_key import COPY_MAP_FILE, PARTS, part_inputs
from vitrail.vision.copies.signature import to_gray
from vitrail.vision.decode import decode
from vitrail.vision.key.features import features
from vitrail.vision.tree.decomposition import decompose

TONES = [edits.gray, edits.gray, edits.brightness, edits.contrast, edits.hue]
OVERLAYS = [edits.caption, edits.watermark, edits.border, edits.tilt, edits.sticker, edits.stretch]
FLIPS = [None, Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM, Image.Transpose.ROTATE_180]
# For texture, color and layout: how much each of the variants below counts, and the ridge.
VARIANT_WEIGHTS = [(0.5, 1, 3, 1, 2, 0.5), (1, 1, 0, 1, 0, 1), (0, 0, 0, 1, 1, 1)]
RIDGES = [0.05, 1.0, 0.1]


def variants(image, random):
    def crop(least, most):
        return edits.crop_keeping(random.uniform(least, most))(image, random)

    def one_of(choices, source):
        return random.choice(choices)(source, random)

    yield crop(0.22, 0.35)
    yield edits.scaled(crop(0.45, 0.6), random.uniform(0.8, 1.4))
    yield one_of(TONES, edits.scaled(crop(0.5, 0.95), random.uniform(0.9, 1.3)))
    yield one_of(OVERLAYS, image)
    yield one_of(TONES, one_of(OVERLAYS, image))
    yield one_of([edits.blur, edits.blur, edits.noise], edits.scaled(image, random.uniform(0.5, 1.5)))


def inputs(content):
    picture = decode(content)
    return part_inputs(features(decompose(picture)), picture.rgb, to_gray(picture.rgb))


def examples(path, random):
    """For each part, the inputs of the original and then of its variants."""
    rows = [inputs(path)]
    for variant in variants(Image.open(path).convert("RGB"), random):
        flip = FLIPS[random.integers(len(FLIPS))]
        flipped = variant if flip is None else variant.transpose(flip)
        rows.append(inputs(edits.saved(flipped, random.uniform(40, 92))))
    return [np.array(part) for part in zip(*rows, strict=True)]


def fit(vectors, weights, ridge, count):
    """`vectors` is images × (original, variants) × inputs."""
    weights = np.array(weights, np.float32)
    moves = np.concatenate([(vectors[:, 1 + n] - vectors[:, 0]) * w**0.5 for n, w in enumerate(weights) if w])
    within = (moves.T @ moves).astype(float) / len(moves)
    within += ridge * np.trace(within) / len(within) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T.astype(np.float32)
    centers = np.average(vectors, axis=1, weights=[weights.max(), *weights])
    mean = centers.mean(axis=0)
    spread = (centers - mean).astype(np.float32) @ whiten
    matrix = whiten @ np.linalg.eigh(spread.T @ spread)[1][:, : -count - 1 : -1]
    matrix = (matrix / np.abs(matrix).max()).astype(np.float16)
    return matrix, (-mean @ matrix).astype(np.float32)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    random = np.random.default_rng(0)
    rows = [examples(path, random) for path in sorted(parser.parse_args().folder.glob("*/*.jpg"))]
    arrays = {}
    for number, part in enumerate(PARTS):
        vectors = np.array([row[number] for row in rows])
        fitted = fit(vectors, VARIANT_WEIGHTS[number], RIDGES[number], part.stop - part.start)
        arrays[f"matrix_{number}"], arrays[f"offset_{number}"] = fitted
    np.savez_compressed(COPY_MAP_FILE, **arrays)


if __name__ == "__main__":
    main()
