"""A long crawl under random kills: lost and doubled URLs, the longest stall, and worker memory.

python -m bench.chaos DATA [--urls 50000]
"""

import argparse
import time
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from random import Random

import psutil
from bench import corpus, hosts
from bench.stacks import follow, fresh_stack, largest_megabytes

DISTINCT_IMAGES = 10_000


def run(data, count):
    random = Random(0)
    folder, names = corpus.crops(data / "web-photos", "jpeg", DISTINCT_IMAGES)
    with hosts.nginx(folder) as [base], fresh_stack() as stack:
        faults = {
            "worker child": lambda: random.choice(stack.worker_children()).kill(),
            "worker": lambda: stack.kill("worker"),
            "Redis": lambda: stack.kill("redis"),
            "Redis wiped": stack.wipe_redis,
            "PostgreSQL": lambda: stack.kill("postgres"),
            "web": lambda: stack.kill("web"),
        }
        urls = [f"{base}/{names[number % DISTINCT_IMAGES]}?{number}" for number in range(count)]
        struck, memory, progress_at, round_ = Counter(), {}, {}, []
        strike_at = time.monotonic() + 3

        def watch(crawl):
            nonlocal strike_at
            progress_at.setdefault(crawl["indexed"], time.monotonic())
            fifth = min(5 * crawl["indexed"] // count, 4)
            memory[fifth] = max(memory.get(fifth, 0), largest_megabytes(stack, "worker"))
            # The clock for the next fault runs only while work is going.
            if time.monotonic() - progress_at[crawl["indexed"]] > 1:
                strike_at = max(strike_at, time.monotonic() + random.uniform(2, 6))
            elif time.monotonic() > strike_at:
                round_[:] = round_ or random.sample(list(faults), len(faults))
                with suppress(psutil.Error):
                    faults[name := round_.pop()]()
                    struck[name] += 1
                strike_at = time.monotonic() + random.uniform(2, 6)

        crawl = follow(stack, stack.api.post("/crawls", {"urls": urls}), watch, every=0.25)
        [(held, distinct)] = stack.sql("SELECT count(image_id), count(DISTINCT url) FROM list_rows")
        [(images,)] = stack.sql("SELECT count(*) FROM search_keys")
    moments = sorted(progress_at.values())
    print(f"{count:,} URLs; faults: {dict(struck)}")
    print(f"lost: {count - held}; doubled URLs: {max(held, crawl['indexed']) - distinct}", end="; ")
    print(f"doubled images: {images - min(count, DISTINCT_IMAGES)}")
    print(f"longest stall: {max(later - earlier for earlier, later in pairwise(moments)):.1f} s")
    print("largest worker process in each fifth, MB:", ", ".join(f"{size:.0f}" for size in memory.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--urls", type=int, default=50_000)
    arguments = parser.parse_args()
    run(arguments.data, arguments.urls)
