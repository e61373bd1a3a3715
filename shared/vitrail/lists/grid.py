"""Find the header in rows of cells, as CSV files and spreadsheets have them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from vitrail.errors import TooLargeError
from vitrail.lists.cells import has_image_suffix, is_placeholder, trim, urls_in
from vitrail.lists.names import looks_like_path, read_name
from vitrail.lists.source import MAX_COLUMNS
from vitrail.tables import storable_text

Cells = Sequence[Any]

SAMPLE_ROWS = 1_000
_HEADER_ROWS = 30


class Layout(NamedTuple):
    start: int
    """How many of the sampled rows are title and header."""
    header: Cells | None
    names: list[str]
    url_position: int
    """Where most URLs are."""

    def values(self, cells: Cells) -> dict[str, Any]:
        """The filled cells by column name."""
        names = self.names
        if len(cells) > MAX_COLUMNS:
            raise TooLargeError("too_many_columns", f"a row has more than {MAX_COLUMNS:,} columns")
        if len(cells) > len(names):
            names = names + [str(number) for number in range(len(names) + 1, len(cells) + 1)]
        return {name: cell for name, cell in zip(names, cells, strict=False) if cell != ""}


def url_positions(cells: Cells) -> list[int]:
    return [position for position, cell in enumerate(cells) if isinstance(cell, str) and urls_in(cell)]


def find_layout(rows: Sequence[Cells]) -> Layout:
    """Make sense of the first rows of a grid, whose empty cells are empty strings."""
    positions = [url_positions(row) for row in rows]
    counts = Counter(position for found in positions for position in found)
    first_url = next((index for index, found in enumerate(positions) if found), len(rows))
    url_position = counts.most_common(1)[0][0] if counts else 0
    width = max((_width(row) for row in rows[first_url:]), default=0)

    index = _named_header(rows[:_HEADER_ROWS], positions, set(counts))
    if index is None:
        index = _unnamed_header(rows[: min(first_url, _HEADER_ROWS)], url_position, width)
    if index is None:
        start = _title_rows(rows[:first_url], url_position) if counts else 0
        return Layout(start, None, _names([""] * width), url_position)
    header = rows[index]
    return Layout(index + 1, header, _names(header[: _width(header)]), url_position)


def _named_header(rows: Sequence[Cells], positions: list[list[int]], url_columns: set[int]) -> int | None:
    """The fullest row that has a name such as "url" or "photo" above a column of URLs."""
    ranked = []
    fullest_with_url = 0
    for index, row in enumerate(rows):
        filled = _filled(row)
        if positions[index]:
            # Export details above the header may hold a link too, but they are narrower than the table.
            if any(has_image_suffix(row[position]) for position in positions[index]):
                break
            fullest_with_url = max(fullest_with_url, filled)
            continue
        names = [
            cell
            for position, cell in enumerate(row)
            if (position in url_columns or not url_columns) and isinstance(cell, str)
            if read_name(cell[:200]).heads_urls
        ]
        if names and filled > fullest_with_url and (not fullest_with_url or _is_all_names(row)):
            ranked.append((-filled, min(map(len, names)) if filled == 1 else 0, index))
    return min(ranked)[-1] if ranked else None


def _unnamed_header(rows: Sequence[Cells], url_position: int, width: int) -> int | None:
    """The fullest row of names before the first URL. A row whose URL is missing or broken is not one."""
    ranked = [
        (-_filled(row), index)
        for index, row in enumerate(rows)
        if _filled(row) >= max(2, width / 2) and _is_all_names(row)
        if url_position < len(row) and not is_placeholder(trim(row[url_position]))
        if not read_name(row[url_position][:200]).link
    ]
    return min(ranked)[-1] if ranked else None


def _title_rows(rows: Sequence[Cells], url_position: int) -> int:
    """Without a header, a title is what an empty row sets apart or what stops short of the URL column."""
    start = 0
    for index, row in enumerate(rows[:_HEADER_ROWS]):
        texts = [str(cell) for cell in row]
        if (
            _filled(row) > 2
            or any(map(looks_like_path, texts))
            or (url_position == 0 and "".join(texts).islower())
        ):
            break
        if not _filled(row) or (index == start and len(row) <= url_position):
            start = index + 1
    return start


def _is_all_names(row: Cells) -> bool:
    return all(
        isinstance(cell, str) and not trim(cell).isdigit() and not looks_like_path(cell) for cell in row
    )


def _is_filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(trim(cell))


def _filled(row: Cells) -> int:
    return sum(map(_is_filled, row))


def _width(row: Cells) -> int:
    return next((position for position in range(len(row), 0, -1) if _is_filled(row[position - 1])), 0)


def _names(header: Cells) -> list[str]:
    """A column without a name gets its number; one whose name is taken gets its number added."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = " ".join(trim(storable_text(str(cell))).removeprefix("# ").split()) or str(number)
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)
