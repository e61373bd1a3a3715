"""Copy recall per edit and false matches, beside pHash and PDQ: python -m bench.copies DATA_FOLDER

Five data sets are indexed, in memory, with an exact scan in place of the database's index.
The images of one subfolder are the originals from which queries are made.
"""

import argparse
import io
import time
from functools import lru_cache
from pathlib import Path

import imagehash
import numpy as np
import pdqhash
from bench import edits
from PIL import Image

from vitrail.vision.copies import (
    CANDIDATES_PER_PROBE,
    QUERY_PIXELS,
    Candidate,
    CopyQuery,
    Matchable,
    judge_query,
)
from vitrail.vision.decode import decode
from vitrail.vision.describe import describe

PHASH_DISTANCE = 10  # Of 64 bits.
LOOK_ALIKES = 100
INDEXED = "caltech101", "corel1k", "bsds", "blood-cells", "web-photos"


class Vitrail:
    def __init__(self, descriptions):
        self.descriptions = descriptions
        self.keys = np.array([one.copy_key for one in descriptions]).astype(np.float16).astype(np.float32)

    entry = staticmethod(describe)

    def search(self, content, only=None):
        """With `only`, confirm just that image, which gives the same recall in less time."""
        query = CopyQuery(decode(content, pixels=QUERY_PIXELS))
        found = np.unique(np.argsort(-query.probes @ self.keys.T)[:, :CANDIDATES_PER_PROBE]).tolist()
        copies = set()
        for n in query.shortlist([self.candidate(number) for number in found], copies.__contains__):
            if only in (None, n) and self.confirms(query, n):
                copies.add(n)
        return copies

    def confirms(self, query, number):
        return judge_query(query.matchable, Matchable.from_thumbnail(self.descriptions[number].thumbnail))

    def candidate(self, number):
        one = self.descriptions[number]
        return Candidate(number, self.keys[number], one.signature, one.width, one.height)


class PHash:
    def __init__(self, hashes):
        self.hashes = np.array(hashes)

    @staticmethod
    def entry(content):
        return imagehash.phash(Image.open(io.BytesIO(content))).hash.ravel()

    def search(self, content, only=None):
        return set(np.flatnonzero((self.hashes != self.entry(content)).sum(axis=1) <= PHASH_DISTANCE))


@lru_cache(maxsize=5000)
def pdq_views(content):
    """The hash of an image, then those of its seven flips and turns."""
    return np.array(pdqhash.compute_dihedral(decode(content, pixels=512 * 512).rgb)[0], np.uint8)


class Pdq:
    distance = 31  # Of 256 bits; the threshold that its authors suggest.

    def __init__(self, hashes):
        self.hashes = np.packbits(hashes, axis=1).view(np.uint64)

    @staticmethod
    def entry(content):
        return pdq_views(content)[0]

    def search(self, content, only=None):
        views = np.packbits(pdq_views(content), axis=1)
        distances = np.bitwise_count(self.hashes ^ views.view(np.uint64)[:, None]).sum(axis=2)
        return set(np.flatnonzero(distances.min(axis=0) <= self.distance))


class LoosePdq(Pdq):
    distance = 80


class Contest:
    """All methods over one set of distractors, to which each trial adds its own targets."""

    def __init__(self, methods, distractors):
        self.entries = {
            method: [method.entry(path.read_bytes()) for path in distractors] for method in methods
        }

    def indexes(self, targets):
        return [method([*map(method.entry, targets), *rest]) for method, rest in self.entries.items()]


def recall(indexes, queries):
    return [np.mean([n in index.search(query, n) for n, query in enumerate(queries)]) for index in indexes]


def false_matches(indexes, queries):
    """How many queries get any result but themselves, each being indexed at its own position."""
    counts = [sum(bool(index.search(query) - {n}) for n, query in enumerate(queries)) for index in indexes]
    return [f"{count} of {len(queries)}" for count in counts]


def look_alikes(originals):
    """Sets of different pictures that have something in common. One seed gives all the same overlay."""
    random = np.random.default_rng(1)

    def marked(images, *marks):
        for mark in marks:
            images = [mark(image, np.random.default_rng(2)) for image in images]
        return images

    squares = [image.resize((400, 400)) for image in originals[:LOOK_ALIKES]]
    products = [edits.on_white(image, random) for image in originals[:LOOK_ALIKES]]
    yield "unedited", originals
    yield "the same watermark and caption", marked(squares, edits.watermark, edits.caption)
    yield "cutouts on white", products
    yield "cutouts on white, the same watermark and caption", marked(products, edits.watermark, edits.caption)
    yield "pages of text", [edits.text_page(random) for _ in originals[:50]]
    yield "two letters in one of four shapes", [edits.logo(random) for _ in originals[:50]]


def print_row(name, cells):
    print("|", " | ".join([name, *(c if isinstance(c, str) else f"{c:.3f}" for c in cells)]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--originals", default="web-photos", help="the subfolder to make queries from")
    parser.add_argument("--count", type=int, default=200, help="how many originals to use")
    parser.add_argument("--no-peers", action="store_true", help="leave out the hashes")
    parser.add_argument("--time", action="store_true", help="also report the CPU time of a query")
    arguments = parser.parse_args()

    paths = sorted(path for name in INDEXED for path in (arguments.folder / name).rglob("*.jpg"))
    pool = [path for path in paths if path.is_relative_to(arguments.folder / arguments.originals)]
    chosen = pool[:: max(1, len(pool) // arguments.count)][: arguments.count]
    originals = [Image.open(path).convert("RGB") for path in chosen]
    methods = [Vitrail] if arguments.no_peers else [Vitrail, PHash, Pdq, LoosePdq]
    contest = Contest(methods, sorted(set(paths) - set(chosen)))
    contents = [path.read_bytes() for path in chosen]
    indexes = contest.indexes(contents)
    random = np.random.default_rng(0)

    print(f"{len(paths):,} images, {len(chosen)} queries a row")
    print_row("recall", [method.__name__ for method in methods])
    for name, edit in edits.EDITS.items():
        print_row(name, recall(indexes, [edits.saved(edit(image, random)) for image in originals]))
    for name in ("crop keeping 50%", "gray", "border", "four edits combined"):
        stored = [edits.saved(edits.EDITS[name](image, random)) for image in originals]
        print_row(f"the original finds a stored copy: {name}", recall(contest.indexes(stored), contents))

    print_row("queries with a false match", [method.__name__ for method in methods])
    for name, images in look_alikes(originals):
        stored = [edits.saved(image) for image in images]
        print_row(name, false_matches(contest.indexes(stored), stored))

    if arguments.time:
        start = time.process_time()
        for content in contents:
            indexes[0].search(content)
        print(f"{(time.process_time() - start) / len(contents) * 1000:.0f} ms of CPU a query")


if __name__ == "__main__":
    main()
