"""Tell whether a text list stops in the middle of its last row, as a download that broke off does."""

import re

from vitrail.lists.cells import COMMENT_STARTS, ends_like_image, has_image_suffix, is_url, trim
from vitrail.lists.grid import url_positions
from vitrail.lists.separators import split_lines

_ROWS_COMPARED = 200
# Fewer rows than this may all be alike by chance.
_ROWS_FOR_A_PATTERN = 10


def ends_in_cut_row(tail: str, separator: str | None) -> bool:
    """`tail` is the end of the text. Whole files may lack the last line end too, so that alone is no sign."""
    lines = tail.split("\n")
    if not trim(lines[-1]):
        return False
    # In a plain list each line is one cell.
    separator = separator or "\n"
    *records, (number, last) = split_lines(lines, separator)
    before = [cells for _, cells in records[-_ROWS_COMPARED:] if url_positions(cells)]
    if not before or (last[0].startswith(COMMENT_STARTS) and not before[-1][0].startswith("#")):
        return False
    text = "\n".join(lines[number - 1 :])
    in_open_quote = text.count('"') % 2 and re.search(rf'(?:^|{re.escape(separator)})"(?:[^"]|"")++\Z', text)
    return (
        len(last) < min(map(len, before))
        or bool(in_open_quote and separator != "\t")
        or _is_cut_cell(trim(last[-1]), [trim(cells[-1]) for cells in before])
    )


def _is_cut_cell(cell: str, above: list[str]) -> bool:
    """Whether the cell falls short of what the cells above it have in common."""
    if ends_like_image(cell) or cell in above:
        return False
    if len(above) >= _ROWS_FOR_A_PATTERN and all(above):
        lengths = set(map(len, above[-_ROWS_FOR_A_PATTERN:]))
        if not cell or (len(lengths) == 1 and len(cell) < min(lengths)):
            return True
    if not (cell and (urls := list(filter(is_url, above)))):
        return False
    if all(url.startswith(cell) for url in urls):
        return True
    if not is_url(cell):
        return False
    mostly_named = sum(bool(has_image_suffix(url)) for url in urls) >= 0.9 * len(urls)
    return (mostly_named and not has_image_suffix(cell)) or (
        len(urls) >= _ROWS_FOR_A_PATTERN and _parts(cell) < min(map(_parts, urls))
    )


def _parts(url: str) -> int:
    return len(re.findall(r"[/?&=][^/?&=]", url))
