"""The JSON API. Each module holds the routes of one feature."""

from importlib import import_module
from typing import Any

from flask import Blueprint

from vitrail_web.plumbing.openapi import openapi_document

# The modules of this package, each with a `blueprint`, in the order of the API reference.
FEATURES: list[str] = [
    "search",
    "images",
    "analysis",
    "collections",
    "classes",
    "crawls",
    "duplicates",
    "removal",
    "workers",
    "rekey",
]  # fmt: skip

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")
for feature in FEATURES:
    blueprint.register_blueprint(import_module(f"{__name__}.{feature}").blueprint)


@blueprint.get("/openapi.json")
def openapi() -> dict[str, Any]:
    return openapi_document()
