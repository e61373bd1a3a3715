"""Times of the filter `where` on many rows: python -m bench.where [--rows N]

The rows are made in SQL, with text values as a CSV gives them. The images have no keys, so this times
the first page of browsing, and the listing of all images that pass, which a search with a narrow filter adds.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from vitrail.catalog.fields import FieldsRequest, list_fields
from vitrail.catalog.images import browse
from vitrail.catalog.models import BrowseRequest
from vitrail.context import Context
from vitrail.filters import Filters
from vitrail.settings import Settings
from vitrail.store.catalog.selection import select
from vitrail.store.db.migrations import migrate
from vitrail_cli.stack.child import wait_until_ready
from vitrail_cli.stack.data_folder import DataFolder
from vitrail_cli.stack.postgres import Postgres
from vitrail_cli.stack.programs import installed_programs

CONDITIONS = [
    *("price<500", "price<10", "price<0.1", "date>=2024-12", "date=2020-02-29", "brand=b7,b8", "brand!=b7"),
    *("sku=s777", "note=*", "K12<0.002", "blurry_score>0.49"),
]
_FILL = """
    SELECT setseed(0);
    INSERT INTO collections (name) VALUES ('shop');
    INSERT INTO crawls (collection_id, name, state, pages, refresh, sync, confirm_removal)
    VALUES (1, 'made up', 'done', false, false, false, false);
    INSERT INTO images (digest, width, height, bytes, format, mc, c, cr, ia, px, m, d, blurry_score)
    SELECT sha256(int8send(n)), 640, 480, 50000, 'jpeg', 10000, 1, 2000 * random(), 1, 1, 1, 1, random() / 2
    FROM generate_series(1, %(rows)s) n;
    INSERT INTO list_rows (crawl_id, collection_id, position, image_id, url_digest, outcome, repeat, url,
                           host, metadata)
    SELECT 1, 1, n, n, gen_random_uuid(), 'indexed', false, 'https://cdn.example/' || n, 'cdn.example',
        jsonb_build_object('title', 'A photo of thing' || n %% 1000, 'sku', 's' || n, 'brand', 'b' || n %% 50,
            'price', round(1000 * random()::numeric, 2)::text,
            'note', CASE n %% 1000 WHEN 0 THEN 'x' ELSE '' END,
            'date', to_char(date '2015-01-01' + (3652 * random())::int, 'YYYY-MM-DD'))
    FROM generate_series(1, %(rows)s) n"""


def cpu_seconds():
    """Of this process and of PostgreSQL, whose parallel workers count once they have ended."""
    processes = [me := psutil.Process(), *me.children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in processes if process.is_running())


def timed(action, *arguments, repeats=3):
    answer, times, cpu = action(*arguments), [], cpu_seconds()
    for _ in range(repeats):
        started = time.perf_counter()
        action(*arguments)
        times.append(time.perf_counter() - started)
    time.sleep(0.1)
    return answer, f"{1000 * statistics.median(times):.0f} ({1000 * (cpu_seconds() - cpu) / repeats:.0f})"


def passing(context, condition):
    with context.database.transaction() as cursor:
        selection = select(cursor, Filters(where=condition, collection="shop"))
        cursor.execute(f"SELECT count(*) FROM ({selection.members()}) member", selection.values)
        return cursor.fetchone()[0]


def run(context, rows):
    migrate(context.database)
    with context.database.transaction() as cursor:
        cursor.execute(f"SET LOCAL statement_timeout = 0; {_FILL}; ANALYZE", {"rows": rows})
    print(f"{rows:,} rows. Median ms, and in brackets CPU ms.\n")
    print("| condition | passes | a page of 50 | all that pass |\n|---|---|---|---|")
    for condition in CONDITIONS:
        _, page = timed(browse, context, BrowseRequest(where=condition, collection="shop"))
        count, listing = timed(passing, context, condition)
        print(f"| `{condition}` | {count / rows:.2%} | {page} | {listing} |", flush=True)
    print(f"\nListing the fields: {timed(list_fields, context, FieldsRequest())[1]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder, (data := DataFolder(Path(folder))).locked():
        postgres = Postgres(installed_programs(), data)
        postgres.start()
        try:
            wait_until_ready([postgres])
            context = Context(Settings(database_url=postgres.url()))
            with closing(context.database):
                run(context, rows)
        finally:
            postgres.stop()
