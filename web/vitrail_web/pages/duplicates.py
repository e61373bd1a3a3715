"""Starting duplicates jobs, and reviewing their groups."""

from flask import Blueprint, render_template

from vitrail.catalog.collections import list_collections
from vitrail.catalog.models import Paging
from vitrail.catalog.status import status
from vitrail.duplicates import groups, jobs
from vitrail.duplicates.models import GroupsRequest
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import read_address

blueprint = Blueprint("duplicates", __name__)


@blueprint.get("/duplicates")
def index() -> str:
    context = current_context()
    page = jobs.list_jobs(context, read_address(Paging))
    return render_template("duplicates.html", page=page, collections=list_collections(context).collections)


@blueprint.get("/duplicates/<int:id>")
def job(id: int) -> str:
    context = current_context()
    # Read the job before its groups, so that a finished job is never shown with outdated groups.
    job = jobs.get(context, id)
    view = read_address(GroupsRequest)
    page = groups.list_groups(context, id, view)
    workers = job.state != "running" or status(context).workers
    return render_template("duplicates_job.html", job=job, view=view, page=page, workers=workers)
