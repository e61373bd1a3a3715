"""Turn lines and records into rows."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from vitrail.errors import InputError
from vitrail.lists.cells import COMMENT_STARTS, is_placeholder, trim, urls_in
from vitrail.lists.columns import Path, take
from vitrail.lists.rows import Row
from vitrail.lists.source import Encoding, Source
from vitrail.lists.table import UNREADABLE, Record, Unusable
from vitrail.net.urls import MAX_URL_LENGTH, parse_clean_url, parse_url
from vitrail.tables import json_value, storable_text


class RowMaker:
    def __init__(self, source: Source | None, unit: str, encoding: Encoding | None = None) -> None:
        """`unit` is what the row numbers count, and `encoding` how the text was read."""
        self._source = source  # Keeps its temporary file open while rows are read.
        self._unit = unit
        self.encoding = encoding.name if encoding else None
        self._code_page = encoding.name if encoding and not encoding.certain else None

    def from_lines(self, lines: Iterable[str], first: int) -> Iterator[Row]:
        number = first - 1
        new = tuple.__new__  # Skips the generated constructor, a quarter of the cost of a clean line.
        try:
            for number, line in enumerate(lines, first):
                url = parse_clean_url(line)
                if url and line.count("://") == 1:
                    yield new(Row, (number, line, url, None, None, {}))
                elif (text := trim(line)) and not text.startswith(COMMENT_STARTS):
                    for found in urls_in(text) or [text]:
                        yield self._row(number, found, None, {})
        except InputError as error:
            raise self._broke_off(error, number) from None

    def from_records(
        self, records: Iterable[Record], paths: list[Path], id_path: Path | None, column: str
    ) -> Iterator[Row]:
        """One row for each URL at `paths`, and one for each record that has none."""
        done = 0
        try:
            for number, values in records:
                if UNREADABLE in values:
                    yield self._row(number, values[UNREADABLE], None, {})
                    continue
                found = [pair for path in paths for pair in _urls_at(values, path, paths)]
                item = _item(values, id_path) if id_path else None
                for text, rest in found:
                    yield self._row(number, text, item, json_value(rest))
                if not found:
                    rest = {name: value for name, value in values.items() if (name,) not in paths}
                    yield Row(number, "", None, f'no URL in the column "{column}"', item, json_value(rest))
                done = number
        except InputError as error:
            raise self._broke_off(error, done) from None

    def _row(self, number: int, text: str, item: str | None, metadata: dict[str, Any]) -> Row:
        if isinstance(text, Unusable):
            problem = text.problem
        elif self._code_page and not text.isascii():
            # One wrong letter makes another URL.
            problem = (
                f"the URL's letters outside ASCII depend on the encoding, and {self._code_page} is a guess; "
                f"pass --encoding {self._code_page} if it is right, or save the list as UTF-8"
            )
        else:
            try:
                return Row(number, text, parse_url(text), None, item, metadata)
            except InputError as error:
                problem = error.message
        return Row(number, storable_text(text[:MAX_URL_LENGTH]), None, problem, item, metadata)

    def _broke_off(self, error: InputError, number: int) -> InputError:
        where = f"after {self._unit} {number:,}" if number else "at its start"
        return type(error)(error.code, f"the list breaks off {where}: {error.message}")


def _urls_at(values: dict[str, Any], path: Path, paths: list[Path]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each URL, or each text that stands in the place of one, with the rest of the record."""
    for value, rest in take(values, path):
        if len(paths) > 1:
            rest = {name: inner for name, inner in rest.items() if (name,) not in paths}
        if isinstance(value, Unusable):
            yield value, rest
        elif isinstance(value, str) and (urls := urls_in(value)):
            for url in urls:
                yield url, rest
        elif not is_placeholder(text := _as_text(value)):
            yield text, rest


def _item(values: dict[str, Any], path: Path) -> str | None:
    return next((text for value, _ in take(values, path) if (text := _as_text(value))), None)


def _as_text(value: object) -> str:
    value = json_value(value)
    if value is None:
        return ""
    if isinstance(value, str):
        return trim(value)
    # pandas turns a column of whole numbers into floats as soon as one is missing.
    whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if whole else value, ensure_ascii=False)
