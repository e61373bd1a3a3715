"""Results as a file."""

from collections.abc import Iterable, Iterator
from typing import Literal

from vitrail.search.models import Results
from vitrail.tables import csv_chunks

ResultsType = Literal["csv", "json"]

_COLUMNS = ("rank", "score", "id", "url", "collection", "item", "width", "height", "format", "flags")


def results_file(results: Results, kind: ResultsType) -> tuple[Iterable[bytes], str]:
    """The file's content and its media type."""
    if kind == "csv":
        return results_csv(results), "text/csv"
    return [results.model_dump_json(indent=2).encode()], "application/json"


def results_csv(results: Results) -> Iterator[bytes]:
    """A line for each source of each result, with a column for each name in the metadata."""
    rows = [
        {"rank": rank, **dict(result), **dict(source)}
        | {f"metadata.{name}": value for name, value in source.metadata.items()}
        for rank, result in enumerate(results.results, 1)
        for source in result.sources
    ]
    metadata = dict.fromkeys(name for row in rows for name in row if name.startswith("metadata."))
    of_copies = ("relation", "reason") if any(result.relation for result in results.results) else ()
    return csv_chunks([*_COLUMNS, *of_copies, *metadata], rows)
