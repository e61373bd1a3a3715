"""The background job that finds duplicates. Its stages are the steps that its members wait for."""

from collections.abc import Callable

from vitrail.context import Context
from vitrail.duplicates import insets, neighbors, searches
from vitrail.duplicates.batch import SIZES, Batch
from vitrail.duplicates.grouping import components
from vitrail.store.db.database import Cursor
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates import changes, pairs, watches
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.duplicates import members as duplicate_members
from vitrail.store.duplicates import searches as stored_searches
from vitrail.store.duplicates.batches import Member
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.jobs import leases
from vitrail.store.jobs.leases import Lease

_SECONDS_FOR_OTHERS = 0.1


def step(context: Context, lease: Lease, time_is_up: Callable[[], bool]) -> float:
    """Work on one batch of members, or begin the next stage."""
    with context.database.transaction() as cursor:
        duplicate_jobs.lock_for_step(cursor, lease)
        job = duplicate_jobs.get(cursor, lease.subject)
        claimed = _claim(cursor, lease, job) if job.step in SIZES else []
        if claimed is None:
            return _SECONDS_FOR_OTHERS
        if not claimed and job.step != "revisiting":
            _advance(cursor, lease, job)
            return 0
    if claimed:
        batch = Batch(context, job, time_is_up)
        batch.work(claimed)
        with context.database.transaction() as cursor:
            duplicate_jobs.lock_for_step(cursor, lease)
            leases.advance(cursor, lease, batch.save(cursor))
    elif searches.revisit(context, lease, job, time_is_up):
        with context.database.transaction() as cursor:
            duplicate_jobs.lock_for_step(cursor, lease)
            stored_searches.mark_current(cursor, job.id)
            _advance(cursor, lease, job)
    return 0


def _claim(cursor: Cursor, lease: Lease, job: JobRow) -> list[Member] | None:
    found: list[Member] = []

    def positions_after(position: int) -> list[int]:
        found[:] = duplicate_batches.waiting(cursor, job, position, SIZES[job.step])
        return [member.position for member in found]

    return None if leases.take_batch(cursor, lease, positions_after) is None else found


def _advance(cursor: Cursor, lease: Lease, job: JobRow) -> None:
    """Go to the earliest step that some member waits for, or finish."""
    new = _enroll(cursor, job) if job.step == "listing" else 0
    changes.reopen_all(cursor, job)
    new += duplicate_members.reopen_orphans(cursor, job)
    duplicate_jobs.count_new(cursor, job.id, new)
    for stage in SIZES:
        if stage == "matching" and job.level != "fast":
            if stored_searches.are_outdated(cursor, job.id):
                leases.begin_stage(cursor, lease, "revisiting", searches.count_to_revisit(cursor, job))
                return
            stored_searches.mark_current(cursor, job.id)
        if stage == "grouping" and duplicate_members.any_waiting(cursor, job.id, "linking"):
            duplicate_members.reopen_components(cursor, job)
            duplicate_members.open_components(cursor, job, components(pairs.linked(cursor, job)))
        if waiting := duplicate_members.count_waiting(cursor, job.id, stage):
            leases.begin_stage(cursor, lease, stage, waiting, parallel=True)
            return
    duplicate_jobs.finish(cursor, job.id)
    leases.finish(cursor, lease)
    neighbors.release()


def _enroll(cursor: Cursor, job: JobRow) -> int:
    if job.is_update:
        return duplicate_members.enroll(cursor, job, watches.take_arrivals(cursor, job))
    watches.drop_arrivals(cursor, job)
    insets.catch_up(cursor, job)
    new = duplicate_members.enroll(cursor, job)
    duplicate_jobs.count_members(cursor, job.id)
    return new
