"""Duplicates jobs and their groups."""

from flask import Response

from vitrail.catalog.models import CollectionRequest, Paging
from vitrail.duplicates import export, groups, jobs, removal, review, scratch
from vitrail.duplicates.models import (
    CopiesRequest,
    Decisions,
    FileRequest,
    Groups,
    GroupsRequest,
    ImageChoice,
    Job,
    JobRequest,
    Jobs,
    KeepRequest,
    RemovedCopies,
    Review,
    RowsRequest,
    Scratch,
    ScratchRequest,
    VariantOption,
)
from vitrail.fields import Id
from vitrail.tables import MEDIA_TYPES
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint, download

blueprint = ApiBlueprint("duplicates", __name__)


@blueprint.operation("POST", "/duplicates", status=202)
def start_job(request: JobRequest) -> Job:
    """Find the groups of copies within a collection, or between two.

    The same request again resumes or reruns the same job, which compares no pair of images twice.
    """
    return jobs.start(current_context(), request)


@blueprint.operation("GET", "/duplicates")
def list_jobs(request: Paging) -> Jobs:
    """All duplicates jobs, newest first."""
    return jobs.list_jobs(current_context(), request)


@blueprint.operation("GET", "/duplicates/<int:job_id>")
def get_job(job_id: Id) -> Job:
    """A job's progress and counts."""
    return jobs.get(current_context(), job_id)


@blueprint.operation("POST", "/duplicates/<int:job_id>/pause")
def pause_job(job_id: Id) -> Job:
    """Pause a job. Starting it again resumes it."""
    return jobs.pause(current_context(), job_id)


@blueprint.operation("DELETE", "/duplicates/<int:job_id>", status=204)
def forget_job(job_id: Id) -> None:
    """Delete a job and its findings. No image goes."""
    jobs.forget(current_context(), job_id)


@blueprint.operation("GET", "/duplicates/<int:job_id>/groups")
def list_groups(job_id: Id, request: GroupsRequest) -> Groups:
    """The groups, each with its best version first. With `since`, those that are new or have grown."""
    return groups.list_groups(current_context(), job_id, request)


@blueprint.operation("GET", "/duplicates/<int:job_id>/export", produces=list(MEDIA_TYPES.values()))
def download_file(job_id: Id, request: FileRequest) -> Response:
    """Download a finished job's rows or groups as CSV, Parquet or JSON Lines."""
    name = "duplicates" if request.what == "groups" else "kept" if request.kept_only else "rows"
    chunks = export.export(current_context(), job_id, request)
    return download(chunks, f"{name}-{job_id}.{request.type}", MEDIA_TYPES[request.type])


@blueprint.operation("GET", "/duplicates/<int:job_id>/groups.csv", produces=["text/csv"])
def download_groups(job_id: Id, request: VariantOption) -> Response:
    """Download every URL of every group of a finished job."""
    return download_file(job_id, FileRequest(what="groups", **dict(request)))


@blueprint.operation("GET", "/duplicates/<int:job_id>/rows.csv", produces=["text/csv"])
def download_rows(job_id: Id, request: RowsRequest) -> Response:
    """Download the collection's own rows, in order, with `outcome`, `group` and `keep` added."""
    return download_file(job_id, FileRequest(what="rows", **dict(request)))


@blueprint.operation("POST", "/duplicates/<int:job_id>/groups/<int:group_id>/keep")
def keep_image(job_id: Id, group_id: Id, request: KeepRequest) -> Review:
    """Make an image the best of its group. The other copies of it can then go, and variants stay."""
    return review.keep(current_context(), job_id, group_id, request)


@blueprint.operation("POST", "/duplicates/<int:job_id>/groups/<int:group_id>/not-duplicate")
def not_duplicate(job_id: Id, group_id: Id, request: ImageChoice) -> Review:
    """Take an image out of its group for good. Nothing is deleted."""
    return review.not_duplicate(current_context(), job_id, group_id, request)


@blueprint.operation("POST", "/duplicates/<int:job_id>/groups/<int:group_id>/accept")
def accept_group(job_id: Id, group_id: Id) -> Review:
    """Mark a group as right. Nothing is deleted."""
    return review.accept(current_context(), job_id, group_id)


@blueprint.operation("GET", "/duplicates/<int:job_id>/decisions")
def list_decisions(job_id: Id, request: Paging) -> Decisions:
    """The decisions that apply to a job's images, newest first."""
    return review.list_decisions(current_context(), job_id, request)


@blueprint.operation("DELETE", "/duplicates/<int:job_id>/decisions/<int:decision_id>")
def undo_decision(job_id: Id, decision_id: Id) -> Review:
    """Take a decision back."""
    return review.undo(current_context(), job_id, decision_id)


@blueprint.operation("GET", "/duplicates/<int:job_id>/groups/<int:group_id>/removal")
def preview_copies(job_id: Id, group_id: Id, request: CopiesRequest) -> RemovedCopies:
    """Say what removing a group's copies would take, without removing them."""
    return removal.preview_removal(current_context(), job_id, group_id, request)


@blueprint.operation("POST", "/duplicates/<int:job_id>/groups/<int:group_id>/removal")
def remove_copies(job_id: Id, group_id: Id, request: CopiesRequest) -> RemovedCopies:
    """Take a group's copies, or one of its images, out of the job's own collection and no other."""
    return removal.remove_copies(current_context(), job_id, group_id, request)


@blueprint.operation("GET", "/duplicates/<int:job_id>/accepted/removal")
def preview_accepted(job_id: Id, request: VariantOption) -> RemovedCopies:
    """Say what removing the copies in all accepted groups would take, without removing them."""
    return removal.preview_accepted(current_context(), job_id, request)


@blueprint.operation("POST", "/duplicates/<int:job_id>/accepted/removal")
def remove_accepted(job_id: Id, request: VariantOption) -> RemovedCopies:
    """Take the copies in all accepted groups out of the job's own collection and no other."""
    return removal.remove_accepted(current_context(), job_id, request)


@blueprint.operation("POST", "/duplicates/scratch", status=201)
def create_scratch(request: ScratchRequest) -> Scratch:
    """Create a collection to check a list in. It is deleted unless it is kept or renewed."""
    return scratch.create(current_context(), request)


@blueprint.operation("POST", "/duplicates/scratch/renewal", status=204)
def renew_scratch(request: CollectionRequest) -> None:
    """Give a scratch collection its full time again."""
    scratch.renew(current_context(), request)
