"""Finding objects, through HTTP: python -m bench.objects DATA_FOLDER [--images N]

The index holds the covers of `dvd-covers`, half of `web-photos` alone or pasted into collages and
screenshots, seven eighths of `caltech101`, `corel1k` and `kth-tips`, and `distractors` up to N. Workers
compute the features of all but the distractors. The odd covers and the other half of `web-photos` served for
tuning. The first run at 100,000 spends about 7 CPU-minutes on distractors, which it keeps (1.2 GB).
"""

import argparse
import dataclasses
import itertools
import math
import time
from contextlib import closing
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from bench import distractors
from bench.appearances import collage, in_series, photographed, saved, screenshot
from bench.made_up_index import MadeUpIndex, photos_in
from bench.search import Visitor, build_indexes
from bench.stacks import cpu_seconds, fresh_stack
from tests.support.stack import wait_for

from vitrail.context import Context
from vitrail.settings import Settings
from vitrail.store.index import object_keys
from vitrail.vision.decode import decode, encode_thumbnail
from vitrail.vision.describe import describe

CAMERAS = ("Canon", "Droid", "E63", "Palm")
GRIDS = (4, 6, 9, 9)


def class_of(photo):
    """`flamingo_head` is cut from the photos of `flamingo`, and so on."""
    return photo.parent.name.partition("_")[0]


class Filler:
    """Only thumbnails matter here, so all images share the other keys of one."""

    def __init__(self, context, any_image):
        self._context, self._index, self._keys = context, MadeUpIndex(context.database), describe(any_image)
        self.classes = {}

    def add(self, *images):
        return self._add([encode_thumbnail(decode(one).rgb) for one in images])

    def add_distractors(self, batch):
        photos, thumbnails, features = zip(*batch, strict=True)
        ids = self._add(thumbnails)
        self.classes |= zip(ids, map(class_of, photos), strict=True)
        with self._context.database.transaction() as cursor:
            object_keys.add(cursor, dict(zip(ids, features, strict=True)))

    def _add(self, thumbnails):
        described = [dataclasses.replace(self._keys, thumbnail=one) for one in thumbnails]
        return self._index.add(described, ["shop"] * len(described))

    def __len__(self):
        return len(self._index.ids)


def plant(filler, data, random):
    """Store what is to be found. Returns the queries by kind, each with the ids that it must find."""
    covers = {"even": [], "odd": []}
    for folder in sorted((data / "dvd-covers").glob("[0-9]*")):
        right = filler.add(folder / "Reference.jpg")
        photos = [((folder / f"{camera}.jpg").read_bytes(), right) for camera in CAMERAS]
        covers["odd" if int(folder.name) % 2 else "even"] += photos

    photos = [decode(path, pixels=None).rgb for path in photos_in(data / "web-photos")[1::2]]
    alone, in_collages, in_screenshots = photos[:44], iter(photos[44:72]), photos[72:]
    ids = filler.add(*map(saved, alone))
    chosen = [random.choice(len(alone), count, replace=False) for count in (*GRIDS, *GRIDS, 25)]
    sheets = [
        (saved(collage([alone[at] for at in some], random)), [ids[at] for at in some]) for some in chosen
    ]
    pasted = []
    for some in (list(itertools.islice(in_collages, count)) for count in GRIDS):
        sheet = filler.add(saved(collage(some, random)))
        pasted += [(saved(one), sheet) for one in some]

    def page(rgb):
        return saved(screenshot(rgb, random, random.uniform(0.1, 0.25)))

    desk, *others = (decode(path, pixels=None).rgb for path in sorted((data / "bsds").glob("*.jpg")))
    series = [in_series(one, at % 2) for at, one in enumerate(others)]
    shots = [saved(photographed(one, desk, random, random.uniform(0.15, 0.4))[0]) for one in series]
    unrelated = photos_in(data / "web-photos")[::2] + photos_in(data / "blood-cells")
    return {
        "Covers, even": covers["even"],
        "Covers, odd": covers["odd"],
        "Covers of a series": [
            (shot, filler.add(saved(one))) for shot, one in zip(shots[:24], series, strict=False)
        ],
        "A collage finds its photos": sheets[:-1],
        "The same with 25 photos": sheets[-1:],
        "A screenshot finds its photo": [(page(one), [id_]) for one, id_ in zip(alone, ids, strict=True)],
        "A photo finds its collage": pasted,
        "A photo finds its screenshot": [(saved(one), filler.add(page(one))) for one in in_screenshots],
        "Nothing: a missing cover of a series": [(shot, []) for shot in shots[24:]],
        "Nothing: unrelated photos": [(path.read_bytes(), []) for path in unrelated],
    }


def ask(stack, label, queries):
    """Print a table row. Pictures count as found if no wrong one comes before them."""
    visitor, seconds, found, wrong = Visitor(stack.url), [], 0, 0
    cpu = sum(cpu_seconds(stack).values())
    for content, right in queries:
        began = time.perf_counter()
        ids = visitor.found(content, mode="objects", limit=50)
        seconds.append(time.perf_counter() - began)
        found += len(list(itertools.takewhile(right.__contains__, ids)))
        wrong += bool(set(ids) - set(right))
    cpu = (sum(cpu_seconds(stack).values()) - cpu) / len(queries)
    p50, p95 = 1000 * np.percentile(seconds, [50, 95])
    wanted = sum(len(right) for _, right in queries)
    cells = f"{found} of {wanted} | {wrong} of {len(queries)} | {p50:.0f} | {p95:.0f} | {1000 * cpu:.0f}"
    print(f"| {label} | {cells} |", flush=True)


def ask_kept_out(stack, photos, classes):
    """These data sets repeat pictures and scenes within a class, so only another class is surely wrong."""
    visitor, within, across = Visitor(stack.url), 0, []
    for photo in photos:
        found = {classes.get(id_) for id_ in visitor.found(photo.read_bytes(), mode="objects")}
        within += class_of(photo) in found
        if others := found - {class_of(photo)}:
            across.append(f"{photo.parent.name}/{photo.name}: {others}")
    print(f"Of {len(photos)} photos kept out, {within} find their own class, and {len(across)} another.")
    print(*across, sep="\n")


def prepare(stack, context, count):
    """Turn objects on, and say what that costs for the `count` images without features."""
    wait_for(lambda: time.sleep(0.5) or not stack.api.get("/workers")["jobs"], 3600)
    cpu = sum(cpu_seconds(stack).values())
    stack.api.call("PUT", "/objects", {"name": "shop", "objects": True})
    wait_for(lambda: time.sleep(1) or not stack.api.get("/status")["objects"]["pending"], 3600)
    build_indexes(context)
    print(f"CPU an image: {1000 * (sum(cpu_seconds(stack).values()) - cpu) / count:.1f} ms")
    with context.database.transaction() as cursor:
        cursor.execute(
            """SELECT (pg_total_relation_size('object_keys') + sum(pg_column_size(content)))
                   / (SELECT count(*) FROM object_keys)
               FROM segment_files JOIN segments ON id = segment_id WHERE key_table = 'object_keys'"""
        )
        print(f"Disk an image: {cursor.fetchone()[0] / 1000:.2f} kB", flush=True)


def run(data, count):
    stored, kept_out = distractors.split(data)
    batches = range(math.ceil((count - len(stored)) / distractors.BATCH))
    with Pool() as pool:
        pool.map(partial(distractors.make_batch, data), batches, 1)
    with fresh_stack() as stack:
        context = Context(Settings(database_url=stack.database_url))
        with closing(context.database):
            filler = Filler(context, stored[0])
            queries = plant(filler, data, np.random.default_rng(0))
            filler.classes |= zip(filler.add(*stored), map(class_of, stored), strict=True)
            real = len(filler)
            for number in batches:
                if batch := distractors.load(data, number)[: max(count - len(filler), 0)]:
                    filler.add_distractors(batch)
            build_indexes(context)
            prepare(stack, context, real)
        print(f"| among {len(filler):,} | found | queries with another result | p50, ms | p95 | CPU, ms |")
        for label, some in queries.items():
            ask(stack, label, some)
        ask_kept_out(stack, kept_out, filler.classes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=int, default=5_000)
    run(*vars(parser.parse_args()).values())
