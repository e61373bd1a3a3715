"""The OpenAPI document, made from the models that validate requests."""

import inspect
import re
from types import NoneType
from typing import Any, get_args

from flask import current_app, request
from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from vitrail_web.failures import ErrorAnswer
from vitrail_web.plumbing.bodies import MULTIPART, URLENCODED, field_shape
from vitrail_web.plumbing.operations import Operation, is_model

Json = dict[str, Any]


class _Schemas:
    """The JSON schemas of all models, generated together so that their names do not collide."""

    def __init__(self, operations: list[Operation]) -> None:
        wanted: list[tuple[type[BaseModel], JsonSchemaMode]] = [(ErrorAnswer, "serialization")]
        wanted += [(each.fields, "validation") for each in operations if each.fields]
        wanted += [(model, "serialization") for each in operations if (model := _answer_model(each))]
        self.references, top = models_json_schema(wanted, ref_template="#/components/schemas/{model}")
        self.definitions: Json = top["$defs"]

    def request(self, model: type[BaseModel]) -> Json:
        return dict(self.definitions[self.references[model, "validation"]["$ref"].rpartition("/")[2]])

    def answer(self, model: type[BaseModel]) -> Json:
        return {"application/json": {"schema": self.references[model, "serialization"]}}


def openapi_document() -> Json:
    routes = [
        (rule, operation)
        for rule in current_app.url_map.iter_rules()
        if isinstance(operation := current_app.view_functions[rule.endpoint], Operation)
    ]
    schemas = _Schemas([operation for _, operation in routes])
    paths: dict[str, Json] = {}
    for rule, operation in routes:
        _, tag, name = rule.endpoint.split(".")
        summary, _, description = (inspect.getdoc(operation.view) or "").partition("\n")
        paths.setdefault(re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule), {})[operation.method.lower()] = {
            "operationId": f"{tag}.{name}",
            "tags": [tag],
            "summary": summary,
            "description": description.strip(),
            **_request(operation, schemas),
            "responses": _responses(operation, schemas),
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Vitrail", "version": "1"},
        "servers": [{"url": request.script_root or "/"}],
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas.definitions,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _request(operation: Operation, schemas: _Schemas) -> Json:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": schema}
        for name, schema in operation.path.model_json_schema()["properties"].items()
    ]
    if operation.fields is None:
        return {"parameters": parameters}
    schema = schemas.request(operation.fields)
    required = schema.get("required", [])
    shapes = {name: field_shape(field.annotation)[1] for name, field in operation.fields.model_fields.items()}
    if operation.method in ("GET", "DELETE"):
        for name, field in schema["properties"].items():
            typed = {"schema": field}
            form = {"content": {"application/json": typed}} if shapes[name] == "json" else typed
            parameters.append({"name": name, "in": "query", "required": name in required, **form})
        return {"parameters": parameters}

    schema["additionalProperties"] = False
    encoding = {name: {"contentType": "application/json"} for name in shapes if shapes[name] == "json"}
    content = {MULTIPART: {"schema": schema, "encoding": encoding}}
    if not any(shapes[name] == "file" for name in required):
        fields = {name: field for name, field in schema["properties"].items() if shapes[name] != "file"}
        fileless = {"schema": schema | {"properties": fields}}
        content |= {"application/json": fileless, URLENCODED: fileless | {"encoding": encoding}}
    return {"parameters": parameters, "requestBody": {"required": bool(required), "content": content}}


def _responses(operation: Operation, schemas: _Schemas) -> Json:
    failure = {"default": {"description": "An error.", "content": schemas.answer(ErrorAnswer)}}
    if operation.returns is NoneType:
        return {"204": {"description": "Done."}} | failure
    content: Json = {media_type: {} for media_type in operation.produces}
    if model := _answer_model(operation):
        content |= schemas.answer(model)
        if "application/json" in operation.produces:  # A JSON file to save has a shape of its own.
            answer = content["application/json"]
            answer["schema"] = {"anyOf": [answer["schema"], {"type": "object"}]}
    return {str(operation.status): {"description": "The answer.", "content": content}} | failure


def _answer_model(operation: Operation) -> type[BaseModel] | None:
    return next(filter(is_model, get_args(operation.returns) or [operation.returns]), None)
