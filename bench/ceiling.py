"""The rate that PostgreSQL sustains when fetching and describing cost nothing.

Two processes run the workers' own claim and store transactions on descriptions made beforehand.

python -m bench.ceiling DATA [--urls 60000]
"""

import argparse
import multiprocessing
import os
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path

from bench import corpus
from bench.stacks import cpu_seconds, fresh_stack

from vitrail.settings import Settings
from vitrail.store.catalog.indexing import DescribedFile
from vitrail.store.crawl import crawls, results, sessions
from vitrail.store.db.database import Database
from vitrail.vision.describe import describe
from vitrail_worker.crawl.politeness import OriginReport
from vitrail_worker.crawl.scheduling import SessionReport, check_in


def work(database_url, descriptions):
    settings, session_report, described = Settings(), SessionReport(), cycle(descriptions)
    with closing(Database(database_url)) as database:
        with database.transaction() as cursor:
            session_id = sessions.start(cursor, "bench", 60)
        while True:
            with database.transaction() as cursor:
                batches = check_in(cursor, session_id, session_report, [], settings, claiming=True).batches
                if not batches and not crawls.pending_urls(cursor):
                    return
            session_report = SessionReport(freed_permits=[batch.permit_id for batch in batches])
            session_report.origins |= {
                batch.origin.name: OriginReport(answered=True, urls=1, seconds=0.001) for batch in batches
            }
            results = [
                results.Result(entry, "indexed", file=DescribedFile(os.urandom(32), 50_000, next(described)))
                for batch in batches
                for entry in batch.entries
            ]
            with database.transaction() as cursor:
                results.save(cursor, session_id, results)


def run(data, count):
    folder, names = corpus.crops(data / "web-photos", "jpeg", 1000)
    descriptions = [describe(folder / name) for name in names]
    with fresh_stack(workers=0) as stack:
        # With no worker running, nothing ever dials these.
        urls = [f"https://images.example/photos/{number}.jpg" for number in range(count)]
        stack.api.post("/crawls", {"urls": urls})
        before, started = cpu_seconds(stack)["postgres"], time.perf_counter()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.starmap(work, [(stack.database_url, descriptions)] * 2)
        seconds, cpu = time.perf_counter() - started, cpu_seconds(stack)["postgres"] - before
        [(size,)] = stack.sql("SELECT pg_database_size(current_database())")
    print(f"{count / seconds:,.0f} images/s; PostgreSQL uses {cpu / count * 1000:.3f} ms of CPU an image")
    print(f"storage: {size / count / 1000:.1f} kB an image")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--urls", type=int, default=60_000)
    arguments = parser.parse_args()
    run(arguments.data, arguments.urls)
