"""The one place where secrets are kept out of answers. No route, page or download does it for itself.

A request that only reads gets a database that hides them as it is read, before anything can be cut, escaped
or compressed. A request that writes needs the true values, so its JSON answer is redacted instead.
"""

import functools
from collections.abc import Mapping
from copy import copy
from typing import Any

from flask import Response, g, request
from pydantic_core import to_json

from vitrail.redaction import PASSWORDS, PASSWORDS_AND_SIGNATURES, Redaction
from vitrail.store.db.redacted import RedactedDatabase
from vitrail_web.current import current_context

# Caches are keyed by the database, so each reader keeps one.
_redacted_database = functools.lru_cache(8)(RedactedDatabase)


def redact_reads() -> None:
    if g.only_reads:
        g.context = copy(current_context())
        g.context.database = _redacted_database(g.context.database, _redaction())


def redact_answer(response: Response) -> Response:
    """An error may quote what did not come from the database, so it is redacted here too."""
    if response.is_json and not response.is_streamed and (response.status_code >= 400 or not g.only_reads):
        answer = response.get_json(silent=True)
        if (redacted := _redaction().apply(answer)) != answer:
            response.set_data(to_json(redacted))
    return response


def redact_fields(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """The search token's filters lose their secrets too, so a right guess finds no more than a wrong one."""
    if g.get("role") != "searcher":
        return fields
    # The URL of an image to search with is the caller's own, and is fetched as it was given.
    fetched = {"url"} if request.method == "POST" else set()
    return {name: value if name in fetched else _redaction().apply(value) for name, value in fields.items()}


def _redaction() -> Redaction:
    return PASSWORDS if g.get("role") == "owner" else PASSWORDS_AND_SIGNATURES
