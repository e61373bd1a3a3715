"""Fixing a data set's samples, once the work that they depend on is done."""

import difflib
import hashlib
from collections.abc import Callable, Collection
from contextlib import suppress

from vitrail.context import Context
from vitrail.datasets.choosing import Choice, choose
from vitrail.datasets.models import MAX_SHARDS, DatasetRequest, Plan
from vitrail.duplicates.regrouping import current_job
from vitrail.errors import ConflictError, InputError, NotFoundError
from vitrail.kept import sizes
from vitrail.kept.cleanup import look_for_lost
from vitrail.store.catalog import flags
from vitrail.store.catalog.selection import select
from vitrail.store.datasets import candidates, datasets, samples
from vitrail.store.datasets.candidates import Candidates
from vitrail.store.datasets.datasets import DatasetRow
from vitrail.store.jobs import leases
from vitrail.store.jobs.leases import Lease

_SECONDS_BETWEEN_LOOKS = 0.3


def step(context: Context, lease: Lease, time_is_up: Callable[[], bool]) -> float:
    with suppress(NotFoundError):  # It has been deleted.
        with context.database.transaction() as cursor:
            dataset = datasets.get(cursor, lease.subject)
        try:
            if waits_for(context, dataset):
                return _SECONDS_BETWEEN_LOOKS
            plan(context, dataset)
        except (InputError, ConflictError, NotFoundError) as error:
            with context.database.transaction() as cursor:
                datasets.settle(cursor, dataset.id, error={"code": error.code, "message": error.message})
    with context.database.transaction() as cursor:
        leases.finish(cursor, lease)
    return 0


def waits_for(context: Context, dataset: DatasetRow) -> str | None:
    """The unfinished work that the choice of samples needs, in words."""
    for job_id in filter(None, (dataset.duplicates_job, *dataset.leak_jobs)):
        job = current_job(context, job_id)
        if job.state == "failed":
            raise ConflictError("job_failed", f"Duplicates job {job_id} has failed: {job.error}")
        if job.state != "done" and not job.is_update:  # A watched job's updates may never end.
            work = f"Finding leaks from {job.against}" if job.against else "Finding duplicates"
            progress = f"{job.step}, {job.step_done:,} of {job.step_total:,}" if job.step_total else job.step
            return f"{work} ({'paused' if job.state == 'paused' else progress})"
    with context.database.transaction() as cursor:
        if DatasetRequest(**dataset.request).needs_flags and flags.any_unscored(cursor):
            return "Flagging images"
    return None


def plan(context: Context, dataset: DatasetRow) -> None:
    request = DatasetRequest(**dataset.request)
    question = candidates.Question(
        sizes.as_number(request.size),
        request.seed,
        request.drop_variants,
        dataset.duplicates_job,
        dataset.leak_jobs,
    )
    look_for_lost(context)
    with context.database.transaction() as cursor:
        selection = select(cursor, request)
        pending = candidates.pending_urls(cursor, selection)
        rows = candidates.read(cursor, selection, question)
    choice = choose(rows, request)
    _check(choice, len(rows.image_id), request)
    with context.database.transaction() as cursor:
        if datasets.get(cursor, dataset.id, lock=True).plan:
            return
        samples.add(cursor, dataset.id, rows, choice.rows)
        columns = samples.column_types(cursor, dataset.id)
        for name in filter(None, (request.caption, request.label)):
            _require_column(name, columns)
        usual = [name for name in columns if name.casefold() == "caption"]
        made = Plan(
            samples=len(choice.rows),
            splits=choice.splits,
            left_out=choice.left_out,
            pending=pending,
            caption=request.caption or max(usual, default=None),
            columns=columns,
            fingerprint=_fingerprint(rows, choice, request),
        )
        datasets.settle(cursor, dataset.id, plan=made.model_dump())


def _check(choice: Choice, passing: int, request: DatasetRequest) -> None:
    if not passing:
        raise ConflictError("no_samples", "No image passes these filters.")
    if (unkept := choice.left_out.unkept) and not (request.drop_unkept and len(choice.rows)):
        at_size = f" of size {request.size}" if request.size else ""
        advice = " To go on without them, leave out the unkept (--drop-unkept)." if len(choice.rows) else ""
        raise ConflictError(
            "not_kept",
            f"No copy{at_size} is kept for {unkept:,} of the {passing:,} images. Add their list or folder "
            f"again and keep the images (--keep-images {request.size or 256}).{advice}",
        )
    if not len(choice.rows):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in choice.left_out if count)
        raise ConflictError("no_samples", f"Every image is left out: {reasons}.")
    if len(choice.rows) > MAX_SHARDS * request.shard_size:
        raise InputError(
            "too_many_shards", f"That makes over {MAX_SHARDS:,} shards. Choose a larger shard size."
        )


def _require_column(name: str, columns: Collection[str]) -> None:
    if name not in columns:
        by_folded = {column.casefold(): column for column in columns}
        nearest = difflib.get_close_matches(name.casefold(), by_folded, 1)
        hint = f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
        raise InputError("unknown_column", f'No sample has a column "{name}".{hint}')


def _fingerprint(rows: Candidates, choice: Choice, request: DatasetRequest) -> str:
    layout = request.model_dump_json(include={"type", "caption", "label", "shard_size"}) + repr(choice.splits)
    hashed = hashlib.sha256(layout.encode())
    for column in (rows.content, rows.size):
        hashed.update(column[choice.rows].astype("<i8").tobytes())
    return hashed.hexdigest()
