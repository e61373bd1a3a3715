"""The one shape that every format is read into."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from vitrail.errors import InputError
from vitrail.lists.source import MAX_RECORD_LENGTH

T = TypeVar("T")

Record = tuple[int, dict[str, Any]]
"""A line or record number, and the values by column name."""


class Table(NamedTuple):
    format: str
    columns: list[str]
    """The names that are known before any record is read."""
    records: Callable[[], Iterator[Record]]
    """Starts over at each call: once to choose the URL column, once to read."""
    arrow_schema: bytes | None = None
    image_fields: Sequence[tuple[str, ...]] = ()
    """Where the format says that images are. If any record has one of these fields, nothing is guessed."""


class Unusable(str):
    """Text from which no URL may be taken, with the reason."""

    problem: str

    def because(self, problem: str) -> "Unusable":
        self.problem = problem
        return self


class Link(str):
    """A spreadsheet cell that shows one text and points to another."""

    target: str

    def to(self, target: str) -> "Link":
        self.target = target
        return self


UNREADABLE = "\0"
"""The only key of a record that could not be split into columns. Its value is `Unusable`."""


def until_damage(items: Iterable[T]) -> Iterator[T]:
    """For looking ahead: damage after the first item is left for the real reading to report."""
    started = False
    try:
        for item in items:
            started = True
            yield item
    except InputError:
        if not started:
            raise


def first_lines(lines: Iterable[str], count: int) -> list[str]:
    sample: list[str] = []
    size = 0
    for line in until_damage(lines):
        sample.append(line)
        size += len(line)
        if len(sample) == count or size > MAX_RECORD_LENGTH:
            break
    return sample
