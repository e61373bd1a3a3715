"""Accepting a long list while workers crawl it, a small crawl behind it, and the cost of a claim.

python -m bench.loading DATA [--urls 1000000] [--parquet]
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import psutil
from bench import corpus, hosts
from bench.stacks import fresh_stack, largest_megabytes
from tests.support.stack import VITRAIL, wait_for

from vitrail.settings import Settings
from vitrail.store.crawl import sessions
from vitrail.store.db.database import Database
from vitrail_worker.crawl.scheduling import SessionReport, check_in

SHARD_ROWS = 250_000


def write_list(folder, urls, parquet):
    if not parquet:
        with (folder / "urls.txt").open("w") as file:
            file.writelines(f"{url}\n" for url in urls)
        return
    import pyarrow as pa
    import pyarrow.parquet as pq

    for number, shard in enumerate(iter(lambda: list(islice(urls, SHARD_ROWS)), [])):
        captions = [f"A photograph of something worth a caption, number {row}" for row in range(len(shard))]
        pq.write_table(pa.table({"URL": shard, "TEXT": captions}), folder / f"{number}.parquet")


def claim_milliseconds(stack):
    """The median of a worker's check_in that claims URLs, each rolled back."""
    times = []
    with closing(Database(stack.database_url)) as database:
        for _ in range(50):
            with database.transaction() as cursor:
                cursor.execute("UPDATE crawls SET state = 'running' WHERE state = 'paused'")
                session_id, started = sessions.start(cursor, "bench", 60), time.perf_counter()
                assignments = check_in(cursor, session_id, SessionReport(), [], Settings(), claiming=True)
                times.append((time.perf_counter() - started) * 1000)
                cursor.execute("ROLLBACK")
    return statistics.median(times), sum(len(batch.entries) for batch in assignments.batches)


def run(data, count, parquet):
    images, names = corpus.crops(data / "web-photos", "jpeg", 10_000)
    with hosts.nginx(images) as [base], fresh_stack() as stack, tempfile.TemporaryDirectory() as folder:
        urls = (f"{base}/{names[number % len(names)]}?row={number}" for number in range(count))
        write_list(Path(folder), urls, parquet)
        web = client = 0
        started = time.perf_counter()
        with psutil.Popen(
            [*VITRAIL, "add", folder, f"--server={stack.url}"], stdout=subprocess.DEVNULL
        ) as add:
            while add.poll() is None:
                web, client = (
                    max(web, largest_megabytes(stack, "web")),
                    max(client, add.memory_info().rss / 1e6),
                )
                time.sleep(0.2)
        seconds = time.perf_counter() - started
        [large] = stack.api.get("/crawls")["crawls"]
        print(
            f"{large['total']:,} URLs accepted in {seconds:.1f} s, with {large['indexed']:,} already indexed"
        )
        print(f"peak memory: web process {web:.0f} MB, `vitrail add` {client:.0f} MB")

        started = time.perf_counter()
        small = stack.api.post("/crawls", {"urls": [f"{base}/{name}?small" for name in names[:20]]})
        wait_for(lambda: stack.api.get(f"/crawls/{small['id']}")["indexed"])
        print(
            f"a small crawl on the same host had its first image after {time.perf_counter() - started:.1f} s"
        )

        stack.api.post(f"/crawls/{large['id']}/pause")
        wait_for(lambda: not stack.sql("SELECT 1 FROM crawl_sessions"))
        print("claiming takes {:.1f} ms for {} URLs".format(*claim_milliseconds(stack)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--parquet", action="store_true", help="a folder of shards with captions")
    arguments = parser.parse_args()
    run(arguments.data, arguments.urls, arguments.parquet)
