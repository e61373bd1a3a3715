"""Streamed responses."""

from collections.abc import Iterable, Iterator

from flask import Response
from werkzeug.utils import secure_filename


def download(chunks: Iterable[bytes], filename: str, media_type: str) -> Response:
    """Stream `chunks` as a file to save. They are read after the request's Flask context has ended."""
    rest = iter(chunks)
    first = next(rest, b"")  # A failure at the start can still be answered as an error.

    def body() -> Iterator[bytes]:
        yield first
        yield from rest

    response = Response(body(), mimetype=media_type)
    response.headers.set("Content-Disposition", "attachment", filename=secure_filename(filename))
    return response
