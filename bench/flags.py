"""Flags beside cleanvision: junk found, ordinary photos flagged, and images a second from files to flags.

python -m bench.flags DATA [--peer PYTHON] [--crawl]

PYTHON is that of an environment with `pip install cleanvision`. The limits of the flags were chosen on
`caltech101`, `bsds` and every second web photo, so this uses the other web photos and `corel1k`.
"""

import argparse
import json
import subprocess
import tempfile
import time
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from bench import junk
from bench.stacks import fresh_stack
from PIL import Image

import vitrail
from vitrail.vision import quality
from vitrail.vision.copies.signature import to_gray
from vitrail.vision.decode import decode
from vitrail.vision.describe import warm_up

PROCESSES = 2
PER_FLAG = 60
PER_LOOKALIKE = 40

# Its checks for duplicates are left out, which makes it quicker.
PEER = f"""
import json, sys, time
from cleanvision import Imagelab
kinds = ["dark", "light", "blurry", "low_information", "odd_aspect_ratio", "odd_size"]
began = time.perf_counter()
lab = Imagelab(data_path=sys.argv[1], verbose=False)
lab.find_issues(dict.fromkeys(kinds, {{}}), n_jobs={PROCESSES}, verbose=False)
flags = {{path: [kind for kind in kinds if row[f"is_{{kind}}_issue"]] for path, row in lab.issues.iterrows()}}
print(json.dumps([flags, time.perf_counter() - began]))
"""


def plant(data, folder):
    """Write the test set, and return each file's kind and the flag that it deserves."""
    random = np.random.default_rng(7)
    web = sorted((data / "web-photos").rglob("*.jpg"))[1::2]
    corel = sorted((data / "corel1k").rglob("*.jpg"))
    truth = {}
    for number, path in enumerate(web + corel):
        (folder / f"{number}.jpg").write_bytes(path.read_bytes())
        truth[f"{number}.jpg"] = ("ordinary", None)
    makers = [(ways[n % len(ways)], flag) for flag, ways in junk.JUNK.items() for n in range(PER_FLAG)]
    for make, flag in makers + [(make, None) for make in junk.NOT_JUNK * PER_LOOKALIKE]:
        photos = (web, corel)[random.integers(2)]
        image = make(Image.open(photos[random.integers(len(photos))]).convert("RGB"), random)
        image.save(folder / (name := f"{len(truth)}.jpg"), quality=int(random.integers(70, 96)))
        truth[name] = (make.__name__, flag)
    return truth


def scores_of(path):
    image = vitrail.describe(path)
    return image.flags, image.flag_scores["blurry"]


def ours(folder):
    """Through `describe`, which computes the search keys too."""
    warm_up()
    began = time.perf_counter()
    paths = sorted(folder.iterdir())
    with Pool(PROCESSES) as pool:
        found = pool.map(scores_of, paths, 20)
    return dict(zip((path.name for path in paths), found, strict=True)), time.perf_counter() - began


def by_crawl(folder):
    """Seconds from the files to a full index with their flags."""
    with fresh_stack(workers=PROCESSES) as stack, vitrail.Client(stack.url) as client:
        client.add(next(folder.iterdir()), collection="warm", wait=True)
        began = time.perf_counter()
        client.add(folder, wait=True)
        list(client.browse(flag="any"))
        return time.perf_counter() - began


def theirs(python, folder):
    done = subprocess.run([python, "-c", PEER, folder], capture_output=True, text=True, check=True)
    flags, seconds = json.loads(done.stdout.splitlines()[-1])
    return {Path(path).name: found for path, found in flags.items()}, seconds


def microseconds(paths):
    """The CPU time that the scores add to describing a photo."""
    spent = []
    for path in paths:
        picture = decode(path)
        image, gray = vitrail.describe(picture), to_gray(picture.rgb)
        began = time.thread_time()
        quality.scores(picture.rgb, gray, image.signature, image.thumbnail)
        quality.size_scores(picture.width, picture.height)
        spent.append(time.thread_time() - began)
    return 1e6 * np.mean(spent)


def report(truth, columns):
    print("kind", "images", *columns, sep=" | ")
    rows = {kind: [name for name in truth if truth[name][0] == kind] for kind, _ in truth.values()}
    rows["all junk"] = [name for name, (_, flag) in truth.items() if flag]
    for kind, names in rows.items():
        print(
            kind, len(names), *(sum(bool(flags[n]) for n in names) for flags in columns.values()), sep=" | "
        )
    right = sum(flag in columns["Vitrail"][name] for name, (_, flag) in truth.items() if flag)
    print(f"Junk with the right flag: {right}")


def report_order(truth, blur):
    blurred = [name for name in truth if truth[name][0] in ("gaussian", "out_of_focus")]
    among = blurred + [name for name in truth if truth[name][0] == "ordinary"]
    order = sorted(among, key=lambda name: -blur[name])
    last = max(map(order.index, blurred)) + 1
    print(f"Blurriest first: all {len(blurred)} blurred photos are in the first {last} of {len(order)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--crawl", action="store_true", help="also time `vitrail add` on a stack of its own")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        truth = plant(arguments.data, folder := Path(name))
        found, seconds = ours(folder)
        columns, times = {"Vitrail": {name: one[0] for name, one in found.items()}}, {"Vitrail": seconds}
        if arguments.crawl:
            times["Vitrail, indexed"] = by_crawl(folder)
        if arguments.peer:
            columns["cleanvision"], times["cleanvision"] = theirs(arguments.peer, folder)
        report(truth, columns)
        report_order(truth, {name: one[1] for name, one in found.items()})
        for label, seconds in times.items():
            print(f"{label}: {len(truth) / seconds:,.0f} images a second")
        print(f"CPU for the scores: {microseconds([folder / n for n in list(truth)[:300]]):.0f} µs a photo")


if __name__ == "__main__":
    main()
