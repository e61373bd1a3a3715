"""Searching by words among many made-up subject keys. `bench.subject` runs it."""

import time
from contextlib import closing

import numpy as np
from bench.stacks import cpu_seconds, family, fresh_stack
from tests.support.shelf import Shelf

from vitrail.context import Context
from vitrail.jobs.runner import run_jobs
from vitrail.search.index_builder import is_up_to_date, schedule_builds
from vitrail.settings import DEFAULT_SUBJECT_MODEL, Settings
from vitrail.store.index import subject_keys
from vitrail.store.jobs import backfills
from vitrail.vision.decode import decode
from vitrail.vision.subject.likeness import unit

BATCH, PHOTOS, QUERIES = 20_000, 200, 50


def made_up_keys(real, count, random):
    """Each is a real key with a share of two others, and some noise."""
    center = real.mean(axis=0)
    first, second, third = (real - center)[random.integers(len(real), size=(3, count))]
    noise = random.standard_normal(first.shape, np.float32) * (0.5 / np.sqrt(real.shape[1]))
    apart = unit(unit(first + 0.6 * second + 0.4 * third) + noise)
    return unit(center + np.sqrt(1 - center @ center) * apart).astype(np.float32)


def fill(context, real, count, words):
    """The images have no other key. Returns each one's exact score for each of the words."""
    random, scores = np.random.default_rng(0), []
    crawl, collection = Shelf(context.database).crawl("made up")
    for start in range(0, count, BATCH):
        keys = made_up_keys(real, min(BATCH, count - start), random)
        with context.database.transaction() as cursor:
            cursor.execute(
                """INSERT INTO images (digest, width, height, bytes, format, mc, c, cr, ia, px, m, d)
                   SELECT int8send(n), 500, 375, 1, 'jpeg', 1, 1, 1, 1, 1, 1, 1
                   FROM generate_series(%s::bigint, %s) n RETURNING id""",
                [start + 1, start + len(keys)],
            )
            ids = [image_id for (image_id,) in cursor]
            cursor.execute(
                """INSERT INTO list_rows (crawl_id, collection_id, position, image_id, url_digest, outcome,
                       repeat, url, host, metadata)
                   SELECT %s, %s, id, id, gen_random_uuid(), 'indexed', false, 'https://a.example/' || id,
                       'a.example', '{}'
                   FROM images WHERE id >= %s""",
                [crawl, collection, ids[0]],
            )
            subject_keys.add(cursor, subject_keys.active(cursor).version, dict(zip(ids, keys, strict=True)))
        scores.append(keys @ words.T)
    while not is_up_to_date(context):
        schedule_builds(context)
        run_jobs(context, "bench", lambda: False)
    return np.concatenate(scores).T


def run(data, model, count):
    photos = sorted((data / "web-photos").glob("*.jpg"))[:PHOTOS]
    texts = [path.stem.replace("_", " ") for path in photos[:: PHOTOS // QUERIES]]
    real = model.images.keys([decode(path).rgb for path in photos])
    with fresh_stack(workers=0, env={"VITRAIL_SUBJECT_MODEL": DEFAULT_SUBJECT_MODEL}) as stack:
        context = Context(Settings(database_url=stack.database_url))
        with closing(context.database):
            exact = fill(context, real, count, np.array([model.texts.key(text) for text in texts]))
            with context.database.transaction() as cursor:  # As a worker would, once every image has its key.
                wanted = subject_keys.wanted(cursor, subject_keys.active_model(cursor))
                backfills.begin(cursor, wanted)
                backfills.end(cursor, wanted)
                cursor.execute("ANALYZE")
        for number in range(8):  # Each web process maps the index.
            stack.api.get("/search", {"text": f"warm {number}"})
        seconds, recalls, before = [], [], sum(cpu_seconds(stack).values())
        for text, scores in zip(texts, exact, strict=True):
            began = time.perf_counter()
            results = stack.api.get("/search", {"text": text})["results"]
            seconds.append(time.perf_counter() - began)
            recalls.append(
                np.sum(scores[[one["id"] - 1 for one in results]] > np.sort(scores)[-20] - 1e-4) / 20
            )
        p50, p95 = 1000 * np.percentile(seconds, [50, 95])
        print(f"Words among {count:,}: p50 {p50:.0f} ms, p95 {p95:.0f} ms, recall {np.mean(recalls):.3f}")
        print(f"CPU a search: {1000 * (sum(cpu_seconds(stack).values()) - before) / len(texts):.0f} ms")
        memory = [process.memory_full_info() for process in family(stack.pids["web"])]
        print(
            f"The web server's {len(memory)} processes: {sum(one.pss for one in memory) / 1e6:.0f} MB in all"
        )
