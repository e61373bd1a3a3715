"""What a reader hands back."""

from collections.abc import Iterator, Sequence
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
    arrow_schema: bytes | None = None
    """The types of a Parquet file's columns, so that they can be written back."""


class AmbiguousColumnError(InputError):
    """Several columns are equally likely to hold the image URLs."""

    def __init__(self, candidates: Sequence[str]) -> None:
        names = ", ".join(f'"{name}"' for name in candidates)
        super().__init__(
            "ambiguous_column",
            f"several columns could hold the image URLs: {names}; choose one, or several with commas between",
        )
        self.candidates = list(candidates)
