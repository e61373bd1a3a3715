"""What monitoring asks for."""

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from vitrail.status import Overview, overview, require_ready
from vitrail_web.current import current_context

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
def healthz() -> dict[str, str]:
    require_ready(current_context())
    return {"status": "ready"}


@blueprint.get("/metrics")
def metrics() -> Response:
    """Every figure is read from PostgreSQL, so it is the same whichever process answers."""
    registry = CollectorRegistry()
    for name, value in overview(current_context()):
        meaning = Overview.model_fields[name].description or name.replace("_", " ").capitalize()
        Gauge(name, meaning, namespace="vitrail", registry=registry).set(value)
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
