"""Answers that a client may keep."""

from flask import Response, request


def cacheable(response: Response, seconds: int) -> Response:
    """Let it be reused for a while, then revalidated. Under a token, the guards make it private."""
    response.headers["Cache-Control"] = f"public, max-age={seconds}"
    response.add_etag()
    response.make_conditional(request)
    return response
