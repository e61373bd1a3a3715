"""What monitoring asks for."""

from flask import Blueprint

from vitrail_web.current import current_context

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
def healthz() -> dict[str, str]:
    with current_context().database.transaction():
        return {"status": "ready"}
