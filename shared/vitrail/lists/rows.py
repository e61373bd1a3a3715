"""What a reader hands back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vitrail.errors import InputError
from vitrail.net.urls import Url


class Row(NamedTuple):
    """One entry of a list. Exactly one of `url` and `problem` is set, and every text can be stored."""

    line: int
    """The line, sheet row or record number, from 1. The URLs of one record share it."""
    text: str
    """The URL as the list gives it, trimmed."""
    url: Url | None
    problem: str | None
    item: str | None
    metadata: dict[str, Any]


@dataclass(frozen=True)
class ListReading:
    """How a list was understood, and its rows, which are read from the open file as they are asked for."""

    format: str
    """One of text, csv, tsv, json, jsonl, parquet, xlsx, sitemap and feed."""
    column: str | None
    columns: list[str]
    candidates: list[str]
    """The other columns that hold URLs."""
    rows: Iterator[Row]
    encoding: str | None = None
    """The one that the text was read in. Parquet and xlsx files have none."""
    arrow_schema: bytes | None = None
    """The types of a Parquet file's columns, so that they can be written back."""
    looks_cut: Callable[[], bool] = lambda: False
    """Once every row is read, whether the file seems to stop in the middle of its last one."""

    def whole_rows(self) -> Iterator[Row]:
        """For a sync, which must not take a part for the whole: a last row that looks cut is an error."""
        last: list[Row] = []
        for row in self.rows:
            if last and row.line != last[0].line:
                yield from last
                last = []
            last.append(row)
        if last and self.looks_cut():
            raise InputError(
                "broken_list",
                f"the file seems to be cut off in its last row, at or after line {last[0].line:,}; "
                "if it is whole, end it with a line break",
            )
        yield from last


class SitemapIndexError(InputError):
    """The file only names other sitemaps. A caller that may fetch them reads them with `read_sitemaps`."""

    def __init__(self, sitemaps: Sequence[str]) -> None:
        super().__init__(
            "sitemap_index",
            f"this sitemap index only names other sitemaps, {len(sitemaps):,} in all, which are fetched when "
            f"it is added; the first are {' '.join(sitemaps[:5])}",
        )
        self.sitemaps = list(sitemaps)


class AmbiguousColumnError(InputError):
    """Several columns are equally likely to hold the image URLs."""

    def __init__(self, candidates: Sequence[str]) -> None:
        names = ", ".join(f'"{name}"' for name in candidates)
        super().__init__(
            "ambiguous_column",
            f"several columns could hold the image URLs: {names}; choose one, or several with commas between",
        )
        self.candidates = list(candidates)
