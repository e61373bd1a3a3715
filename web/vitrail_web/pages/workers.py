"""The Workers page: workers, background jobs and problems."""

from flask import Blueprint, render_template

from vitrail.status import fleet, troubles
from vitrail_web.current import current_context

blueprint = Blueprint("workers", __name__)


@blueprint.get("/workers")
def index() -> str:
    return render_template("workers.html", fleet=fleet(current_context()))


@blueprint.app_template_global()
def current_troubles() -> list[str]:
    return troubles(current_context())
