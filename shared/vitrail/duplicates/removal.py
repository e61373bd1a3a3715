"""Deleting what a job lets go, from its own collection and no other."""

from collections.abc import Sequence

from vitrail.context import Context
from vitrail.duplicates import groups
from vitrail.duplicates.groups import JudgedGroup
from vitrail.duplicates.models import CopiesRequest, RemovedCopies, VariantOption
from vitrail.duplicates.regrouping import finished_job
from vitrail.errors import NotFoundError
from vitrail.store.catalog import removal
from vitrail.store.duplicates import changes
from vitrail.store.duplicates import groups as duplicate_groups
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.duplicates.groups import UrlRow
from vitrail.store.duplicates.jobs import JobRow
from vitrail.wording import counted

# Workers cannot store anything while rows are being deleted, so each transaction is kept short.
_ROWS_AT_ONCE = 2000


def preview_removal(context: Context, job_id: int, group_id: int, request: CopiesRequest) -> RemovedCopies:
    job = finished_job(context, job_id)
    with context.database.transaction() as cursor:
        group = groups.get(cursor, job, group_id, request.drop_variants)
    going = _going(group, request)
    if request.image is None:
        return _describe(job, len(going), _variants(group, going))
    if not going:
        raise NotFoundError("no_group", f'Image {request.image} is not in the collection "{job.collection}".')
    was_kept = any(group.urls[row].keep for row in going)
    warning = ["This image is not a duplicate: no other may show all that it shows."] if was_kept else []
    return _describe(job, len(going), 0, warning)


def remove_copies(context: Context, job_id: int, group_id: int, request: CopiesRequest) -> RemovedCopies:
    """Delete a group's rows that have `keep` false, or those of one of its images."""
    removed = preview_removal(context, job_id, group_id, request)
    _delete(context, job_id, group_id, request)
    return removed


def preview_accepted(context: Context, job_id: int, request: VariantOption) -> RemovedCopies:
    job = finished_job(context, job_id)
    urls = variants = 0
    for group in groups.each(context, job, request.drop_variants, accepted=True):
        urls, variants = urls + len(group.going), variants + _variants(group, group.going)
    return _describe(job, urls, variants)


def remove_accepted(context: Context, job_id: int, request: VariantOption) -> RemovedCopies:
    """Delete the copies in every accepted group."""
    removed = preview_accepted(context, job_id, request)
    for group in groups.each(context, finished_job(context, job_id), request.drop_variants, accepted=True):
        _delete(context, job_id, group.id, CopiesRequest(drop_variants=request.drop_variants))
    return removed


def _delete(context: Context, job_id: int, group_id: int, request: CopiesRequest) -> None:
    """Each part is judged under the lock that deletes it, so what it goes for is certainly still there."""
    while True:
        job = finished_job(context, job_id)
        with context.database.transaction() as cursor:
            duplicate_jobs.lock(cursor, job_id, to_delete_rows=True)
            if duplicate_jobs.get(cursor, job_id).state != "done" or changes.first(cursor, job):
                continue
            group = groups.find(cursor, job, group_id, request.drop_variants)
            if not (going := _going(group, request) if group else []):
                return
            keys = duplicate_groups.row_keys(cursor, job, going[:_ROWS_AT_ONCE])
            removal.delete_rows(cursor, keys[:_ROWS_AT_ONCE])
        if max(len(keys), len(going)) <= _ROWS_AT_ONCE:
            return


def _going(group: JudgedGroup, request: CopiesRequest) -> list[UrlRow]:
    if request.image is None:
        return group.going
    return [row for row in group.urls if row.own and row.image_id == request.image]


def _variants(group: JudgedGroup, going: Sequence[UrlRow]) -> int:
    return sum(group.urls[row].outcome == "variant" for row in going)


def _describe(job: JobRow, urls: int, variants: int, remarks: Sequence[str] = ()) -> RemovedCopies:
    sentences = [f'{counted(urls, "URL goes", "URLs go")} from the collection "{job.collection}".', *remarks]
    if variants:
        sentences.append(f"That includes {counted(variants, 'variant')}, unlike any image that stays.")
    return RemovedCopies(summary=" ".join([*sentences, "Other collections stay as they are."]), urls=urls)
