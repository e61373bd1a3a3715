"""Starting, following and stopping duplicates jobs."""

from contextlib import suppress

from vitrail import broker
from vitrail.catalog.models import Paging
from vitrail.catalog.paging import read_cursor, write_cursor
from vitrail.context import Context
from vitrail.duplicates.models import Job, JobRequest, Jobs
from vitrail.duplicates.regrouping import current_job
from vitrail.errors import InputError, NotFoundError
from vitrail.store.catalog import collections
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.duplicates import watches
from vitrail.store.jobs import jobs
from vitrail.store.jobs.jobs import Kind


def start(context: Context, request: JobRequest) -> Job:
    """Start, resume or rerun the job that answers this request."""
    if request.against == request.collection:
        raise InputError("same_collection", "To check a collection within itself, name no second one.")
    with context.database.transaction() as cursor:
        collection_id = collections.find(cursor, request.collection)
        against_id = collections.find(cursor, request.against) if request.against else None
        if request.watch:
            watches.block_arrivals(cursor)
        job_id = duplicate_jobs.start(cursor, collection_id, against_id, request.level)
        if request.watch is not None:
            watches.switch(cursor, job_id, request.watch)
    job = get(context, job_id)
    broker.wake_workers(context)
    return job


def get(context: Context, job_id: int) -> Job:
    """A watched job stays done during an update, since what it has found still holds."""
    current_job(context, job_id)
    with context.database.transaction() as cursor:
        # In this order, no arrival can slip from one count into the other unseen.
        arrivals, job = watches.count_arrivals(cursor, job_id), duplicate_jobs.get(cursor, job_id)
    fields = job._asdict() | {"waiting": max(arrivals + job.new, 1) if job.is_update else arrivals}
    if job.is_update and job.state == "running":
        fields |= {"state": "done", "step": "done", "step_done": 0, "step_total": 0}
    return Job(**fields)


def update_watched(context: Context) -> None:
    with context.database.transaction() as cursor:
        started = watches.start_updates(cursor)
    if started:
        broker.wake_workers(context)


def list_jobs(context: Context, request: Paging) -> Jobs:
    """Newest first."""
    (before,) = read_cursor(request.cursor, 1) or (None,)
    with context.database.transaction() as cursor:
        found = duplicate_jobs.newest(cursor, before, request.limit + 1)
    page = []
    for job in found[: request.limit]:
        with suppress(NotFoundError):
            page.append(get(context, job.id))
    more = len(found) > request.limit
    return Jobs(jobs=page, next=write_cursor((found[-2].id,)) if more else None)


def pause(context: Context, job_id: int) -> Job:
    with context.database.transaction() as cursor:
        if running := jobs.find(cursor, Kind.DUPLICATES, job_id):
            jobs.pause(cursor, running.id)
    return get(context, job_id)


def forget(context: Context, job_id: int) -> None:
    """Delete the job and its findings. No image goes."""
    with context.database.transaction() as cursor:
        duplicate_jobs.delete(cursor, duplicate_jobs.get(cursor, job_id).id)
