"""Moving the index to a new key version."""

from vitrail.rekey.actions import Rekey, RekeyRequest, get_rekey, start_rekey
from vitrail_web.current import current_context
from vitrail_web.plumbing.operations import ApiBlueprint

blueprint = ApiBlueprint("rekey", __name__)


@blueprint.operation("GET", "/rekey")
def get_key_version() -> Rekey:
    """Say which key version searches use, and how far a move to the next has come."""
    return get_rekey(current_context())


@blueprint.operation("POST", "/rekey", status=202)
def rekey(request: RekeyRequest) -> Rekey:
    """Move the index to the newest key version. Searches use the old one until the new one is complete."""
    return start_rekey(current_context(), request)
