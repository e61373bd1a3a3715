"""JSON Lines, and JSON documents with their records somewhere inside."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from vitrail.lists.cells import trim, urls_in
from vitrail.lists.columns import SURVEY_RECORDS, Column, Evidence, Path, leaves, take
from vitrail.lists.iiif import read_manifest
from vitrail.lists.json_stream import Keys, decoder, too_deep, walk
from vitrail.lists.names import read_name
from vitrail.lists.source import Source
from vitrail.lists.table import UNREADABLE, Record, Table, Unusable, first_lines, until_damage

_NOT_RECORDS = ("//", "#", "```")
# An array under one of these keys is simply the list. Any other key, such as "train", says something.
_PLAIN_KEY = re.compile(
    r"data|items|results|records|rows|hits|list|urls|images|photos|products", re.IGNORECASE
)

starts_like_json = re.compile(
    r"""(?:\s|//.*+|```.*+)*+(?:\{\s*+(?:["}]|//|\Z)|\[\s*+(?:["{\[\]]|null|//|\Z)|\[\d+\s*,)"""
).match


def read_json(source: Source, start: str, name: str) -> Table:
    """`start` is the beginning of the text."""
    if _has_record_lines(source, start, name):
        return Table("jsonl", [], lambda: _line_records(source))
    if manifest := read_manifest(source, start):
        return manifest
    place = _find_records(source)
    return Table("json", [], lambda: enumerate(place.records(source), 1))


def is_cut_record(last_line: str) -> bool:
    """`last_line` is what follows the last line end of a JSON Lines file."""
    return bool(text := _record_text(last_line)) and UNREADABLE in _parse_line(text)


def _has_record_lines(source: Source, start: str, name: str) -> bool:
    """A lone line is a document, which may be far longer than a line may be."""
    named = bool(re.search(r"\.(?:jsonl|ndjson)(?:\.gz)?$", name, re.IGNORECASE))
    if not named and "\n" not in start.strip():
        return False
    lines = [text for line in first_lines(source.lines(), 20) if (text := _record_text(line))]
    whole = [UNREADABLE not in _parse_line(line) for line in lines]
    if not lines or (len(lines) == 1 and not named):
        return False
    # One damaged line at the top must not hide the format.
    opens_document = lines[0].startswith("[") or lines[0].endswith(("[", "{", ","))
    return whole[0] or (not opens_document and sum(whole) >= len(lines) / 2)


def _record_text(line: str) -> str:
    text = trim(line)
    return "" if text.startswith(_NOT_RECORDS) else text


def _line_records(source: Source) -> Iterator[Record]:
    for number, line in enumerate(source.lines(), 1):
        if text := _record_text(line):
            yield number, _parse_line(text)


def _parse_line(text: str) -> dict[str, Any]:
    try:
        return _as_record(decoder.decode(text.removesuffix(",")))
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        reason = error.msg.lower() if isinstance(error, json.JSONDecodeError) else "a number is too long"
        return {UNREADABLE: Unusable(text).because(f"the line is not valid JSON: {reason}")}


def _as_record(value: object) -> dict[str, Any]:
    if isinstance(value, dict):
        value.pop(UNREADABLE, None)
        return value
    if isinstance(value, list):
        return {str(number): inner for number, inner in enumerate(value, 1)}
    return {"url": value}


class _InArrays(NamedTuple):
    """The records are the elements of the array at `keys`, and of any other array of the same kind."""

    keys: Keys
    field: Path
    evidence: Evidence

    def records(self, source: Source) -> Iterator[dict[str, Any]]:
        wanted, group = False, ""
        for keys, index, value in walk(source.text()):
            if index == 0:
                wanted = keys == self.keys or self._is_alike(keys, value)
                group = ".".join(key for key in keys if not _PLAIN_KEY.fullmatch(key))
            if wanted and index is not None:
                record = _as_record(value)
                if group:
                    record.setdefault("group", group)
                yield record

    def _is_alike(self, keys: Keys, first: object) -> bool:
        name = read_name(".".join(keys))
        found = [value for value, _ in take(_as_record(first), self.field)]
        if not found or name.other or name.rank < 0:
            return False
        column = Column(".".join(self.field))
        for value in found:
            if isinstance(value, str):
                column.add(value)
        # Records that share a field are of one kind even when the first has no image; bare values are not.
        if not column.urls:
            return isinstance(first, dict)
        return column.evidence >= min(self.evidence, Evidence.POSSIBLE) or self.evidence <= Evidence.LIKELY


class _InObject(NamedTuple):
    """The records are the members of the object at `keys`, as in {"id-1": {...}, "id-2": {...}}."""

    keys: Keys

    def records(self, source: Source) -> Iterator[dict[str, Any]]:
        for keys, index, value in walk(source.text(), whole_from=len(self.keys) + 1):
            if keys[:-1] == self.keys and index is None:
                yield {"key": keys[-1]} | ({"url": value} if isinstance(value, list) else _as_record(value))


class _AtTop(NamedTuple):
    """Each top-level value is a record."""

    def records(self, source: Source) -> Iterator[dict[str, Any]]:
        for _, _, value in walk(source.text(), whole_from=0):
            yield from map(_as_record, value if isinstance(value, list) else [value])


def _find_records(source: Source) -> _InArrays | _InObject | _AtTop:
    """Look through the document until it is plain where the image URLs are."""
    in_arrays: dict[tuple[Keys, Path], Column] = {}
    outside: dict[Keys, str] = {}
    first_array: Keys | None = None
    found = 0
    for keys, index, value in until_damage(walk(source.text())):
        if index is None:
            if isinstance(value, str) and urls_in(value):
                outside[keys] = value
                found += 1
        elif index < SURVEY_RECORDS:
            if first_array is None and isinstance(value, dict) and not read_name(".".join(keys)).other:
                first_array = keys
            for field, leaf in leaves(_as_record(value)):
                if isinstance(leaf, str) and urls_in(leaf):
                    name = ".".join((*keys[-1:], *field))
                    in_arrays.setdefault((keys, field), Column(name)).add(leaf)
                    found += not read_name(name).other
        elif not keys:
            break
        if found >= SURVEY_RECORDS:
            break

    places: list[tuple[Column, _InArrays | _InObject | _AtTop]] = [
        (column, _InArrays(keys, field, column.evidence)) for (keys, field), column in in_arrays.items()
    ]
    places += _places_outside_arrays(outside)
    # A data set's licenses and home page are not its list, even if it has no other URLs.
    places = [(column, place) for column, place in places if not _is_about_the_list(column, place)]
    if not places:
        return _AtTop() if first_array is None else _InArrays(first_array, (), Evidence.NO_URLS)
    return max(places, key=lambda place: _promise(place[0]))[1]


def _is_about_the_list(column: Column, place: _InArrays | _InObject | _AtTop) -> bool:
    if isinstance(place, _AtTop):
        return column.evidence < Evidence.POSSIBLE and "." in column.name
    return column.evidence == Evidence.OTHER_THINGS and "licen" in ".".join(place.keys).lower()


def _places_outside_arrays(urls: dict[Keys, str]) -> Iterator[tuple[Column, _InObject | _AtTop]]:
    """Keys that differ while those before and after them stay the same are the ids of records."""
    alike: dict[tuple[Keys, Keys], list[str]] = defaultdict(list)
    for keys, url in urls.items():
        yield _column_of(keys, [url]), _AtTop()
        for depth, key in enumerate(keys):
            if not read_name(key).heads_urls or re.search(r"\d", key):
                alike[keys[:depth], keys[depth + 1 :]].append(url)
    for (before, after), members in alike.items():
        if len(members) > 1:
            yield _column_of(before + after, members), _InObject(before)


def _column_of(keys: Keys, urls: list[str]) -> Column:
    column = Column(".".join(keys))
    for url in urls:
        column.add(url)
    return column


def _promise(column: Column) -> tuple[bool, bool, Evidence, int, int]:
    evidence = column.evidence
    return (
        evidence > Evidence.OTHER_THINGS,
        column.urls > 1,
        evidence,
        min(column.preference[0], 0),
        column.urls,
    )
