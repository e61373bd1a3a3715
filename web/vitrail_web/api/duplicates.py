"""Duplicates jobs and their groups."""

from flask import Response

from vitrail.catalog.models import Paging
from vitrail.duplicates import groups, jobs, rows
from vitrail.duplicates.models import (
    CopiesRequest,
    Groups,
    GroupsRequest,
    Job,
    JobRequest,
    Jobs,
    RemovedCopies,
)
from vitrail.fields import Id
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint, download

blueprint = ApiBlueprint("duplicates", __name__)


@blueprint.operation("POST", "/duplicates", status=202)
def start_job(request: JobRequest) -> Job:
    """Find the groups of copies within a collection, or between two.

    The same request again resumes or reruns the same job, which checks only the images that are new to it.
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
    """The groups, each with its best version first."""
    return groups.list_groups(current_context(), job_id, request)


@blueprint.operation("GET", "/duplicates/<int:job_id>/groups.csv", produces=["text/csv"])
def download_groups(job_id: Id) -> Response:
    """Download every URL of every group of a finished job."""
    return download(groups.groups_csv(current_context(), job_id), f"duplicates-{job_id}.csv", "text/csv")


@blueprint.operation("GET", "/duplicates/<int:job_id>/rows.csv", produces=["text/csv"])
def download_rows(job_id: Id) -> Response:
    """Download the collection's own rows, in order, with `outcome`, `group` and `keep` added."""
    return download(rows.rows_csv(current_context(), job_id), f"rows-{job_id}.csv", "text/csv")


@blueprint.operation("GET", "/duplicates/<int:job_id>/groups/<int:group_id>/removal")
def preview_copies(job_id: Id, group_id: Id, request: CopiesRequest) -> RemovedCopies:
    """Say what removing a group's copies would take, without removing them."""
    return groups.preview_removal(current_context(), job_id, group_id, request)


@blueprint.operation("POST", "/duplicates/<int:job_id>/groups/<int:group_id>/removal")
def remove_copies(job_id: Id, group_id: Id, request: CopiesRequest) -> RemovedCopies:
    """Take a group's copies, or one of its images, out of the job's own collection and no other."""
    return groups.remove_copies(current_context(), job_id, group_id, request)
