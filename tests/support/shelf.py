"""Put images straight into an index, for tests of what reads it."""

import dataclasses
import hashlib
import io
import itertools
import os
from contextlib import closing
from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw
from psycopg2.extras import Json, execute_values

from vitrail.context import Context
from vitrail.settings import Settings
from vitrail.store.catalog import collections, indexing
from vitrail.vision.describe import describe
from vitrail.vision.key import DEFAULT_COLOR, KEY_DIMENSIONS, STRUCTURE_DIMENSIONS
from vitrail_web.app import create_app


def collage(seed, size=(320, 240)):
    """Overlapping shapes, with corners enough to be matched."""
    random = np.random.default_rng(seed)
    image = Image.new("RGB", size, tuple(random.integers(0, 256, 3).tolist()))
    draw = ImageDraw.Draw(image)
    for _ in range(90):
        corners = random.uniform((0, 0), size) + random.normal(0, 22, (4, 2))
        draw.polygon(corners.ravel().tolist(), fill=tuple(random.integers(0, 256, 3).tolist()))
    return image


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def random_keys(seed, count, around=0, spread=1):
    keys = around + spread * np.random.default_rng(seed).normal(size=(count, KEY_DIMENSIONS))
    parts = np.split(keys, [STRUCTURE_DIMENSIONS], axis=1)
    for part, share in zip(parts, (1 - DEFAULT_COLOR, DEFAULT_COLOR), strict=True):
        part *= share**0.5 / np.linalg.norm(part, axis=1, keepdims=True)
    return keys.astype(np.float32)


@cache
def _any_description():
    return describe(collage(0, (32, 24)))


class Shelf:
    """Each collection has one crawl. Rows take `url`, `collection`, `item` and `metadata`."""

    def __init__(self, database):
        self.database = database
        self._positions = itertools.count(1)
        self._crawls = {}

    def add(self, image, **row):
        """Index a file's bytes or a PIL image, and return its id."""
        content = image if isinstance(image, bytes) else saved(image)
        file = indexing.DescribedFile(hashlib.sha256(content).digest(), len(content), describe(content))
        return self._store([file], row)[0]

    def add_keys(self, keys, *, shape=None, **row):
        """Index made-up images that have these search keys, and return their ids in the same order."""
        start = os.urandom(8)
        descriptions = (dataclasses.replace(_any_description(), key=key, **shape or {}) for key in keys)
        files = [indexing.DescribedFile(start + n.to_bytes(8), 1, one) for n, one in enumerate(descriptions)]
        return self._store(files, row)

    def hold(self, ids, url=None, collection="default", item=None, metadata=None):
        """Add a row for each image."""
        crawl, collection_id = self.crawl(collection)
        rows = []
        for image_id in ids:
            address = url or f"http://images.example/{image_id}.jpg"
            place = (crawl, collection_id, next(self._positions), image_id)
            rows.append((*place, address, address.split("/")[2], item, Json(metadata or {})))
        with self.database.transaction() as cursor:
            execute_values(
                cursor,
                """INSERT INTO list_rows (crawl_id, collection_id, position, image_id, url, host, item,
                       metadata, url_digest, outcome, repeat) VALUES %s""",
                rows,
                "(%s, %s, %s, %s, %s, %s, %s, %s, gen_random_uuid(), 'indexed', false)",
            )
            cursor.execute(
                "UPDATE crawls SET total = total + %(n)s, indexed = indexed + %(n)s WHERE id = %(id)s",
                {"n": len(rows), "id": crawl},
            )
            collections.mark_changed(cursor, [collection_id])

    def crawl(self, collection):
        """The ids of a collection's crawl and of the collection."""
        if collection not in self._crawls:
            (self._crawls[collection],) = self.sql(
                """WITH made AS (INSERT INTO collections (name) VALUES (%s) RETURNING id)
                   INSERT INTO crawls (collection_id, name, state, pages, refresh, sync, confirm_removal)
                   SELECT id, 'list', 'done', false, false, false, false FROM made
                   RETURNING id, collection_id""",
                collection,
            )
        return self._crawls[collection]

    def remove(self, ids):
        self.sql("DELETE FROM list_rows WHERE image_id = ANY(%s)", ids)
        self.sql("UPDATE collections SET revision = revision + 1")
        self.sql("DELETE FROM images WHERE id = ANY(%s)", ids)

    def sql(self, statement, *values):
        with self.database.transaction() as cursor:
            cursor.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def _store(self, files, row):
        with self.database.transaction() as cursor:
            by_digest = indexing.add_images(cursor, files)
        ids = [by_digest[file.digest] for file in files]
        self.hold(ids, **row)
        return ids


@pytest.fixture
def index(database_url):
    """A `Context` on an empty index. It has no Redis, which nothing that reads the index may need."""
    context = Context(Settings(database_url=database_url, allow_private="127.0.0.0/8"))
    with closing(context.database):
        yield context


@pytest.fixture
def shelf(index):
    return Shelf(index.database)


@pytest.fixture
def index_client(index):
    """A Flask test client on that index."""
    app = create_app(index.settings)
    with closing(app.extensions["vitrail"].database):
        yield app.test_client()
