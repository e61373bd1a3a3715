"""How well areas follow the outlines that people drew: python -m bench.segmentation FOLDER

The folder holds NAME.jpg and label images NAME-truth*.png, as made from BSDS500.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import vitrail


def achievable_accuracy(labels, truth):
    """The share of pixels that are right when each label takes the true segment it mostly covers.

    Pixels outside the sensitivity range count together as one more label.
    """
    segments = int(truth.max()) + 1
    overlaps = np.bincount(((labels + 1) * segments + truth).ravel(), minlength=(labels.max() + 2) * segments)
    return overlaps.reshape(-1, segments).max(axis=1).sum() / labels.size


def truths(photo, shape):
    for path in sorted(photo.parent.glob(f"{photo.stem}-truth*.png")):
        with Image.open(path) as image:
            yield np.asarray(image.resize(shape[::-1], Image.Resampling.NEAREST), np.int64)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    trees = {photo: vitrail.decompose(photo) for photo in sorted(parser.parse_args().folder.glob("*.jpg"))}
    print("| level | groups | ASA |\n|---|---|---|")
    for level in ("clusters", "regions", "areas"):
        counts, accuracies = [], []
        for photo, tree in trees.items():
            labels = getattr(tree, level)
            counts.append(labels.max() + 1)
            accuracies.append(np.mean([achievable_accuracy(labels, t) for t in truths(photo, labels.shape)]))
        print(f"| {level} | {np.mean(counts):.0f} | {np.mean(accuracies):.3f} |")


if __name__ == "__main__":
    main()
