"""A slice of work on the running duplicates jobs. Many processes may do this at once, and any may die."""

import logging
import time
from collections.abc import Callable

from vitrail.context import Context
from vitrail.duplicates import neighbors
from vitrail.duplicates.batch import SIZES, Batch
from vitrail.duplicates.grouping import families
from vitrail.errors import VitrailError
from vitrail.store.db.database import Cursor
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.duplicates import members as duplicate_members
from vitrail.store.duplicates.jobs import JobRow

# A new crawl may wait for two slices: the one running and the one that its process has reserved.
SLICE_SECONDS = 1.5

_log = logging.getLogger(__name__)


def work_a_slice(context: Context, must_stop: Callable[[], bool]) -> bool:
    """Return whether there was anything to do."""
    ends_at = time.monotonic() + SLICE_SECONDS

    def time_is_up() -> bool:
        return must_stop() or time.monotonic() > ends_at

    served: int | None = None
    while not time_is_up():
        with context.database.transaction() as cursor:
            jobs = duplicate_jobs.running(cursor)
        if not jobs:
            neighbors.release()
        jobs.sort(key=lambda job: job.id != served)  # Changing jobs means loading other keys.
        if not (job := next((job for job in jobs if _serve(context, job, time_is_up)), None)):
            break
        served = job.id
    return served is not None


def _serve(context: Context, job: JobRow, time_is_up: Callable[[], bool]) -> bool:
    try:
        return _work_a_batch(context, job, time_is_up) or _advance(context, job)
    except VitrailError:
        raise
    except Exception as error:  # noqa: BLE001 - it would come again with every slice, forever
        _log.exception("Duplicates job %d failed", job.id)
        with context.database.transaction() as cursor:
            duplicate_jobs.halt(cursor, job.id, f"{type(error).__name__}: {error}"[:500])
        return False


def _work_a_batch(context: Context, job: JobRow, time_is_up: Callable[[], bool]) -> bool:
    if job.step not in SIZES:
        return False
    with context.database.transaction() as cursor:
        claimed = duplicate_batches.claim(cursor, job, SIZES[job.step], context.settings.lease_seconds)
    if not claimed:
        return False
    batch = Batch(context, job, time_is_up)
    batch.work(claimed)
    with context.database.transaction() as cursor:
        if duplicate_jobs.lock(cursor, job, wait=True):
            duplicate_batches.add_verdicts(cursor, job, batch.judge.verdicts)
            done = duplicate_batches.save_outcomes(
                cursor, job, [member.image_id for member in claimed], batch.outcomes
            )
            duplicate_jobs.count_done(cursor, job.id, done)
    return True


def _advance(context: Context, job: JobRow) -> bool:
    """Once nothing waits for the job's step, go to the earliest step that something does wait for."""
    with context.database.transaction() as cursor:
        if not duplicate_jobs.lock(cursor, job, wait=False):
            return False
        if duplicate_members.any_waiting(cursor, job.id, job.step):
            return False
        new = duplicate_members.enroll(cursor, job) if job.step == "listing" else 0
        duplicate_jobs.count_members(cursor, job.id, new + duplicate_members.reopen_orphans(cursor, job))
        if not any(_begin(cursor, job, step) for step in SIZES):
            duplicate_jobs.finish(cursor, job.id, *duplicate_members.list_groups(cursor, job))
    return True


def _begin(cursor: Cursor, job: JobRow, step: str) -> bool:
    if step == "grouping" and duplicate_members.any_waiting(cursor, job.id, "linking"):
        duplicate_members.open_families(cursor, job, families(duplicate_members.links(cursor, job)))
    if waiting := duplicate_members.count_waiting(cursor, job.id, step):
        duplicate_jobs.begin_step(cursor, job.id, step, waiting)
    return bool(waiting)
