"""Time, pair recall and false pairs of the duplicates job: python -m bench.duplicates DATA_FOLDER

A fifth of the pictures get one to three copies, each with one edit; the rest stand alone. Every photo is used
once. When they run out, further pictures are mosaics of nine crops of nine photos, so no two share enough
to be copies. Two files are a true pair if they were made from one picture. The data sets hold a few real
copies of their own, which count as false pairs here, so false pairs are printed by name.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from itertools import combinations, count
from pathlib import Path

import numpy as np
from bench import edits
from PIL import Image, ImageOps
from tests.support.stack import Stack, wait_for

PHOTO_FOLDERS = ("web-photos", "corel1k", "caltech101")
SHARE_WITH_COPIES = 0.2
SHARE_ADDED_LATER = 0.02


def resized(image, random):
    return edits.scaled(image, random.uniform(0.4, 0.9))


def recompressed(image, random):
    return image


PLAIN = [resized, recompressed]
EDITED = [
    *(edits.shrink, edits.gray, edits.brightness, edits.contrast, edits.caption, edits.watermark),
    *(edits.border, edits.mirror, edits.turn, edits.tilt, edits.crop_keeping(0.8), edits.crop_keeping(0.5)),
]


def pictures(folder, random):
    paths = sorted(path for name in PHOTO_FOLDERS for path in (folder / name).rglob("*.jpg"))
    for path in random.permutation(paths):
        yield path.stem, Image.open(path).convert("RGB")
    while True:
        mosaic = Image.new("RGB", (480, 360))
        for place, chosen in enumerate(random.choice(len(paths), 9, replace=False)):
            crop = edits.crop_keeping(0.3)(Image.open(paths[chosen]).convert("RGB"), random)
            mosaic.paste(ImageOps.fit(crop, (160, 120)), (place % 3 * 160, place // 3 * 120))
        yield "mosaic", mosaic


def files(folder, random):
    """Names and contents. A name starts with its picture's number and ends with its kind."""
    for number, (name, image) in zip(count(), pictures(folder, random)):
        yield f"{number}-{name}-plain.jpg", edits.saved(image, 92)
        for copy in range(random.integers(1, 4) if random.random() < SHARE_WITH_COPIES else 0):
            kind, choices = ("plain", PLAIN) if random.random() < 0.3 else ("edited", EDITED)
            edit = random.choice(choices)
            content = edits.saved(edit(image, random), random.integers(50, 90))
            yield f"{number}-{name}-{copy}-{edit.__name__}-{kind}.jpg", content


def pairs(groups):
    return {pair for group in groups for pair in combinations(sorted(group), 2)}


def true_pairs(names):
    groups = defaultdict(list)
    for name in names:
        groups[name.partition("-")[0]].append(name)
    return pairs(groups.values())


def found_pairs(stack, job):
    groups, cursor = [], None
    while True:
        page = stack.api.get(f"/duplicates/{job['id']}/groups", {"cursor": cursor})
        for group in page["groups"]:
            groups.append([url.rpartition("/")[2] for image in group["images"] for url in image["urls"]])
        if not (cursor := page["next"]):
            return pairs(groups)


def measure(stack, label, level, names):
    start = time.monotonic()
    path = f"/duplicates/{stack.api.post('/duplicates', {'collection': 'bench', 'level': level})['id']}"
    wait_for(lambda: time.sleep(0.2) or stack.api.get(path)["state"] != "running", 86_400)
    seconds, job = time.monotonic() - start, stack.api.get(path)
    found, truth = found_pairs(stack, job), true_pairs(names)
    plain = true_pairs(name for name in names if name.endswith("-plain.jpg"))
    print(
        f"| {label} | {job['new']:,} | {seconds:.1f} | {len(found & truth) / len(truth):.3f} "
        f"| {len(found & plain) / len(plain):.3f} | {len(found - truth)} |",
        flush=True,
    )
    return found - truth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=10_000, help="how many images the first run checks")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    random = np.random.default_rng(arguments.seed)
    later = round(arguments.count * SHARE_ADDED_LATER)
    batches = random.permutation(["first"] * arguments.count + ["later"] * later)
    with tempfile.TemporaryDirectory() as scratch, closing(Stack(Path(scratch))) as stack:
        for batch, (name, content) in zip(batches, files(arguments.folder, random), strict=False):
            Path(scratch, batch).mkdir(exist_ok=True)
            Path(scratch, batch, name).write_bytes(content)
        stack.start()
        print("| run | images checked | seconds | pair recall | on resized and recompressed | false pairs |")
        names, false = [], set()
        for batch, suffix in (("first", ""), ("later", ", rerun")):
            added = stack.cli("add", Path(scratch, batch), "--collection", "bench", "--wait")
            assert added.returncode == 0, added.stderr
            names += [path.name for path in Path(scratch, batch).iterdir()]
            for level in ("fast", "thorough"):
                false |= measure(stack, level + suffix, level, names)
        for pair in sorted(false):
            print("false pair:", *pair)


if __name__ == "__main__":
    main()
