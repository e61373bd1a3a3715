"""Results as a table."""

from collections.abc import Iterator

from vitrail.search.models import Results
from vitrail.tables import csv_chunks

_COLUMNS = ("rank", "score", "id", "url", "collection", "item", "width", "height", "format")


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
