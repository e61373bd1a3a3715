"""What monitoring asks for."""

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from vitrail.errors import UnavailableError
from vitrail.metrics import Metrics
from vitrail.status import require_ready
from vitrail_web.access import role
from vitrail_web.current import current_context

blueprint = Blueprint("health", __name__)


@blueprint.get("/livez")
def livez() -> dict[str, str]:
    """Checks no other server: while they are down, this one can still search or explain the outage."""
    return {"status": "alive"}


@blueprint.get("/healthz")
def healthz() -> dict[str, str]:
    try:
        require_ready(current_context())
    except UnavailableError as error:
        if role():
            raise
        # The message may name internal hosts and users.
        raise UnavailableError(error.code, "Vitrail cannot take work. Send a token to see why.") from None
    return {"status": "ready"}


@blueprint.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(Metrics(current_context())), content_type=CONTENT_TYPE_LATEST)
