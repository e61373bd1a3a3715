"""Starting, following and forgetting data sets."""

from contextlib import suppress

from vitrail import broker
from vitrail.context import Context
from vitrail.datasets import planning
from vitrail.datasets.models import Dataset, DatasetFile, DatasetRequest, Plan
from vitrail.duplicates import jobs as duplicates
from vitrail.duplicates.models import JobRequest
from vitrail.errors import ConflictError, InputError, NotFoundError, VitrailError
from vitrail.store.catalog import collections, images
from vitrail.store.catalog.selection import select
from vitrail.store.datasets import candidates, datasets
from vitrail.store.jobs import jobs

_IMAGES_PLANNED_AT_ONCE = 50_000


def start(context: Context, request: DatasetRequest) -> Dataset:
    """The duplicates jobs that it needs are run, or run again, which compares only what is new."""
    collection = _collection(context, request)

    def job(against: str | None) -> int:
        return duplicates.start(context, JobRequest(collection=collection, against=against)).id

    leak_jobs = [job(name) for name in dict.fromkeys(request.drop_leaks)]
    duplicates_job = job(None) if request.needs_groups else None
    with context.database.transaction() as cursor:
        dataset = datasets.get(
            cursor, datasets.create(cursor, request.model_dump(), duplicates_job, leak_jobs)
        )
        is_small = images.rough_count(cursor) <= _IMAGES_PLANNED_AT_ONCE
    try:
        waits = bool(duplicates_job or leak_jobs or planning.waits_for(context, dataset))
        if is_small and not waits:
            planning.plan(context, dataset)
        else:
            with context.database.transaction() as cursor:
                jobs.ensure(cursor, jobs.NewJob(jobs.Kind.DATASET, dataset.id, "preparing", urgent=not waits))
            broker.wake_workers(context)
    except VitrailError:
        forget(context, dataset.id)
        raise
    return get(context, dataset.id)


def get(context: Context, dataset_id: int) -> Dataset:
    with context.database.transaction() as cursor:
        job = jobs.find(cursor, jobs.Kind.DATASET, dataset_id)
        row = datasets.get(cursor, dataset_id)
    request, plan, error = DatasetRequest(**row.request), Plan(**row.plan or {}), row.error
    if job and job.error and not row.plan:
        error = {"code": "job_failed", "message": f"Preparing the data set has failed: {job.error}"}
    state, stage = "ready" if row.plan else "failed" if error else "preparing", None
    if state == "preparing":
        with suppress(ConflictError, NotFoundError):  # The job is about to say so.
            stage = planning.waits_for(context, row)
        stage = stage or ("Paused" if job and job.state == "paused" else "Choosing the samples")
    fields = {
        "state": state,
        "stage": stage,
        "error": error,
        "request": request,
        "files": _files(plan, request),
    }
    return Dataset.model_validate({"id": dataset_id, **dict(plan), **fields})


def forget(context: Context, dataset_id: int) -> None:
    """No image goes, and nothing that has been written."""
    with context.database.transaction() as cursor:
        datasets.delete(cursor, datasets.get(cursor, dataset_id, lock=True).id)


def _collection(context: Context, request: DatasetRequest) -> str:
    """The one to find duplicates and leaks in. A wrong name is refused before any job starts."""
    with context.database.transaction() as cursor:
        selection = select(cursor, request)
        for name in request.drop_leaks:
            collections.find(cursor, name)
        if not (request.needs_groups or request.drop_leaks):
            return ""
        names = [request.collection] if request.collection else candidates.collections_of(cursor, selection)
    if not names:
        raise ConflictError("no_samples", "No image passes these filters.")
    if len(names) > 1:
        raise InputError(
            "several_collections",
            f"Splits, duplicates and leaks need one collection. Choose among {', '.join(names[:10])}.",
        )
    if names[0] in request.drop_leaks:
        raise InputError("same_collection", f"Leaks come from another collection than {names[0]} itself.")
    return names[0]


def _files(plan: Plan, request: DatasetRequest) -> list[DatasetFile]:
    """img2dataset's three files for each shard, or else parts to unpack and one table for each split."""
    files, start = [], 0
    unpack = request.type == "imagefolder"
    for split, count in (plan.splits or {"": plan.samples}).items():
        folder, end = split and f"{split}/", start + count
        for shard, first in enumerate(range(start, end, request.shard_size)):
            for ending in (".tar",) if unpack else (".tar", ".parquet", "_stats.json"):
                name, samples = f"{folder}{shard:05}{ending}", min(request.shard_size, end - first)
                files.append(DatasetFile(name=name, first=first, samples=samples, unpack=unpack))
        if unpack and count:
            files.append(DatasetFile(name=f"{folder}metadata.jsonl", first=start, samples=count))
        start = end
    return files
