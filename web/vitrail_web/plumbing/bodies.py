"""Read a request's fields, however they were sent, into a pydantic model."""

from collections.abc import Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from flask import request
from pydantic import BaseModel, InstanceOf, ValidationError, WithJsonSchema
from pydantic_core import from_json
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge, UnsupportedMediaType

from vitrail.errors import FieldError, InputError, TooLargeError
from vitrail.settings import Settings
from vitrail.wording import first_problem
from vitrail_web import limits
from vitrail_web.guards import READING_METHODS
from vitrail_web.redaction import redact_fields

Model = TypeVar("Model", bound=BaseModel)
Shape = Literal["plain", "file", "json"]

Upload = Annotated[InstanceOf[FileStorage], WithJsonSchema({"type": "string", "format": "binary"})]
"""A multipart file. It has `.filename` and a seekable `.stream`, which is on disk unless it is small."""

MIB = 2**20
MULTIPART = "multipart/form-data"
URLENCODED = "application/x-www-form-urlencoded"


class BodyLimit(NamedTuple):
    multipart: int
    other: int
    """JSON and urlencoded bodies are held in memory, so they get a limit of their own."""


def small_body(settings: Settings) -> BodyLimit:
    return BodyLimit(MIB, MIB)


def image_body(settings: Settings, images: int = 1) -> BodyLimit:
    return BodyLimit(images * settings.max_image_bytes + MIB, MIB)


def list_body(settings: Settings) -> BodyLimit:
    return BodyLimit(64 * 1024 * MIB, 128 * MIB)


def read_request(model: type[Model], limit: BodyLimit) -> Model:
    """Validate the query string together with the body. A misspelled field is refused, not ignored."""
    with limits.receiving():
        fields = from_form(model, request.args) | _read_body(model, limit)
    if unknown := fields.keys() - model.model_fields.keys():
        known = ", ".join(model.model_fields)
        raise InputError(
            "unknown_field", f"There is no field {min(unknown)[:60]!r}. The fields are: {known}."
        )
    valid = validate(model, fields)
    if request.method not in READING_METHODS:
        limits.start_work([name for name, value in valid if value is not None])
    return valid


def validate(model: type[Model], fields: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(redact_fields(fields))
    except ValidationError as error:
        names, reason = first_problem(error)
        if not names:
            raise InputError("bad_request", f"{reason[:1].upper()}{reason[1:]}.") from None
        raise FieldError(".".join(name[:60] for name in names), reason) from None


def from_form(model: type[BaseModel], form: MultiDict[str, Any]) -> dict[str, Any]:
    """A list repeats its field, an object is JSON text, and an empty field counts as absent."""
    fields: dict[str, Any] = {}
    for name, given in form.lists():
        field = model.model_fields.get(name)
        many, shape = field_shape(field.annotation if field else str)
        values = [_convert(name, value, shape) for value in given if not _is_empty(value)]
        if len(values) > 1 and not many:
            raise InputError("bad_request", f"{name[:60]} is given more than once.")
        if values:
            fields[name] = values if many else values[0]
    return fields


def field_shape(annotation: Any) -> tuple[bool, Shape]:
    """Say whether a field holds a list, and what each of its values is."""
    choices = list(_choices(annotation))
    kinds = [get_origin(choice) or choice for choice in choices]
    if kinds == [list]:
        return True, field_shape(get_args(choices[0])[0])[1]
    if FileStorage in kinds:
        return False, "file"
    is_object = all(isinstance(kind, type) and issubclass(kind, dict | BaseModel) for kind in kinds)
    return False, "json" if is_object else "plain"


def _choices(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Annotated:
        yield from _choices(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for choice in get_args(annotation):
            yield from _choices(choice)
    elif annotation is not NoneType:
        yield annotation


def _is_empty(value: str | FileStorage) -> bool:
    if isinstance(value, str):
        return not value
    # A browser sends a nameless, empty file for a file input that was left alone.
    size = value.stream.seek(0, 2)
    value.stream.seek(0)
    return not size and not value.filename


def _convert(name: str, value: str | FileStorage, shape: Shape) -> Any:
    if shape == "file" and isinstance(value, str):
        raise InputError("bad_request", f"{name} must be a file, as in `curl -F {name}=@PATH`.")
    return _parse_json(value, name) if shape == "json" and isinstance(value, str) else value


def _read_body(model: type[BaseModel], limit: BodyLimit) -> dict[str, Any]:
    request.max_content_length = allowed = limit.multipart if request.mimetype == MULTIPART else limit.other
    try:
        if request.mimetype == MULTIPART:
            parts: MultiDict[str, Any] = MultiDict(request.form)
            parts.update(request.files)
            return from_form(model, parts)
        body = request.get_data()
        request.stream.read(1)  # A chunked body is silently cut at the limit, and reading on raises.
        if len(body) < (request.content_length or 0):
            raise ClientDisconnected
    except ClientDisconnected:
        raise InputError("cut_short", "The request broke off, or was sent too slowly.") from None
    except RequestEntityTooLarge:
        raise _too_large(allowed, limit) from None
    if not body:
        return {}
    if request.mimetype == URLENCODED:
        if body.lstrip().startswith(b"{"):  # What `curl -d` sends unless it is told the type.
            raise UnsupportedMediaType("The body looks like JSON. Send `Content-Type: application/json`.")
        return from_form(model, request.form)
    if not request.is_json:
        raise UnsupportedMediaType(f"Send the body as application/json, {MULTIPART} or {URLENCODED}.")
    fields = _parse_json(body, "The body")
    if not isinstance(fields, dict):
        raise InputError("bad_json", "The body must be a JSON object.")
    return fields


def _too_large(allowed: int, limit: BodyLimit) -> TooLargeError:
    message = f"The request is past its limit of {allowed / MIB:,.0f} MiB"
    if request.mimetype == MULTIPART:
        message += f", {request.max_form_parts:,} parts and 1 MiB for each part that is not a file"
    elif limit.multipart > allowed:
        message += ". A multipart file may be larger"
    return TooLargeError("too_large", f"{message}.")


def _parse_json(text: str | bytes, name: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)  # It refuses more than 200 levels of nesting.
    except ValueError as error:
        raise InputError("bad_json", f"{name} is not valid JSON: {error}.") from None
