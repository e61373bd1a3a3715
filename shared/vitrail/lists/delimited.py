"""CSV, TSV and their relatives."""

from collections.abc import Iterator
from itertools import islice

from vitrail.lists.cells import COMMENT_STARTS, ends_like_image, is_url, trim
from vitrail.lists.grid import Layout, find_layout, url_positions
from vitrail.lists.separators import split_lines
from vitrail.lists.source import MAX_COLUMNS, Source
from vitrail.lists.table import Record, Table, Unusable
from vitrail.tables import unguard


def read_delimited(source: Source, sample: list[str], separator: str) -> Table:
    layout = find_layout([cells[:MAX_COLUMNS] for _, cells in split_lines(sample, separator)])
    header = [trim(cell) for cell in layout.header or ()]

    def records() -> Iterator[Record]:
        for line, given in islice(split_lines(source.lines(), separator), layout.start, None):
            if 0 < len(header) < len(given) and separator != "\t":
                given = _mend_url(given, len(header), len(layout.names) - 1, separator)
            cells = [cell if isinstance(cell, Unusable) else _clean(cell) for cell in given]
            # Files that were joined end to end repeat their header.
            if any(cells) and cells != header and not _is_comment(cells, layout):
                yield line, layout.values(cells)

    return Table("tsv" if separator == "\t" else "csv", layout.names, records)


def _clean(cell: str) -> str:
    return trim(unguard(cell) if "'" in cell else cell)


def _is_comment(cells: list[str], layout: Layout) -> bool:
    """A row may also start with a hashtag or a number such as #12; then it has its columns."""
    if not cells[0].startswith(COMMENT_STARTS):
        return False
    if is_url(cells[0].lstrip("# ")):
        return True
    return sum(map(bool, cells)) < max(2, len(layout.names) - 1) and not url_positions(cells)


def _mend_url(cells: list[str], width: int, last_named: int, separator: str) -> list[str]:
    """In a row with more cells than the header, a URL may have been cut at separators that nobody quoted."""
    extra = len(cells) - width
    for position, cell in enumerate(map(trim, cells[:width])):
        following = cells[position + 1]
        if not is_url(cell) or ends_like_image(cell) or following[:1] in ("", " ") or is_url(following):
            continue
        whole = trim(separator.join(cells[position : position + extra + 1]))
        completed = ends_like_image(whole.partition("?")[0][len(cell) :])
        if " " not in whole and (completed or position == last_named):
            return [*cells[:position], whole.rstrip(separator), *cells[position + extra + 1 :]]
        if trim("".join(cells[width:])):
            cells[position] = Unusable(cell).because(
                f'the row has too many cells, so the URL may be cut at a "{separator}"; put it in quotes'
            )
    return cells
