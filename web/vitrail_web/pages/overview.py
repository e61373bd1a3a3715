"""The overview of a collection."""

from flask import Blueprint, render_template

from vitrail.catalog.status import status
from vitrail.overview.audit import audit
from vitrail.overview.models import AuditRequest
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import read_address

blueprint = Blueprint("overview", __name__)


@blueprint.get("/overview")
def index() -> str:
    context = current_context()
    shown = audit(context, read_address(AuditRequest))
    return render_template("overview.html", audit=shown, status=None if shown.current else status(context))
