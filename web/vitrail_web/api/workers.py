"""The workers."""

from vitrail.status import Fleet, fleet
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint

blueprint = ApiBlueprint("workers", __name__)


@blueprint.operation("GET", "/workers")
def workers() -> Fleet:
    """The workers that are alive, what each is doing, and what holds them up."""
    return fleet(current_context())
