"""Open a list and turn its records into rows."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from vitrail.errors import InputError
from vitrail.lists.rows import ListReading, Row
from vitrail.net.urls import parse_url


def read_list(
    file: BinaryIO, *, name: str = "", column: str | None = None, id_column: str | None = None
) -> ListReading:
    """Read a list with one URL a line."""
    lines = (line.decode("utf-8-sig", "replace") for line in file)
    return ListReading("text", None, [], [], rows_from_urls(lines))


def rows_from_urls(urls: Iterable[str]) -> Iterator[Row]:
    """Number the URLs from 1, passing over blank lines and comments."""
    for line, given in enumerate(urls, 1):
        text = given.strip()
        if text and not text.startswith("#"):
            try:
                yield Row(line, text, parse_url(text), None, None, {})
            except InputError as error:
                yield Row(line, text.replace("\0", ""), None, error.message, None, {})
