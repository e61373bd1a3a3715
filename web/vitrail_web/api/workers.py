"""The workers and their background jobs."""

from vitrail.fields import Id
from vitrail.jobs import actions
from vitrail.jobs.models import BackgroundJob
from vitrail.status import Fleet, fleet
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint

blueprint = ApiBlueprint("workers", __name__)


@blueprint.operation("GET", "/workers")
def workers() -> Fleet:
    """The workers that are alive, what each is doing, and what holds them up."""
    return fleet(current_context())


@blueprint.operation("POST", "/jobs/<int:job_id>/pause")
def pause_background_job(job_id: Id) -> BackgroundJob:
    """Pause a background job. `GET /workers` lists them."""
    return actions.pause(current_context(), job_id)


@blueprint.operation("POST", "/jobs/<int:job_id>/resume")
def resume_background_job(job_id: Id) -> BackgroundJob:
    """Resume a background job that is paused or has failed."""
    return actions.resume(current_context(), job_id)
