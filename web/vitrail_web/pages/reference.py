"""The API reference, rendered from the OpenAPI document."""

from typing import Any

from flask import Blueprint, render_template

from vitrail_web.plumbing.openapi import openapi_document

blueprint = Blueprint("reference", __name__)


@blueprint.get("/docs")
def api() -> str:
    document = openapi_document()
    groups: dict[str, list[tuple[str, str, dict[str, Any]]]] = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups.setdefault(operation["tags"][0], []).append((method.upper(), path, operation))
    schemas = document["components"]["schemas"]
    linked = _models_named_in(
        [operation["responses"] for group in groups.values() for *_, operation in group]
    )
    linked |= _models_named_in(schemas)
    return render_template(
        "reference.html", groups=groups, models={name: schemas[name] for name in sorted(linked)}
    )


def _models_named_in(part: object) -> set[str]:
    if isinstance(part, dict) and "$ref" in part:
        return {part["$ref"].rpartition("/")[2]}
    inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else []
    return {name for each in inner for name in _models_named_in(each)}
