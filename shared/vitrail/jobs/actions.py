"""Pausing and resuming background jobs."""

from vitrail import broker
from vitrail.context import Context
from vitrail.jobs.models import BackgroundJob, present
from vitrail.store.jobs import jobs


def pause(context: Context, job_id: int) -> BackgroundJob:
    with context.database.transaction() as cursor:
        jobs.pause(cursor, job_id)
        return present(jobs.get(cursor, job_id))


def resume(context: Context, job_id: int) -> BackgroundJob:
    """A failed job tries again from where it stopped."""
    with context.database.transaction() as cursor:
        jobs.resume(cursor, job_id)
        job = present(jobs.get(cursor, job_id))
    broker.wake_workers(context)
    return job
