"""Tell what separates the columns of a text file, if anything does, and split its lines."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from vitrail.lists.cells import ends_like_image, has_image_suffix, is_url, trim
from vitrail.lists.grid import find_layout, url_positions
from vitrail.lists.names import read_name
from vitrail.lists.source import MAX_COLUMNS, MAX_RECORD_LENGTH

# In order of preference. Spaces come last: captions and file names are full of them.
_SEPARATORS = "\t;,| "

_COMMENT = re.compile(r"#+(?:\s|$|https?:)")

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_LENGTH))


def find_separator(lines: Sequence[str]) -> str | None:
    """None means one URL a line. Commas, semicolons and bars also occur inside URLs, so they must earn it."""
    best, best_score = None, 0.0
    for separator in _SEPARATORS:
        if any(separator in line for line in lines) and not (separator == " " and best):
            rows = [cells[: MAX_COLUMNS + 1] for _, cells in split_lines(lines, separator)]
            if (score := _score(rows, separator)) > best_score:
                best, best_score = separator, score
    return best


def _score(rows: list[list[str]], separator: str) -> float:
    layout = find_layout(rows)
    body = [(row, found[0]) for row in rows[layout.start :] if (found := url_positions(row))]
    body = [(row, position) for row, position in body if not _COMMENT.match(row[0])]
    header = layout.header or ()
    if not body:
        return 0.5 - 1 / (1 + len(layout.names)) if len(header) > 1 and separator != " " else 0
    split = [(row, position) for row, position in body if len(row) > 1]
    if separator == "\t" and any(trim("".join(row[1:])) for row, _ in split if trim(row[0])):
        # No URL holds a tab, so only a header that fits another separator counts for more.
        return 6 if len(header) > 1 else 2 + len(split) / len(body) / 2
    if len(body) == 1 and not header and all(is_url(trim(cell)) for cell in body[0][0]):
        return 0
    if len(split) < len(body) / 2:
        return 0
    sureness = sum(_sureness(row, position, separator) for row, position in split) / len(body)
    if separator == " ":
        regular = len({position for _, position in split}) == 1 and len({len(row) for row, _ in split}) == 1
        # Bullets and numbers before a URL, and several URLs on a line, are still a plain list.
        plain = all(url_positions([" ".join(row)]) and is_url(row[-1]) for row, _ in split)
        return sureness if regular and not plain and sureness > 1.5 else 0
    if len(header) > max(1, layout.url_position):
        fitting = sum(len(row) == len(header) for row, _ in split) / len(body)
        # A title with a comma in it can pass for a header, so the URLs or the name must agree.
        if sureness or read_name(header[layout.url_position]).link or ", " not in separator.join(header):
            return 2 + fitting + sureness
    return sureness if sureness >= 0.6 else 0


def _sureness(row: list[str], position: int, separator: str) -> int:
    """From 0 to 2: how plainly the separator ends or starts the row's first URL, and does not cut it."""
    if position:
        return 0 if any("://" in cell for cell in row[:position]) else 2
    url, rest = trim(row[0]), separator.join(row[1:])
    if separator == ";" and re.match(r"\w+=", rest):  # A path parameter, such as ;jsessionid=1.
        return 0
    if ends_like_image(url) or not trim(row[1]) or is_url(trim(row[1])) or separator in url:
        return 2
    if has_image_suffix(rest):
        return 0
    return int(" " in rest or not ("?" in url or re.search(r"[/?=]", rest)))


def split_lines(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each record, with the number of its first line.

    Quotes work as in RFC 4180 wherever that makes sense. Elsewhere they are plain text, so that a stray
    one never swallows the rows below it.
    """
    numbered = enumerate(lines, 1)
    ahead: deque[tuple[int, str]] = deque()

    def with_next_lines(first: str) -> Iterator[str]:
        yield first
        # Lines that a failed attempt has covered get no attempt of their own, which keeps the time linear.
        if ahead:
            return
        size = len(first)
        for entry in numbered:
            ahead.append(entry)
            size += len(entry[1]) + 1
            if size > MAX_RECORD_LENGTH or _are_two_rows(first, entry[1], separator):
                return
            yield entry[1]

    while entry := ahead.popleft() if ahead else next(numbered, None):
        number, line = entry
        if '"' not in line:
            yield number, line.split(separator)
            continue
        feed = (text + "\n" for text in with_next_lines(line))
        reader = csv.reader(feed, delimiter=separator, skipinitialspace=separator != " ", strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            cells = _split_loosely(line, separator)
        else:
            if reader.line_num > 1:
                ahead.clear()
        yield number, cells


def _are_two_rows(first: str, later: str, separator: str) -> bool:
    """Whether both lines, with their quotes as plain text, have a URL in the same column."""
    if "://" not in later or first.count(separator) != later.count(separator):
        return False
    pairs = zip(first.split(separator), later.split(separator), strict=True)
    return any(is_url(one) and is_url(other) for one, other in pairs)


def _split_loosely(line: str, separator: str) -> list[str]:
    literal = line.split(separator)
    if separator == "\t":
        return literal
    lenient = next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))
    return max(lenient, literal, key=lambda cells: len(url_positions(cells)))
