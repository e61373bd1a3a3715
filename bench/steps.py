"""CPU time of each step from bytes to keys, and of the decomposition beside scikit-image's `felzenszwalb`.

python -m bench.steps DATA
"""

import hashlib
import sys
import time
from pathlib import Path

from bench import corpus
from skimage.segmentation import felzenszwalb

from vitrail.vision.decode import decode, encode_thumbnail
from vitrail.vision.describe import describe, warm_up
from vitrail.vision.key.features import features
from vitrail.vision.key.projection import search_key
from vitrail.vision.tree.decomposition import decompose


def milliseconds(step, inputs):
    """The least of three rounds."""
    rounds = []
    for _ in range(3):
        started = time.process_time()
        for one in inputs:
            step(one)
        rounds.append((time.process_time() - started) / len(inputs) * 1000)
    return min(rounds)


def run(data):
    folder, names = corpus.crops(data / "web-photos", "jpeg", 500)
    warm_up()
    files = [(folder / name).read_bytes() for name in names]
    pictures = list(map(decode, files))
    trees = list(map(decompose, pictures))
    steps = {
        "SHA-256": milliseconds(hashlib.sha256, files),
        "decode and resize": milliseconds(decode, files),
        "decomposition, with its resize": (ours := milliseconds(decompose, pictures)),
        "search key": milliseconds(lambda tree: search_key(features(tree)), trees),
        "thumbnail": milliseconds(lambda picture: encode_thumbnail(picture.rgb), pictures),
    }
    whole = milliseconds(describe, files) + steps["SHA-256"]
    steps |= {"copy key, signature and the rest": whole - sum(steps.values()), "all": whole}
    for step, ms in steps.items():
        print(f"{step}: {ms:.2f} ms")
    theirs = milliseconds(lambda tree: felzenszwalb(tree.gray, scale=100, min_size=40), trees[:100])
    print(f"felzenszwalb on the same gray pixels: {theirs:.2f} ms, {theirs / ours:.1f} times as long")


if __name__ == "__main__":
    run(Path(sys.argv[1]))
