"""The JSON API. Each module holds the routes of one feature."""

from typing import Any

from flask import Blueprint

from vitrail_web.api import (
    analysis,
    classes,
    collections,
    crawls,
    datasets,
    duplicates,
    images,
    lists,
    overview,
    rekey,
    removal,
    search,
    workers,
)
from vitrail_web.plumbing.openapi import openapi_document

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")
# In the order of the API reference.
for feature in (
    search,
    images,
    analysis,
    collections,
    overview,
    classes,
    lists,
    crawls,
    duplicates,
    datasets,
    removal,
    workers,
    rekey,
):
    blueprint.register_blueprint(feature.blueprint)


@blueprint.get("/openapi.json")
def openapi() -> dict[str, Any]:
    return openapi_document()
