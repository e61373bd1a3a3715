"""Answers that a client may keep."""

from flask import Response, request

from vitrail_web.current import current_context


def cacheable(response: Response, seconds: int) -> Response:
    """Let it be reused for a while, then revalidated. Shared caches may keep it unless a token guards it."""
    audience = "private" if current_context().settings.token else "public"
    response.headers["Cache-Control"] = f"{audience}, max-age={seconds}"
    response.add_etag()
    response.make_conditional(request)
    return response
