"""Turn every exception into one JSON shape for scripts, or a page for people."""

import errno
from contextlib import suppress

from flask import Response, current_app, g, make_response, render_template, request
from pydantic import BaseModel, Field
from werkzeug.exceptions import HTTPException, InternalServerError

from vitrail import disk, errors
from vitrail_web.current import current_context

RETRY_SECONDS = 1

_STATUSES: dict[type, int] = {
    errors.VitrailError: 400,
    errors.TooLargeError: 413,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.BusyError: 429,
    errors.UnavailableError: 503,
}


class Error(BaseModel):
    code: str = Field(description="Stable, for programs.")
    message: str = Field(description="Names the cause, for people.")
    field: str | None = Field(None, description="The field that is wrong, with which the message starts.")
    candidates: list[str] | None = Field(None, description="The choices, when one must be made.")
    to_remove: int | None = Field(None, description="The URLs that would go, when a sync needs confirmation.")


class ErrorAnswer(BaseModel):
    error: Error


def answer_failure(failure: Exception) -> Response:
    if isinstance(failure, OSError) and failure.errno == errno.ENOSPC:
        _discard_body()
        message = "The disk of the web server's temporary folder is full. Make room, and send this again."
        failure = errors.UnavailableError("disk_full", message)
    if getattr(failure, "code", None) == "database_away" and disk.is_full(current_context().database.disk):
        failure = errors.UnavailableError("disk_full", disk.FULL)  # PostgreSQL stops without room.
    if getattr(failure, "code", None) == "private_address" and g.get("role") == "searcher":
        # The usual message tells what an inner name resolves to.
        failure = errors.InputError("private_address", "The search token may fetch only public addresses.")
    if isinstance(failure, errors.VitrailError):
        status = next(_STATUSES[kind] for kind in type(failure).__mro__ if kind in _STATUSES)
        details = {name: getattr(failure, name, None) for name in Error.model_fields}
        error = Error.model_validate(details)
        return error_response(status, error)
    if not isinstance(failure, HTTPException):
        current_app.logger.error("%s %s failed", request.method, request.path, exc_info=failure)
        failure = InternalServerError("Vitrail met a fault of its own. The server's log has the details.")
    code = failure.name.lower().replace(" ", "_")
    response = error_response(failure.code or 500, Error(code=code, message=failure.description or ""))
    response.headers.extend(header for header in failure.get_headers() if header[0] != "Content-Type")
    return response


def error_response(status: int, error: Error) -> Response:
    if is_for_scripts():
        body = ErrorAnswer(error=error).model_dump_json(exclude_none=True)
        response = Response(body, status, mimetype="application/json")
    else:
        response = make_response(render_template("error.html", status=status, error=error), status)
    if status in (429, 503):
        response.headers["Retry-After"] = str(RETRY_SECONDS)
    return response


def is_for_scripts() -> bool:
    return request.path.startswith("/api/") or request.path in ("/api", "/healthz", "/livez", "/metrics")


def _discard_body() -> None:
    """A client that is still sending would see a broken connection in place of our answer."""
    with suppress(HTTPException, OSError):
        while request.stream.read(disk.MIB):
            pass
