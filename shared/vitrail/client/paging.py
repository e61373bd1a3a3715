"""Answers that come a page at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from vitrail.client.connection import Connection, Fields
from vitrail.client.record import Record

Entry = TypeVar("Entry", bound=Record)


class Page(list[Entry]):
    """The entries of one answer. `answer` is its whole JSON."""

    def __init__(self, listing: "Listing[Entry]", answer: dict[str, Any]) -> None:
        super().__init__(map(listing.kind, answer[listing.name]))
        self._listing, self.answer = listing, answer

    def next_page(self) -> "Page[Entry] | None":
        return self._listing.page(self.answer["next"]) if self.answer["next"] else None


@dataclass
class Listing(Generic[Entry]):
    """Iterating gives every entry, or the first `limit`, and asks for each page when it is needed."""

    api: Connection
    path: str
    fields: Fields
    name: str
    kind: type[Entry]
    page_size: int
    cursor_field: str = "cursor"

    def page(self, cursor: object = None) -> Page[Entry]:
        """One page of `limit` entries, or of the server's usual number."""
        return self._page(self.fields, cursor)

    def __iter__(self) -> Iterator[Entry]:
        limit: Any = self.fields.get("limit")
        return islice(self._entries(min(limit or self.page_size, self.page_size)), limit)

    def _entries(self, page_size: int) -> Iterator[Entry]:
        fields = {**self.fields, "limit": page_size}
        yield from (page := self._page(fields, None))
        while cursor := page.answer["next"]:
            yield from (page := self._page(fields, cursor))

    def _page(self, fields: Fields, cursor: object) -> Page[Entry]:
        position = {self.cursor_field: cursor} if cursor else {}
        return Page(self, self.api.get(self.path, {**fields, **position}))
