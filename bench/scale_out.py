"""One worker against four, on hosts so slow that neither the CPU nor the limit per host binds.

python -m bench.scale_out DATA
"""

import sys
import time
from pathlib import Path

from bench import corpus, hosts
from bench.stacks import follow, fresh_stack
from tests.support.stack import wait_for

HOSTS = 200
DELAY = 3
URLS_PER_WORKER = 2500


def rate(urls, workers):
    with fresh_stack(workers=1) as stack:
        for _ in range(workers - 1):
            stack.add_worker()
        wait_for(lambda: len(stack.sql("SELECT 1 FROM workers")) == workers)
        started = time.perf_counter()
        crawl = follow(stack, stack.api.post("/crawls", {"urls": urls}))
        return crawl["indexed"] / (time.perf_counter() - started)


def run(data):
    folder, names = corpus.crops(data / "web-photos", "jpeg", 4 * URLS_PER_WORKER)
    with hosts.slow_hosts(folder, HOSTS, DELAY) as bases:
        one, four = (rate(hosts.spread(names[: n * URLS_PER_WORKER], bases), n) for n in (1, 4))
    print(
        f"{HOSTS} hosts that answer after {DELAY} s: one worker {one:.1f} images/s, four {four:.1f}", end="; "
    )
    print(f"{four / one:.2f} times")


if __name__ == "__main__":
    run(Path(sys.argv[1]))
