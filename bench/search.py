"""Times and recall on a large index, through HTTP: python -m bench.search DATA_FOLDER [--images N]

The first tenth of the index is made from `kth-tips`. Once that is indexed, the rest is made from `caltech101`
and `corel1k`, with 5% near-identical placeholders among it. Queries are the photos of `web-photos`; 50 of
them are indexed, and serve only to measure the recall of copies. A million images take about 15 GB.
"""

import argparse
import itertools
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import urllib3
from bench import corpus, hosts, ingest
from bench.edits import EDITS, saved
from bench.made_up_index import BATCH, MadeUpIndex, crops, mixtures, notice, photos_in, placeholders
from bench.stacks import cpu_seconds, follow, fresh_stack
from PIL import Image
from tests.support.stack import VITRAIL, Stack, wait_for

from vitrail.context import Context
from vitrail.search.index_builder import is_up_to_date
from vitrail.search.scores import weighted
from vitrail.settings import Settings
from vitrail.store.index.keys import as_stored
from vitrail.vision.describe import describe

PARTS = ("similar", "copies", "pages", "load", "duplicates", "crawls", "build", "bulk")
PLANTED = 50
CRAWLED = 10_000
COLLECTIONS = ["rare", *(["tenth"] + ["main"] * 9) * 100][:1000]
LOAD_CLIENTS, LOAD_SECONDS = 4, 15


def fill(context, data, count, random):
    index = MadeUpIndex(context.database)
    textures, blanks = count // 10, count // 20
    photos = count - textures - blanks - PLANTED

    stream = mixtures(crops(photos_in(data / "kth-tips"), min(textures, 2_000), random), textures, random)
    while batch := list(itertools.islice(stream, BATCH)):
        index.add(batch, ["textures"] * len(batch))
    build_indexes(context)

    real = crops(photos_in(data / "caltech101", data / "corel1k"), min(photos, 16_000), random)
    streams = mixtures(real, photos, random), mixtures(placeholders(min(blanks, 500), random), blanks, random)
    stream = (next(streams[kind]) for kind in random.permutation([0] * photos + [1] * blanks))
    while batch := list(itertools.islice(stream, BATCH)):
        index.add(batch, np.resize(COLLECTIONS, len(batch)).tolist())
    return index


def build_indexes(context):
    """Wait until the workers have built the index."""
    started = time.monotonic()
    wait_for(lambda: time.sleep(0.5) or is_up_to_date(context), 3600)
    print(f"The index was built after {time.monotonic() - started:.0f} s.", flush=True)


class Visitor:
    def __init__(self, url):
        self._pool = urllib3.connection_from_url(url, maxsize=LOAD_CLIENTS)

    def get(self, path):
        return self._body(self._pool.request("GET", path))

    def search(self, content, **fields):
        form = {"image": ("query.jpg", content), **{name: str(value) for name, value in fields.items()}}
        return json.loads(self._body(self._pool.request("POST", "/api/v1/search", fields=form)))

    def found(self, content, **fields):
        return [result["id"] for result in self.search(content, **fields)["results"]]

    def _body(self, response):
        if response.status != 200:
            raise RuntimeError(f"{response.url}: {response.status} {response.data[:300]}")
        return response.data


def timed(label, action, arguments, judge=None):
    """Print a table row. `judge` gives a recall from an argument and its answer."""
    action(arguments[0])
    times, answers = [], []
    for argument in arguments:
        started = time.perf_counter()
        answers.append(action(argument))
        times.append(1000 * (time.perf_counter() - started))
    recall = f"{np.mean(list(map(judge, arguments, answers))):.3f}" if judge else ""
    print(f"| {label} | {np.median(times):.0f} | {np.percentile(times, 99):.0f} | {recall} |", flush=True)


def time_similar(visitor, index, queries, textures, random):
    ids, stored, collections = index.ids, as_stored(index.keys), index.collections
    others = {"textures": textures, "placeholders": [saved(notice(random)) for _ in range(20)]}
    query_keys = {content: describe(content).key for content in itertools.chain(queries, *others.values())}
    cases = [
        ("no filter", {}, ids > 0),
        ("`color=0`", {"color": 0}, ids > 0),
        ("collection with 10%", {"collection": "tenth"}, collections == "tenth"),
        ("collection with 0.1%", {"collection": "rare"}, collections == "rare"),
        ("collection with 10%, of another kind", {"collection": "textures"}, collections == "textures"),
        ("host with 5%", {"host": "cdn7.example"}, ids % 20 == 7),
        ("metadata value with 2%", {"metadata": "brand=b7"}, ids % 50 == 7),
        ("price range with 10%", {"where": "price<100"}, ids % 1000 < 100),
        ("price range with 0.1%", {"where": "price<1"}, ids % 1000 < 1),
        ("word with 0.1%", {"q": "thing7"}, ids % 1000 == 7),
        ("word with 100%", {"q": "photo"}, ids > 0),
        *((name, {}, ids > 0) for name in others),
    ]
    for content in queries:  # Fills PostgreSQL's cache, with other queries than the timed ones.
        visitor.found(content, box="0,0,0.7,0.7")
    for label, fields, passing in cases:
        passing_ids, passing_keys = ids[passing], stored[passing]

        def recall(content, found, fields=fields, ids=passing_ids, keys=passing_keys):
            scores = keys @ weighted(query_keys[content], fields.get("color"))
            best = np.sort(scores)[-20:]
            # An image that ties with the twentieth is as right as that one.
            return (scores[np.isin(ids, found)] >= best[0] - 1e-5).sum() / len(best) if len(best) else 1

        asked = others.get(label, queries)
        timed(f"similar, {label}", lambda content, f=fields: visitor.found(content, **f), asked, recall)
    for fields in (
        {"orientation": "square"},
        {"min_width": 380},
        {"per_item": True},
        {"mode": "coefficients"},
    ):
        timed(f"search, {fields}", lambda content, f=fields: visitor.found(content, **f), queries)


def time_copies(visitor, planted, queries, random):
    edited = [
        (image_id, saved(edit(Image.open(path).convert("RGB"), random)))
        for (path, image_id), edit in zip([*planted.items()] * 2, itertools.cycle(EDITS.values()))
    ]
    timed(
        "copies, of edited photos",
        lambda pair: visitor.found(pair[1], mode="copies"),
        edited,
        lambda pair, found: pair[0] in found,
    )
    timed(
        "copies, of photos that have none (share with no result)",
        lambda content: visitor.found(content, mode="copies"),
        queries,
        lambda _, found: not found,
    )


def time_the_rest(visitor, index, kept_query, random):
    ids = random.choice(index.ids, 30)
    api = [
        *("images", "images?cursor={id}", "images?collection=rare", "images?collection=textures"),
        *("images?crawl=1", "images?host=cdn7.example", "images?format=png", "images?min_width=5000"),
        *("images?orientation=square", "images?collection=main&min_width=5000", "images?metadata=brand=b7"),
        *("images?q=photo", "images?q=thing7", "images?q=textures", "images?q=absent"),
        *("images/{id}", "images/{id}/sources", "images/{id}/thumbnail", "items/sku{item}"),
        *("search?id={id}", "search?item=sku{item}&item_collection={home}", "compare?a={id}&b=1"),
        *("items/sku{item}/neighbors", "collections", "status", "export?q=thing7&host=cdn7.example&crawl=1"),
    ]
    api = [f"{path}{'?collection={home}' * path.startswith('items')}" for path in api]
    pages = ["", "?q=thing7", "images/{id}", "search?id={id}", f"search?query={kept_query}"]
    pages += ["explore?of={id}", "classes?collection=main", "duplicates", "workers"]
    pages += ["compare?a={id}&b=1", "collections", "crawls", "crawls/1", "healthz", "metrics"]
    homes = dict(zip(index.ids, index.collections, strict=True))
    for path in [*(f"/api/v1/{path}" for path in api), *(f"/{path}" for path in pages)]:
        addresses = [path.format(id=id_, item=id_ // 3, home=homes[id_]) for id_ in ids]
        try:
            timed(f"`{path.replace(kept_query, '…')}`", visitor.get, addresses)
        except RuntimeError as error:
            print(f"| `{path}` | failed: {str(error)[:100]} | | |")


def sustained_load(visitor, queries):
    deadline = time.monotonic() + LOAD_SECONDS

    def keep_searching(first):
        done = 0
        while time.monotonic() < deadline:
            visitor.search(queries[(first + done * LOAD_CLIENTS) % len(queries)])
            done += 1
        return done

    with ThreadPoolExecutor(LOAD_CLIENTS) as clients:
        rate = sum(clients.map(keep_searching, range(LOAD_CLIENTS))) / LOAD_SECONDS
    print(f"\n{rate:.0f} searches a second from {LOAD_CLIENTS} clients.")


def time_crawls(stack, visitor, queries, data):
    """One crawl alone, for its rate beside an empty index's, and one with searches during it."""
    folder, names = corpus.crops(data / "web-photos", "jpeg", 2 * CRAWLED)
    with hosts.nginx(folder) as bases:
        urls = hosts.spread(names, bases)
        ingest.read_into_cache(folder / name for name in names)
        with fresh_stack() as empty:
            rates = [ingest.ours(one, urls[:CRAWLED]) for one in (empty, stack)]
        print(f"Ingest runs at {rates[1] / rates[0]:.0%} of its rate on an empty index.")
        crawl = stack.api.post("/crawls", {"urls": urls[CRAWLED:], "collection": "crawled"})
        timed("similar, during a crawl", visitor.found, queries)
        assert stack.api.get(f"/crawls/{crawl['id']}")["pending"], "the crawl ended before the searches"
        follow(stack, crawl)
    for collection in ("default", "crawled"):
        stack.api.post("/removal", {"collection": collection})


def time_build(stack, context, count):
    """Take the whole index away, and let the workers build it again."""
    before = cpu_seconds(stack)
    stack.sql("DELETE FROM segment_files; UPDATE segments SET built = false")
    build_indexes(context)
    cpu = {part: (now - before[part]) / count * 1000 for part, now in cpu_seconds(stack).items()}
    print(f"CPU ms an image: workers {cpu['worker']:.4f}, PostgreSQL {cpu['postgres']:.4f}.")


def time_bulk(stack):
    """The commands that touch every image. The deletion is made in the restored copy."""

    def command(on, *words):
        started = time.monotonic()
        env = os.environ | {"VITRAIL_SERVER": on.url, "VITRAIL_DATA": str(on.data.path)}
        subprocess.run([*VITRAIL, *words], env=env, cwd=folder, capture_output=True, check=True)
        print(f"| `{' '.join(words)}` | {time.monotonic() - started:.0f} s |", flush=True)

    with tempfile.TemporaryDirectory() as folder, closing(Stack(Path(folder))) as restored:
        command(stack, "export", "--out=all.parquet")
        command(stack, "classify", "--collection=main")
        command(stack, "backup", "index.zip")
        command(restored, "restore", "index.zip")
        command(restored.start(), "delete", "--collection=tenth", "--yes")


def time_duplicates(stack, photos):
    """New photos against most of the index, and then a few more under its watch."""
    stack.cli("add", *photos[10:], "--collection=new", "--wait").check_returncode()
    job = stack.api.post("/duplicates", {"collection": "new", "against": "main", "watch": True})
    seconds = Counter()
    while job["state"] == "running":
        started, step = time.monotonic(), job["step"]
        time.sleep(0.05)
        job = stack.api.get(f"/duplicates/{job['id']}")
        seconds[step] += time.monotonic() - started
    print(f"A duplicates job matches {job['new'] / seconds['matching']:.0f} images a second", end=", ")
    print(f"and takes {seconds.total():.0f} s in all for {job['new']} against {job['images']:,}.")
    stack.cli("add", *photos[:10], "--collection=new", "--wait").check_returncode()
    started = time.monotonic()
    wait_for(lambda: not stack.api.get(f"/duplicates/{job['id']}")["waiting"])
    print(f"Its watch takes in ten more images after {time.monotonic() - started:.1f} s.")
    stack.api.post("/removal", {"collection": "new"})


def measure(stack, context, data, count, parts):
    random = np.random.default_rng(0)
    photos = photos_in(data / "web-photos")
    record = stack.data.path.parent / "index.npz"
    if not record.exists():
        made = fill(context, data, count, random)
        made.add([describe(path) for path in photos[:PLANTED]], ["main"] * PLANTED)
        stack.sql("VACUUM ANALYZE")  # As autovacuum would, within minutes.
        np.savez(record, ids=made.ids, keys=made.keys, collections=made.collections)
    build_indexes(context)
    with np.load(record) as arrays:
        index = SimpleNamespace(**arrays)
    queries = [path.read_bytes() for path in photos[PLANTED:]]
    textures = [
        saved(Image.open(path).convert("RGB").rotate(90)) for path in photos_in(data / "kth-tips")[::8]
    ]
    planted = dict(zip(photos, index.ids[-PLANTED:].tolist(), strict=False))

    visitor = Visitor(stack.url)
    stack.sql("TRUNCATE queries")
    print(f"{stack.api.get('/status')['database_bytes'] / len(index.ids) / 1000:.1f} kB stored an image.")
    [(size,)] = stack.sql("SELECT coalesce(sum(octet_length(content)), 0) FROM segment_files")
    print(f"{size / len(index.ids):.0f} bytes of index an image.")
    print(f"\n| {len(index.ids):,} images | p50 ms | p99 ms | recall |\n|---|---|---|---|")
    steps = {
        "similar": lambda: time_similar(visitor, index, queries, textures, random),
        "copies": lambda: time_copies(visitor, planted, queries, random),
        "pages": lambda: time_the_rest(visitor, index, visitor.search(queries[0])["query"], random),
        "load": lambda: sustained_load(visitor, queries),
        "duplicates": lambda: time_duplicates(stack, photos[PLANTED:] + photos_in(data / "bsds")),
        "crawls": lambda: time_crawls(stack, visitor, queries, data),
        "bulk": lambda: time_bulk(stack),
        "build": lambda: time_build(stack, context, len(index.ids)),
    }
    for part in parts:
        steps[part]()


def run(data, count, parts=PARTS, keep=None):
    with tempfile.TemporaryDirectory() as folder, closing(Stack(keep or Path(folder))) as stack:
        context = Context(Settings(database_url=stack.start().database_url))
        with closing(context.database):
            measure(stack, context, data, count, parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="a folder in which the index stays for the next run")
    options = parser.parse_args()
    run(options.data, options.images, options.parts, options.keep)
