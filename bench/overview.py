"""The overview of a large collection: python -m bench.overview DATA [--images 1000000]

A thousand crops of photos are indexed, and SQL copies their rows and keys. The copies have no thumbnails.
"""

import argparse
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
from bench.made_up_index import MadeUpIndex, crops, photos_in
from bench.stacks import fresh_stack

from vitrail import Client
from vitrail.store.catalog import flags
from vitrail.store.db.database import Database

SEEDS = 1000

COPY = f"""
ALTER TABLE search_keys DISABLE TRIGGER add_segment;  -- No search index is built meanwhile.
DROP INDEX list_rows_by_text;
CREATE TEMP TABLE copies ON COMMIT DROP AS
    SELECT n AS new, (n - 1) %% {SEEDS} + 1 AS seed FROM generate_series({SEEDS} + 1, %(images)s) n;
INSERT INTO images (id, digest, width, height, bytes, format, mc, c, cr, ia, px, m, d, {flags.COLUMNS})
    OVERRIDING SYSTEM VALUE
    SELECT new, int8send(new::bigint), width, height, bytes, format, mc, c, cr, ia, px, m, d, {flags.COLUMNS}
    FROM copies JOIN images ON id = seed ORDER BY new;
INSERT INTO search_keys SELECT new, version, key FROM copies JOIN search_keys ON image_id = seed ORDER BY new;
INSERT INTO list_rows
        (crawl_id, collection_id, position, image_id, url_digest, outcome, repeat, url, host, metadata)
    SELECT crawl_id, collection_id, new, new, gen_random_uuid(), outcome, false, url, host,
        metadata || jsonb_build_object('caption', 'Photo ' || new)
    FROM copies JOIN list_rows ON image_id = seed ORDER BY new;
UPDATE collections SET revision = revision + 1;
ANALYZE"""


def milliseconds(url):
    began = time.perf_counter()
    with urlopen(url) as answer:
        answer.read()
    return 1000 * (time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=int, default=1_000_000)
    arguments = parser.parse_args()
    seeds = crops(photos_in(arguments.data / "caltech101"), SEEDS, np.random.default_rng(0))
    with (
        fresh_stack() as stack,
        closing(Database(stack.database_url)) as database,
        Client(stack.url) as client,
    ):
        MadeUpIndex(database).add(seeds, ["default"] * SEEDS)
        with database.transaction() as cursor:
            cursor.execute("SET LOCAL statement_timeout = 0;" + COPY, {"images": arguments.images})
        page = f"{stack.url}/overview"
        milliseconds(stack.url)
        print(f"The page before the first pass: {milliseconds(page):.0f} ms")
        for which in ("first", "next"):
            began = time.perf_counter()
            audit = client.audit()
            print(f"The {which} pass over {audit.images:,} images: {time.perf_counter() - began:.1f} s")
            print(f"The page: {np.median([milliseconds(page) for _ in range(9)]):.0f} ms")
            with database.transaction() as cursor:
                cursor.execute("UPDATE collections SET revision = revision + 1")
        for bar in (
            audit.groups[-1],
            audit.outliers,
            audit.flagged,
            audit.sizes[0],
            audit.duplicates.repeated,
        ):
            print(
                f"The images of {bar.label}: {milliseconds(f'{stack.url}/?{urlencode(bar.filters)}'):.0f} ms"
            )


if __name__ == "__main__":
    main()
