"""The background job that finds duplicates. Its stages are the steps that its members wait for."""

from collections.abc import Callable

from vitrail.context import Context
from vitrail.duplicates import neighbors
from vitrail.duplicates.batch import SIZES, Batch
from vitrail.duplicates.grouping import families
from vitrail.store.db.database import Cursor
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.duplicates import members as duplicate_members
from vitrail.store.duplicates.batches import Member
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.jobs import leases
from vitrail.store.jobs.leases import Lease

_SECONDS_FOR_OTHERS = 0.1


def step(context: Context, lease: Lease, time_is_up: Callable[[], bool]) -> float:
    """Work on one batch of members, or begin the next stage."""
    with context.database.transaction() as cursor:
        duplicate_jobs.lock(cursor, lease)
        job = duplicate_jobs.get(cursor, lease.subject)
        claimed = _claim(cursor, lease, job) if job.step in SIZES else []
        if claimed is None:
            return _SECONDS_FOR_OTHERS
        if not claimed:
            _advance(cursor, lease, job)
            return 0
    batch = Batch(context, job, time_is_up)
    batch.work(claimed)
    with context.database.transaction() as cursor:
        duplicate_jobs.lock(cursor, lease)
        duplicate_batches.add_verdicts(cursor, job, batch.judge.verdicts)
        moved_on = duplicate_batches.save_outcomes(cursor, job, batch.outcomes)
        leases.advance(cursor, lease, sum(member.image_id in moved_on for member in claimed))
    return 0


def _claim(cursor: Cursor, lease: Lease, job: JobRow) -> list[Member] | None:
    found: list[Member] = []

    def turns_after(turn: int) -> list[int]:
        found[:] = duplicate_batches.waiting(cursor, job, turn, SIZES[job.step])
        return [member.turn for member in found]

    return None if leases.take_batch(cursor, lease, turns_after) is None else found


def _advance(cursor: Cursor, lease: Lease, job: JobRow) -> None:
    """Go to the earliest step that some member waits for, or finish."""
    new = duplicate_members.enroll(cursor, job) if job.step == "listing" else 0
    duplicate_jobs.count_members(cursor, job.id, new + duplicate_members.reopen_orphans(cursor, job))
    for stage in SIZES:
        if stage == "grouping" and duplicate_members.any_waiting(cursor, job.id, "linking"):
            duplicate_members.open_families(cursor, job, families(duplicate_members.links(cursor, job)))
        if waiting := duplicate_members.count_waiting(cursor, job.id, stage):
            leases.begin_stage(cursor, lease, stage, waiting, parallel=True)
            return
    duplicate_jobs.finish(cursor, job.id, *duplicate_members.list_groups(cursor, job))
    leases.finish(cursor, lease)
    neighbors.release()
