"""Fill an index with many images quickly, by describing crops of real photos and mixing their keys."""

import csv
import dataclasses
import io
import json
import os

import numpy as np
from PIL import Image, ImageDraw

from vitrail.store.catalog import indexing
from vitrail.vision.copies.copy_key import PARTS
from vitrail.vision.decode import decode
from vitrail.vision.describe import describe
from vitrail.vision.key import STRUCTURE_DIMENSIONS

BATCH = 5_000
KEY_PARTS = slice(STRUCTURE_DIMENSIONS), slice(STRUCTURE_DIMENSIONS, None)
SECOND_WEIGHT = 0.7


def photos_in(*folders):
    suffixes = {".jpg", ".jpeg", ".png"}
    return [
        path for folder in folders for path in sorted(folder.rglob("*")) if path.suffix.lower() in suffixes
    ]


def crops(photos, count, random):
    """Descriptions of parts that keep 35% to 100% of each side."""
    described = []
    for number in random.permutation(max(count, len(photos)))[:count]:
        size = random.uniform(0.35, 1, 2)
        corner = random.uniform(0, 1 - size)
        described.append(describe(decode(photos[number % len(photos)], box=(*corner, *(corner + size)))))
    return described


def notice(random):
    """One gray notice, each time with another small number in its corner."""
    image = Image.new("RGB", (400, 300), "#eee")
    draw = ImageDraw.Draw(image)
    draw.text((200, 150), "No image", "#888", anchor="mm", font_size=48)
    draw.text((4, 286), str(random.integers(10**6)), "#ddd")
    return image


def placeholders(count, random):
    return [describe(notice(random)) for _ in range(count)]


def mixtures(real, count, random):
    """The real descriptions, then others that each have the keys of two and the thumbnail of the first."""
    yield from real[:count]
    for start in range(len(real), count, BATCH):
        firsts, seconds = (
            [real[n] for n in random.integers(len(real), size=min(BATCH, count - start))] for _ in range(2)
        )
        keys = mixed([one.key for one in firsts], [one.key for one in seconds], KEY_PARTS)
        copy_keys = mixed([one.copy_key for one in firsts], [one.copy_key for one in seconds], PARTS)
        for first, second, key, copy_key in zip(firsts, seconds, keys, copy_keys, strict=True):
            counts = {
                name: type(value)(0.75 * value + 0.25 * getattr(second.coefficients, name))
                for name in first.coefficients.__slots__
                for value in [getattr(first.coefficients, name)]
            }
            coefficients = dataclasses.replace(first.coefficients, **counts)
            yield dataclasses.replace(first, key=key, copy_key=copy_key, coefficients=coefficients)


def mixed(firsts, seconds, parts):
    firsts = np.array(firsts)
    sums = firsts + SECOND_WEIGHT * np.array(seconds)
    for part in parts:
        lengths = [np.linalg.norm(keys[:, part], axis=1, keepdims=True) for keys in (firsts, sums)]
        sums[:, part] *= lengths[0] / lengths[1]
    return sums


class MadeUpIndex:
    """Writes images and list rows as a crawl would, and remembers the keys for an exact scan."""

    def __init__(self, database):
        self.database = database
        self.ids, self.keys, self.collections = [], [], []
        self._crawls = {}

    def add(self, descriptions, collections):
        files = [indexing.DescribedFile(os.urandom(32), 50_000, one) for one in descriptions]
        with self.database.transaction() as cursor:
            by_digest = indexing.add_images(cursor, files)
            ids = [by_digest[file.digest] for file in files]
            rows = io.StringIO()
            csv.writer(rows).writerows(
                self._row(cursor, image_id, name) for image_id, name in zip(ids, collections, strict=True)
            )
            rows.seek(0)
            cursor.copy_expert(
                """COPY list_rows (crawl_id, collection_id, position, image_id, url_digest, outcome, repeat,
                                   url, host, item, metadata) FROM STDIN (FORMAT csv)""",
                rows,
            )
            for name, count in zip(*np.unique(collections, return_counts=True), strict=True):
                cursor.execute(
                    """UPDATE collections SET revision = revision + 1;
                       UPDATE crawls SET total = total + %(n)s, indexed = indexed + %(n)s
                       WHERE id = %(id)s""",
                    {"n": int(count), "id": self._crawls[name][0]},
                )
        self.ids += ids
        self.keys += [one.key for one in descriptions]
        self.collections += list(collections)
        return ids

    def _row(self, cursor, image_id, collection):
        if collection not in self._crawls:
            cursor.execute(
                """WITH made AS (INSERT INTO collections (name) VALUES (%s) RETURNING id)
                   INSERT INTO crawls (collection_id, name, state, pages, refresh, sync, confirm_removal)
                   SELECT id, 'made up', 'done', false, false, false, false FROM made
                   RETURNING id, collection_id""",
                [collection],
            )
            self._crawls[collection] = cursor.fetchone()
        host = f"cdn{image_id % 20}.example"
        metadata = {"title": f"{collection} photo of thing{image_id % 1000}", "brand": f"b{image_id % 50}"}
        metadata["price"] = f"{image_id % 1000}.99"
        return (
            *(*self._crawls[collection], image_id, image_id, os.urandom(16).hex(), "indexed", False),
            *(f"https://{host}/media/{image_id}.jpg", host, f"sku{image_id // 3}", json.dumps(metadata)),
        )
