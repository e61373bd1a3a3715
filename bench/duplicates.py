"""`vitrail dedupe` beside PDQ and FAISS, and the duplicates job: python -m bench.duplicates DATA_FOLDER

A fifth of the pictures get one to three copies, each with one edit; the rest stand alone. Every photo is used
once, with the textures and blood smears as real look-alikes. When they run out, further pictures are mosaics
of nine crops of nine photos, so no two share enough to be copies. Two files are a true pair if they were made
from one picture. The data sets hold real copies of their own, which count as further pairs here.
"""

import argparse
import csv
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import combinations, count
from pathlib import Path

import faiss
import numpy as np
import pdqhash
from bench import edits
from bench.made_up_index import photos_in
from bench.stacks import cpu_seconds
from PIL import Image, ImageOps
from tests.support.stack import Stack, wait_for

PHOTO_FOLDERS = ("web-photos", "corel1k", "caltech101")
LOOK_ALIKE_FOLDERS = ("kth-tips", "blood-cells")
PDQ_DISTANCE = 31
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
    for path in random.permutation(paths + photos_in(*(folder / name for name in LOOK_ALIKE_FOLDERS))):
        yield path.stem, Image.open(path).convert("RGB")
    while True:
        mosaic = Image.new("RGB", (480, 360))
        for place, chosen in enumerate(random.choice(len(paths), 9, replace=False)):
            crop = edits.crop_keeping(0.3)(Image.open(paths[chosen]).convert("RGB"), random)
            mosaic.paste(ImageOps.fit(crop, (160, 120)), (place % 3 * 160, place // 3 * 120))
        yield "mosaic", mosaic


def files(folder, random, share_with_copies):
    """Names and contents. A name starts with its picture's number and ends with its kind."""
    for number, (name, image) in zip(count(), pictures(folder, random)):
        yield f"{number}-{name}-plain.jpg", edits.saved(image, 92)
        for copy in range(random.integers(1, 4) if random.random() < share_with_copies else 0):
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


def report(label, checked, seconds, found, names):
    truth, plain = true_pairs(names), true_pairs(name for name in names if name.endswith("-plain.jpg"))
    print(
        f"| {label} | {checked:,} | {seconds:.1f} | {len(found & truth) / len(truth):.3f} "
        f"| {len(found & plain) / len(plain):.3f} | {len(found - truth)} |",
        flush=True,
    )
    return found - truth


def measure(stack, label, level, names):
    start = time.monotonic()
    path = f"/duplicates/{stack.api.post('/duplicates', {'collection': 'bench', 'level': level})['id']}"
    wait_for(lambda: time.sleep(0.2) or stack.api.get(path)["state"] != "running", 86_400)
    seconds, job = time.monotonic() - start, stack.api.get(path)
    return report(label, job["new"], seconds, found_pairs(stack, job), names)


def pdq_hashes(path):
    image = Image.open(path).convert("RGB")
    image.thumbnail((512, 512))
    return np.packbits(np.array(pdqhash.compute_dihedral(np.asarray(image))[0], np.uint8), axis=1)


def measure_peer(paths):
    start = time.monotonic()
    with ProcessPoolExecutor() as pool:
        hashes = np.array(list(pool.map(pdq_hashes, paths, chunksize=50)))
    index = faiss.IndexBinaryFlat(256)
    index.add(hashes[:, 0].copy())
    ends, _, near = index.range_search(hashes.reshape(-1, 32), PDQ_DISTANCE + 1)
    asked = np.repeat(np.arange(len(ends) - 1) // 8, np.diff(ends).astype(int))
    found = pairs((paths[a].name, paths[b].name) for a, b in zip(asked, near, strict=True) if a != b)
    report("PDQ and FAISS", len(paths), time.monotonic() - start, found, [path.name for path in paths])


def measure_command(stack, folder):
    out, start, before = folder.with_suffix(".csv"), time.monotonic(), cpu_seconds(stack)
    stack.cli("dedupe", folder, "--out", out, timeout=None).check_returncode()
    seconds, groups, names = time.monotonic() - start, defaultdict(list), []
    with out.open() as file:
        for row in csv.DictReader(file):
            names.append(Path(row["path"]).name)
            groups[row["group"] or row["path"]].append(names[-1])
    further = report("`vitrail dedupe`", len(names), seconds, pairs(groups.values()), names)
    print("CPU seconds:", {part: round(now - before[part], 1) for part, now in cpu_seconds(stack).items()})
    return further


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=10_000, help="how many images the first run checks")
    parser.add_argument("--copied", type=float, default=0.2, help="the share of pictures that get copies")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", action="store_true", help="also time both levels of the job, and reruns")
    parser.add_argument("--names", action="store_true", help="print the further pairs")
    arguments = parser.parse_args()

    random = np.random.default_rng(arguments.seed)
    later = round(arguments.count * SHARE_ADDED_LATER)
    batches = random.permutation(["first"] * arguments.count + ["later"] * later)
    with tempfile.TemporaryDirectory() as scratch, closing(Stack(Path(scratch))) as stack:
        for batch, (name, content) in zip(
            batches, files(arguments.folder, random, arguments.copied), strict=False
        ):
            Path(scratch, batch).mkdir(exist_ok=True)
            Path(scratch, batch, name).write_bytes(content)
        print("| run | images | seconds | pair recall | on resized and recompressed | further pairs |")
        measure_peer(sorted(Path(scratch, "first").iterdir()))
        names, further = [], measure_command(stack.start(), Path(scratch, "first"))
        for batch, suffix in (("first", ""), ("later", ", rerun")) * arguments.jobs:
            stack.cli(
                "add", Path(scratch, batch), "--collection", "bench", "--wait", timeout=None
            ).check_returncode()
            names += [path.name for path in Path(scratch, batch).iterdir()]
            for level in ("fast", "thorough"):
                further |= measure(stack, level + suffix, level, names)
        for pair in sorted(further) * arguments.names:
            print("further pair:", *pair)


if __name__ == "__main__":
    main()
