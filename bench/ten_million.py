"""`similar` among ten million search keys, through HTTP: python -m bench.ten_million DATA [--keep FOLDER]

The keys are those of 16,000 crops of `caltech101` and `corel1k`, mixed in pairs. The images have no
thumbnails, other keys or list rows. Queries are the photos of `web-photos`.
"""

import argparse
import io
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from bench.made_up_index import KEY_PARTS, crops, mixed, photos_in
from bench.search import Visitor, build_indexes, sustained_load, timed
from tests.support.stack import Stack

from vitrail.context import Context
from vitrail.search.scores import weighted
from vitrail.settings import Settings
from vitrail.store.catalog import indexing
from vitrail.store.index import halfvec
from vitrail.vision.describe import describe

AT_ONCE, RESULTS = 100_000, 20
COPY_HEADER, COPY_END = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"


def add(cursor, ids, keys):
    """Each image's row repeats the first one, but for its id and digest."""
    cursor.execute("SELECT * FROM images WHERE id = 1")
    same = ", ".join(column.name for column in cursor.description if column.name not in ("id", "digest"))
    cursor.execute(
        f"""INSERT INTO images (id, digest, {same}) OVERRIDING SYSTEM VALUE
            SELECT n, int8send(n), {same} FROM images, generate_series(%s::bigint, %s) n WHERE id = 1""",
        [int(ids[0]), int(ids[-1])],
    )
    head = [("fields", ">i2"), ("a", ">i4"), ("id", ">i8"), ("b", ">i4"), ("version", ">i2"), ("c", ">i4")]
    rows = np.zeros(len(ids), [*head, ("size", ">i2"), ("unused", ">i2"), ("key", ">f2", keys.shape[1])])
    rows[["fields", "a", "b", "version", "c", "size"]] = 3, 8, 2, 1, 4 + 2 * keys.shape[1], keys.shape[1]
    rows["id"], rows["key"] = ids, keys
    content = io.BytesIO(COPY_HEADER + rows.tobytes() + COPY_END)
    cursor.copy_expert("COPY search_keys (image_id, version, key) FROM STDIN (FORMAT binary)", content, 2**20)


def fill(context, data, count, queries):
    """Returns the exact score of each query's last result."""
    random = np.random.default_rng(0)
    real = crops(photos_in(data / "caltech101", data / "corel1k"), 16_000, random)
    real_keys, best = np.array([one.key for one in real]), np.full((len(queries), RESULTS), -np.inf)
    with context.database.transaction() as cursor:
        indexing.add_images(cursor, [indexing.DescribedFile(bytes(32), 50_000, real[0])])
    for first in range(2, count + 2, AT_ONCE):
        keys = mixed(*real_keys[random.integers(len(real), size=(2, AT_ONCE))], KEY_PARTS).astype(np.float16)
        with context.database.transaction() as cursor:
            add(cursor, np.arange(first, first + AT_ONCE), keys)
        scores = np.partition(queries @ keys.astype(np.float32).T, -RESULTS)[:, -RESULTS:]
        best = np.sort(np.hstack([best, scores]))[:, -RESULTS:]
    return best[:, 0]


def measure(stack, context, data, count):
    contents = [path.read_bytes() for path in photos_in(data / "web-photos")]
    queries = np.array([weighted(describe(content).key, None) for content in contents])
    if not (record := stack.data.path.parent / "least.npy").exists():
        np.save(record, fill(context, data, count, queries))
        stack.sql("VACUUM ANALYZE")
    least = np.load(record)
    build_indexes(context)

    def recall(nth, found):
        with context.database.transaction() as cursor:
            cursor.execute("SELECT halfvec_send(key) FROM search_keys WHERE image_id = ANY(%s)", [found])
            return sum(halfvec.unpack(key) @ queries[nth] >= least[nth] - 1e-5 for (key,) in cursor) / RESULTS

    visitor = Visitor(stack.url)
    for content in contents:  # Fills the caches, with other queries than the timed ones.
        visitor.found(content, box="0,0,0.7,0.7")
    timed(
        f"similar, {count:,} images", lambda nth: visitor.found(contents[nth]), range(len(contents)), recall
    )
    sustained_load(visitor, contents)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=int, default=10_000_000)
    parser.add_argument("--keep", type=Path, help="a folder in which the index stays for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Stack(options.keep or Path(folder))) as stack:
        context = Context(Settings(database_url=stack.start().database_url))
        with closing(context.database):
            measure(stack, context, options.data, options.images)
