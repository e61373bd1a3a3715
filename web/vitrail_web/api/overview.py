"""The overview of a collection."""

from vitrail.overview import audit
from vitrail.overview.models import Audit, AuditRequest
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint

blueprint = ApiBlueprint("overview", __name__)


@blueprint.operation("GET", "/audit")
def audit_collection(fields: AuditRequest) -> Audit:
    """What a collection holds: sizes, shapes, formats, hosts, flags, duplicates, metadata, groups, outliers.

    For a large collection this answers at once with the latest figures, and has workers renew them if needed.
    """
    return audit.audit(current_context(), fields)
