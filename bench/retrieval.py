"""Leave-one-out retrieval on a folder of class folders: python -m bench.retrieval FOLDER [--blocks]"""

import argparse
from pathlib import Path

import numpy as np

from vitrail.errors import InputError
from vitrail.vision.key import steer
from vitrail.vision.key.coefficient_key import coefficient_key
from vitrail.vision.key.features import BLOCKS, features
from vitrail.vision.key.key_map import shipped_map
from vitrail.vision.key.projection import search_key
from vitrail.vision.tree.decomposition import decompose


def precision(scores, classes):
    """Mean average precision and precision at 10. scores[q, i] is higher when image i is more like q."""
    others = np.where(np.eye(len(scores), dtype=bool), -np.inf, scores)
    hits = classes[np.argsort(-others, axis=1, kind="stable")[:, :-1]] == classes[:, None]
    hits = hits[hits.any(axis=1)]
    found = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return ((found * hits).sum(axis=1) / hits.sum(axis=1)).mean(), hits[:, :10].mean()


def color_histogram(rgb):
    """The square root of a 4×4×4 RGB histogram, so that inner products give the Hellinger ranking."""
    cells = (rgb >> 6).reshape(-1, 3) @ np.array([16, 4, 1])
    return np.sqrt(np.bincount(cells, minlength=64) / len(cells))


def read(folder):
    for path in sorted(folder.glob("*/*")):
        try:
            tree = decompose(path)
        except InputError as error:
            print(f"Left out {path}: {error}")
            continue
        yield path.parent.name, features(tree), coefficient_key(tree.coefficients), color_histogram(tree.rgb)


def comparisons(vectors, papers, histograms):
    keys = np.array([search_key(vector) for vector in vectors])
    yield "the paper's key", 2 * papers @ papers.T - np.square(papers).sum(axis=1)
    yield "color histogram", histograms @ histograms.T
    for name, color in (("structure part", 0), ("color part", 1)):
        yield name, np.array([steer(key, color) for key in keys]) @ keys.T
    yield "search key", keys @ keys.T


def ablations(vectors):
    """Silence each block by setting it to its mean. The map stays as it was fitted."""
    for name, block in BLOCKS.items():
        silenced = vectors.copy()
        silenced[:, block] = shipped_map()["mean"][block]
        keys = np.array([search_key(vector) for vector in silenced])
        yield f"without {name}", keys @ keys.T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--blocks", action="store_true", help="also score the key without each block")
    arguments = parser.parse_args()
    names, vectors, papers, histograms = map(np.array, zip(*read(arguments.folder), strict=True))
    classes = np.unique(names, return_inverse=True)[1]
    print("| key | mAP | P@10 |\n|---|---|---|")
    for rows in (comparisons(vectors, papers, histograms), ablations(vectors) if arguments.blocks else ()):
        for name, scores in rows:
            print("| {} | {:.3f} | {:.3f} |".format(name, *precision(scores, classes)))


if __name__ == "__main__":
    main()
