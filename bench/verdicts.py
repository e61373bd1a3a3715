"""Wrong drops, copies dropped and false logo matches: python -m bench.verdicts PHOTO_FOLDER...

Each pair of files is judged as the duplicates job judges it, from thumbnails.
"""

import argparse
import itertools
import time
from collections import Counter
from pathlib import Path

import numpy as np
from bench import edits, pairs
from PIL import Image

from vitrail.vision.copies import FileFacts, Matchable, judge, warm_up
from vitrail.vision.decode import decode, thumbnail_of

LOGOS_IN_A_SET = 50


def stored(content):
    picture = decode(content)
    return Matchable.from_thumbnail(thumbnail_of(picture), FileFacts.of(picture, content))


class Trial:
    def __init__(self, paths, count, seed):
        self.paths, self.count, self.random = paths, count, np.random.default_rng(seed)
        self.seconds = []

    def photo(self):
        return Image.open(self.paths[self.random.integers(len(self.paths))]).convert("RGB")

    def verdicts(self, make_files, kind):
        made = (make_files(kind, self.photo(), self.photo(), self.random) for _ in itertools.count())
        for files in itertools.islice(filter(None, made), self.count):
            first, second = map(stored, files)
            start = time.process_time()
            verdict = judge(first, second)
            self.seconds.append(time.process_time() - start)
            yield verdict

    def table(self, title, columns, kinds, make_files, outcome):
        print(f"\n| {title} |", " | ".join(columns), "|")
        total = Counter()
        for kind in kinds:
            counts = Counter(map(outcome, self.verdicts(make_files, kind)))
            print(f"| {kind} |", " | ".join(str(counts[column]) for column in columns), "|", flush=True)
            total += counts
        shares = (f"{total[column]} ({total[column] / total.total():.1%})" for column in columns)
        print(f"| all {total.total():,} |", " | ".join(shares), "|")


def variant_outcome(verdict):
    return "unrelated" if verdict is None else "variant" if verdict.relation == "variant" else "one dropped"


def copy_outcome(verdict):
    if verdict is None or verdict.relation == "variant":
        return "both kept"
    return "copy dropped" if verdict.covers("a") else "original dropped"


def logos_with_a_match(random):
    logos = [stored(edits.saved(edits.logo(random))) for _ in range(LOGOS_IN_A_SET)]
    return len({one for pair in itertools.combinations(logos, 2) if judge(*pair) for one in pair})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=40, help="pairs of each kind")
    parser.add_argument("--logo-sets", type=int, default=10, help=f"sets of {LOGOS_IN_A_SET} logos")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warm_up()

    paths = sorted(path for folder in arguments.folders for path in folder.rglob("*.jpg"))
    trial = Trial(paths, arguments.count, arguments.seed)
    columns = ["variant", "unrelated", "one dropped"]
    trial.table("variants", columns, pairs.VARIANTS, pairs.variant_files, variant_outcome)
    trial.table("at the limit", columns, pairs.AT_THE_LIMIT, pairs.variant_files, variant_outcome)
    columns = ["copy dropped", "both kept", "original dropped"]
    trial.table("copies", columns, pairs.COPIES, pairs.copy_files, copy_outcome)
    print(f"\n{np.median(trial.seconds) * 1000:.0f} ms of CPU a pair (median), with finding the overlap")
    matched = sum(logos_with_a_match(trial.random) for _ in range(arguments.logo_sets))
    print(f"{matched} of {arguments.logo_sets * LOGOS_IN_A_SET} logos match another of their set")


if __name__ == "__main__":
    main()
