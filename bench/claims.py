"""The paper's claims, checked: python -m bench.claims DATA_FOLDER

The folder holds corel1k/CLASS/*, and web-photos/, kth-tips/ and blood-cells/. The exit code is 1 if K12 falls
under a clear blur for fewer than 95% of the photos.
"""

import argparse
import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

import vitrail
from vitrail.vision.key.coefficient_key import KEY_NAMES, log_coefficients

SIDE = 384  # Photos are brought to this longer side first, so that a blur is equally strong for all.
CLEAR_BLUR = "blur, sigma 2"
NEEDED_SHARE = 0.95
FOLDS = 5
KINDS = {"textures": "kth-tips", "blood cells": "blood-cells", "photos": "web-photos"}


def blurred(radius):
    return lambda image: image.filter(ImageFilter.GaussianBlur(radius))


def compressed(quality):
    def compress(image):
        file = io.BytesIO()
        image.save(file, "JPEG", quality=quality)
        return file.getvalue()

    return compress


def shrunk(factor, *, back):
    def shrink(image):
        small = image.resize([round(side / factor) for side in image.size], Image.Resampling.LANCZOS)
        return small.resize(image.size, Image.Resampling.BICUBIC) if back else small

    return shrink


LOSSES = {
    **{f"blur, sigma {radius}": blurred(radius) for radius in (0.5, 1, 2, 4, 8)},
    **{f"JPEG quality {quality}": compressed(quality) for quality in (50, 20, 5)},
    **{f"shrunk to 1/{factor}": shrunk(factor, back=False) for factor in (1.5, 2, 4)},
    **{f"shrunk to 1/{factor} and back": shrunk(factor, back=True) for factor in (2, 4, 8)},
}


def images_in(folder):
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".png"))


def twelve(image):
    coefficients = vitrail.decompose(image).coefficients
    return [getattr(coefficients, name) for name in KEY_NAMES]


def movements(photos):
    """For each loss, photo and coefficient: the value after the loss over the value before."""
    ratios = []
    for photo in photos:
        with Image.open(photo) as opened:
            image = opened.convert("RGB")
        image.thumbnail((SIDE, SIDE), Image.Resampling.LANCZOS)
        ratios.append(np.divide([twelve(lose(image)) for lose in LOSSES.values()], twelve(image)))
    return dict(zip(LOSSES, np.swapaxes(ratios, 0, 1), strict=True))


def print_movements(title, moved, cell):
    print(f"\n{title}\n\n| loss | {' | '.join(KEY_NAMES)} |\n|{'---|' * (len(KEY_NAMES) + 1)}")
    for loss, ratios in moved.items():
        print(f"| {loss} | {' | '.join(map(cell, ratios.T))} |")


def recalls(groups):
    """Each class's recall by linear discriminant analysis with equal priors, cross-validated."""
    trees = (vitrail.decompose(path) for paths in groups.values() for path in paths)
    points = np.array([log_coefficients(tree.coefficients) for tree in trees])
    classes = np.repeat(np.arange(len(groups)), [len(paths) for paths in groups.values()])
    shuffled = np.lexsort([np.random.default_rng(0).random(len(classes)), classes])
    folds = np.argsort(shuffled) % FOLDS
    guesses = np.empty_like(classes)
    for fold in range(FOLDS):
        known = folds != fold
        means = np.array([points[known & (classes == each)].mean(axis=0) for each in range(len(groups))])
        # The logarithms of ratios are sums of each other, so the covariance is singular without the ridge.
        spread = np.cov((points[known] - means[classes[known]]).T) + 1e-4 * np.eye(len(KEY_NAMES))
        offsets = points[~known, None] - means
        guesses[~known] = (offsets @ np.linalg.inv(spread) * offsets).sum(axis=2).argmin(axis=1)
    return {name: np.mean(guesses[classes == each] == each) for each, name in enumerate(groups)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    corel = {each.name: images_in(each) for each in sorted((folder / "corel1k").iterdir()) if each.is_dir()}
    kinds = {name: images_in(folder / place) for name, place in KINDS.items()}

    print("| classes | images | mean recall | by chance | each class |\n|---|---|---|---|---|")
    for title, groups in (("Corel-1000", corel), (", ".join(kinds), kinds)):
        found = recalls(groups)
        each = ", ".join(f"{name} {recall:.0%}" for name, recall in found.items())
        count = sum(map(len, groups.values()))
        print(f"| {title} | {count:,} | {np.mean([*found.values()]):.1%} | {1 / len(found):.0%} | {each} |")

    photos = images_in(folder / "corel1k") + kinds["photos"]
    moved = movements(photos)
    print_movements(f"Percent of {len(photos):,} photos for which it falls", moved, falling)
    print_movements("Median value after the loss, over that before", moved, lambda r: f"{np.median(r):.2f}")
    share = np.mean(moved[CLEAR_BLUR][:, KEY_NAMES.index("K12")] < 1)
    print(f"\nK12 falls under a clear blur ({CLEAR_BLUR}) for {share:.1%} of the photos.")
    sys.exit(int(share < NEEDED_SHARE))


def falling(ratios):
    return f"{100 * np.mean(ratios < 1):.0f}"


if __name__ == "__main__":
    main()
