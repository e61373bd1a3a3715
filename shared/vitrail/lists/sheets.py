"""Turn the sheets of a workbook into one table."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from vitrail.lists.columns import Evidence, Survey
from vitrail.lists.grid import SAMPLE_ROWS, find_layout
from vitrail.lists.source import Source
from vitrail.lists.table import Record, Table, until_damage
from vitrail.lists.workbook import Workbook


def read_xlsx(source: Source) -> Table:
    """Take every visible sheet that has images, or else those whose URLs are the likeliest to be."""
    book = Workbook(source.unpacked_file())
    sheets = [_Sheet(book, title) for title in book.sheets]
    enough = min(Evidence.LIKELY, max((sheet.evidence for sheet in sheets), default=Evidence.NO_URLS))
    sheets = [sheet for sheet in sheets if sheet.evidence >= enough and sheet.sample]

    # "URL" on one sheet is "url" on the next.
    names: dict[str, str] = {}
    for sheet in sheets:
        own = sheet.layout.names
        own[:] = [names.get(name.casefold(), name) for name in own]
        names |= {name.casefold(): name for name in own}

    def records() -> Iterator[Record]:
        for sheet in sheets:
            label = {"sheet": sheet.title} if len(sheets) > 1 else {}
            for number, values in sheet.records(book.rows(book.sheets[sheet.title])):
                yield number, label | values

    return Table("xlsx", list(names.values()), records)


class _Sheet:
    def __init__(self, book: Workbook, title: str) -> None:
        self.title = title
        self.sample = list(islice(until_damage(book.rows(book.sheets[title])), SAMPLE_ROWS))
        self.layout = find_layout([cells for _, cells in self.sample])
        self.evidence = Survey(self.layout.names, self.records(iter(self.sample))).evidence

    def records(self, rows: Iterator[tuple[int, list[Any]]]) -> Iterator[Record]:
        for number, cells in islice(rows, self.layout.start, None):
            if values := self.layout.values(cells):
                yield number, values
