"""Images a second from submit until the last is searchable, beside the floor and the peer.

python -m bench.ingest DATA [--peer PYTHON] [--cases CASE...] [--rounds 3] [--shards]

With --shards the time runs until shards of 256 px are written, and the peer is img2dataset alone.
"""

import argparse
import asyncio
import json
import subprocess
import tempfile
import time
from contextlib import closing
from multiprocessing import Pool
from pathlib import Path
from statistics import median

from bench import corpus, hosts
from bench.stacks import cpu_seconds, family, follow, fresh_stack
from tests.support.stack import wait_for

import vitrail
from vitrail.context import Context
from vitrail.net.client import Client
from vitrail.net.urls import parse_url
from vitrail.search.index_builder import is_up_to_date
from vitrail.settings import Settings
from vitrail.vision.decode import decode

# The kind of image, how many, and the thread counts to try for the peer.
CASES = {
    "jpeg": ("jpeg", 10_000, (4, 16, 64)),
    "12mp": ("12mp", 300, (2, 4)),
    "png": ("png", 3000, (4, 16)),
    "webp": ("webp", 3000, (4, 16)),
    "slow": ("jpeg", 10_000, (128, 256)),
    "mixed": ("mixed", 5000, (4, 16)),
    "long": ("jpeg", 200_000, (4,)),
}
MOST_CROPS = 10_000


def ours(stack, urls, shards=False):
    """Return images a second, and print where the CPU went."""
    memory, workers = [], family(stack.pids["worker"])

    def watch(_):
        memory.extend(process.memory_info().rss / 1e6 for process in workers)

    cpu_before, started = cpu_seconds(stack), time.perf_counter()
    crawl = stack.api.post("/crawls", {"urls": urls, "keep_images": 256 if shards else None})
    crawl = follow(stack, crawl, watch)
    if shards:
        crawled, own_cpu = time.perf_counter(), time.process_time()
        dataset = vitrail.Client(stack.url).export(stack.data.path.with_name("shards"), type="webdataset")
        assert dataset.samples == len(urls), dataset
        own_ms = (time.process_time() - own_cpu) / len(urls) * 1000
        print(f"  export: {time.perf_counter() - crawled:.2f} s; the client's CPU ms an image: {own_ms:.3f}")
    elif len(urls) > MOST_CROPS:  # So many are not quickly searchable until their index is built.
        context = Context(Settings(database_url=stack.database_url))
        with closing(context.database):
            wait_for(lambda: time.sleep(0.2) or is_up_to_date(context), 3600)
    seconds = time.perf_counter() - started
    assert crawl["indexed"] == len(urls), crawl
    cpu = {part: (now - cpu_before[part]) / len(urls) * 1000 for part, now in cpu_seconds(stack).items()}
    servers = (cpu["postgres"] + cpu["redis"]) / sum(cpu.values())
    print(f"  Vitrail: {len(urls) / seconds:,.0f} images/s; largest worker process {max(memory):.0f} MB")
    print("    CPU ms an image:", ", ".join(f"{part} {ms:.3f}" for part, ms in cpu.items()), end="; ")
    print(f"PostgreSQL and Redis {servers:.1%}")
    return len(urls) / seconds


def peer(python, urls, threads, shards=False):
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        file.write("\n".join(urls))
        file.flush()
        command = [python, Path(__file__).with_name("peer.py"), file.name, str(threads), *["shards"] * shards]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    figures = json.loads(output.splitlines()[-1])
    rate, alone = (figures["images"] / figures[seconds] for seconds in ("seconds", "fetching"))
    print(f"  peer, {threads} threads: {rate:,.0f} images/s (img2dataset alone {alone:,.0f})")
    return rate


def fetch_and_decode(urls):
    async def drain(client, waiting):
        for url in waiting:
            async with client.get(parse_url(url)) as response:
                decode(await response.read())

    async def run():
        async with Client(Settings(allow_private="127.0.0.0/8"), 60) as client:
            waiting = iter(urls)
            await asyncio.gather(*(drain(client, waiting) for _ in range(4)))

    asyncio.run(run())


def floor(urls):
    with Pool(2) as pool:
        started = time.perf_counter()
        pool.map(fetch_and_decode, [urls[::2], urls[1::2]])
        print(f"  floor, fetch and decode only: {len(urls) / (time.perf_counter() - started):,.0f} images/s")


def compare(urls, files, peer_python, thread_counts, rounds, shards):
    """They take turns, so that a slow moment of the machine hits both. The first round picks the threads."""
    rates, peer_rates = [], []
    for _ in range(rounds):
        with fresh_stack() as stack:
            read_into_cache(files)
            rates.append(ours(stack, urls, shards))
        if peer_python:
            read_into_cache(files)
            best, threads = max(
                (peer(peer_python, urls, threads, shards), threads) for threads in thread_counts
            )
            peer_rates.append(best)
            thread_counts = [threads]
    print(f"  medians: Vitrail {median(rates):,.0f}", end="" if peer_rates else "\n")
    if peer_rates:
        print(f", peer {median(peer_rates):,.0f}: {median(rates) / median(peer_rates):.2f} times")


def read_into_cache(files):
    """Or whoever goes first would wait for the host's disk."""
    for file in files:
        file.read_bytes()


def run(data, cases, peer_python=None, rounds=1, shards=False, most=None):
    for case in cases:
        kind, count, thread_counts = CASES[case]
        count = min(count, most or count)
        folder, names = corpus.crops(data / "web-photos", kind, min(count, MOST_CROPS))
        names = corpus.repeated(folder, names, count) if count > MOST_CROPS else names
        files = [folder / name for name in names]
        print(
            f"{case}: {count:,} images of {sum(file.stat().st_size for file in files) / count / 1000:,.0f} kB"
        )
        with hosts.slow_hosts(folder, 200, 0.2) if case == "slow" else hosts.nginx(folder) as bases:
            urls = hosts.spread(names, bases)
            compare(urls, files, peer_python, thread_counts, rounds, shards)
            if case not in ("slow", "long") and not shards:
                floor(urls)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", metavar="PYTHON", help="a Python that has the peer's packages")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--shards", action="store_true", help="keep the images, and write them as shards")
    parser.add_argument("--images", type=int, help="at most this many in each case")
    arguments = parser.parse_args()
    run(arguments.data, arguments.cases, arguments.peer, arguments.rounds, arguments.shards, arguments.images)
