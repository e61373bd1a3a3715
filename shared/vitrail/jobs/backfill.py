"""Jobs that give images something they lack, computed from their thumbnails. Crawls come first."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from vitrail.context import Context
from vitrail.store.catalog import images
from vitrail.store.crawl import sessions
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import backfills, jobs, leases
from vitrail.store.jobs.backfills import Backfill
from vitrail.store.jobs.jobs import NewJob
from vitrail.store.jobs.leases import Lease

T = TypeVar("T")

_POLL_SECONDS = 0.5
_SHARE_DURING_CRAWLS = 0.03
_LONGEST_PAUSE_SECONDS = 30


def schedule(context: Context, backfill: Backfill) -> None:
    """Start the job if images have come since its last pass. Call it every few seconds."""
    with context.database.transaction() as cursor:
        if backfills.is_complete(cursor, backfill):
            return
        # Counting here, and more often than requests would, spares them the wait.
        remaining = backfills.pending(cursor, backfill, fresher=6)
    with context.database.transaction() as cursor:
        jobs.ensure(cursor, NewJob(backfill.kind, backfill.subject, "starting"))
        backfills.set_remaining(cursor, backfill, remaining)


def step(
    context: Context,
    lease: Lease,
    backfill: Backfill,
    compute: Callable[[dict[int, bytes]], Mapping[int, T]],
    store: Callable[[Cursor, dict[int, T]], None],
    batch: int,
    *,
    behind_crawls: bool = True,
) -> float:
    """The whole step of such a job. See `fill_batch` for `compute` and `store`."""
    if lease.stage == "starting":
        with context.database.transaction() as cursor:
            backfills.begin(cursor, backfill)
        with context.database.transaction() as cursor:
            total = backfills.pending(cursor, backfill)
        with context.database.transaction() as cursor:
            leases.begin_stage(cursor, lease, "describing", total, parallel=True)
        return 0
    began = time.monotonic()
    filled = fill_batch(context, lease, backfill, compute, store, batch)
    if filled is None:
        return _POLL_SECONDS
    with context.database.transaction() as cursor:
        if not filled:
            backfills.end(cursor, backfill)
            leases.finish(cursor, lease)
        elif behind_crawls and sessions.count(cursor):
            return min((time.monotonic() - began) / _SHARE_DURING_CRAWLS, _LONGEST_PAUSE_SECONDS)
    return 0


def fill_batch(
    context: Context,
    lease: Lease,
    backfill: Backfill,
    compute: Callable[[dict[int, bytes]], Mapping[int, T]],
    store: Callable[[Cursor, dict[int, T]], None],
    batch: int,
) -> int | None:
    """Do one batch of a parallel stage. Return its size: 0 at the end, and None while others finish theirs.

    `compute` turns JPEG thumbnails, by image id, into a result for each. `store` gets the results of the
    images that still exist and lack one, and must end their lack.
    """
    with context.database.transaction() as cursor:
        ids = leases.take_batch(
            cursor, lease, lambda after: backfills.lacking(cursor, backfill, after, batch)
        )
    if not ids:
        return None if ids is None else 0
    with context.database.transaction() as cursor:
        thumbnails = images.thumbnails(cursor, ids)
    results = compute(thumbnails) if thumbnails else {}
    with context.database.transaction() as cursor:
        if wanted := backfills.still_lacking(cursor, backfill, list(results)):
            store(cursor, {image_id: results[image_id] for image_id in wanted})
        leases.advance(cursor, lease, len(ids))
    return len(ids)
