"""Choose the column that holds the image URLs, by what is in it and by its name."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from vitrail.errors import InputError
from vitrail.lists import cells
from vitrail.lists.names import comparable, read_name
from vitrail.lists.rows import AmbiguousColumnError
from vitrail.lists.source import MAX_COLUMNS
from vitrail.lists.table import UNREADABLE, Record, Table, until_damage
from vitrail.tables import MAX_NESTING, storable_text

Path = tuple[str, ...]
"""The keys that lead to a value in a nested record. Arrays on the way do not count."""

SURVEY_RECORDS = 1_000
LONG_SURVEY_RECORDS = 50_000

_MOST_PIECES = 4

_XML_PREFIX = re.compile(r"(?<![^.])\w+:")


class Evidence(IntEnum):
    """How sure it is that a column's URLs are images."""

    NO_URLS = 0
    STRAY = 1
    OTHER_THINGS = 2
    UNKNOWN = 3
    POSSIBLE = 4
    LIKELY = 5
    CLEAR = 6


@dataclass
class Column:
    """Counts of the cells that were seen in one column."""

    name: str
    filled: int = 0
    urls: int = 0
    images: int = 0
    hints: int = 0
    others: int = 0
    distinct: set[str] = field(default_factory=set)

    def add(self, cell: str) -> None:
        if not (urls := cells.urls_in(cell)):
            self.filled += not cells.is_placeholder(cells.trim(cell))
            return
        url = urls[0][:2000]
        self.filled += 1
        self.urls += 1
        if cells.has_image_suffix(url):
            self.images += 1
        elif cells.has_other_suffix(url):
            self.others += 1
        elif cells.hints_at_image(url):
            self.hints += 1
        if len(self.distinct) < 2:
            self.distinct.add(url)

    @property
    def evidence(self) -> Evidence:
        name = read_name(self.name)
        named = name.image_words > 0 and not name.other
        most = self.urls / 2
        if not self.urls:
            return Evidence.NO_URLS
        if self.urls < self.filled / 2 and not named:
            return Evidence.STRAY
        if name.other or (self.urls > 2 and len(self.distinct) == 1):
            return Evidence.POSSIBLE if self.images >= most else Evidence.OTHER_THINGS
        if self.others > most:
            return Evidence.OTHER_THINGS
        hinted = self.images + self.hints >= most
        if self.images >= most or (named and hinted):
            return Evidence.CLEAR
        if named:
            return Evidence.LIKELY
        return Evidence.POSSIBLE if hinted or self.images else Evidence.UNKNOWN

    @property
    def preference(self) -> tuple[int, bool, int, bool]:
        """Decides between columns with the same evidence."""
        name, spelled = read_name(self.name), _without_prefixes(self.name)
        # In a shop's feed, `image_link` is the main image whatever others there are.
        return name.rank, spelled == "imagelink", name.image_words, spelled == "url"

    @property
    def awaits_images(self) -> bool:
        """Nothing is in it so far, but its name promises pictures."""
        name = read_name(self.name)
        return not self.filled and name.image_words > 0 and not name.other and name.rank >= 0


class Survey:
    """What the first records of a table hold."""

    def __init__(
        self, names: Iterable[str], records: Iterable[Record], image_fields: Sequence[Path] = ()
    ) -> None:
        self.columns: dict[Path, Column] = {(name,): Column(storable_text(name)) for name in names}
        self.records = 0
        self._image_fields = image_fields
        rest = until_damage(records)
        for _, values in rest:
            self._add(values)
            if self.records % SURVEY_RECORDS == 0 and not self._worth_going_on():
                break
        if image_fields and not self._declared():
            self._look_further(rest)

    @classmethod
    def of(cls, table: Table) -> "Survey":
        return cls(table.columns, table.records(), table.image_fields)

    @property
    def evidence(self) -> Evidence:
        return max((column.evidence for column in self.columns.values()), default=Evidence.NO_URLS)

    @property
    def names(self) -> list[str]:
        """The top-level columns, and the nested ones that hold URLs."""
        return [column.name for path, column in self.columns.items() if len(path) == 1 or column.urls]

    def url_columns(self) -> list[Path]:
        return [path for path, column in self.columns.items() if column.evidence > Evidence.STRAY]

    def best(self) -> Path:
        """The likeliest column of image URLs."""
        if declared := self._declared():
            return declared
        columns, evidence = self.columns, self.evidence
        if evidence <= Evidence.UNKNOWN:
            # Rows reported as having no image are a better answer than a crawl of web pages.
            for path, column in columns.items():
                if column.awaits_images and read_name(column.name).link:
                    return path
        if evidence > Evidence.NO_URLS:
            peers = [path for path in columns if columns[path].evidence == evidence]
            fullest = max(columns[path].urls for path in peers)
            peers = [path for path in peers if columns[path].urls >= fullest / 5]
        else:
            peers = [path for path in columns if read_name(columns[path].name).heads_urls]
        if not peers:
            raise InputError("no_urls", f"no column holds http(s) URLs; {self._listing()}")
        top = max(columns[path].preference for path in peers)
        peers = [path for path in peers if columns[path].preference == top]
        if len(peers) > 1 and evidence > Evidence.NO_URLS:
            raise AmbiguousColumnError([columns[path].name for path in peers])
        return peers[0]

    def find(self, name: str) -> Path:
        """The column that the user means by `name`."""
        if path := self._lookup(name):
            return path
        raise InputError("unknown_column", f'there is no column "{storable_text(name)}"; {self._listing()}')

    def find_several(self, names: str) -> list[Path]:
        if path := self._lookup(names, loosely=False):
            return [path]
        paths, pieces = [], names.split(",")
        while pieces:  # A name may hold a comma itself, so the longest run of pieces that is a name counts.
            runs = range(min(len(pieces), _MOST_PIECES), 1, -1)
            length = next((run for run in runs if self._lookup(",".join(pieces[:run]), loosely=False)), 1)
            paths.append(self.find(",".join(pieces[:length])))
            del pieces[:length]
        return list(dict.fromkeys(paths))

    def _lookup(self, name: str, *, loosely: bool = True) -> Path | None:
        spellings: list[Callable[[str], str]] = [str.strip, str.casefold, comparable, _without_prefixes]
        for spell in spellings if loosely else spellings[:2]:
            wanted = spell(name)
            for path, column in self.columns.items():
                if wanted and spell(column.name) == wanted:
                    return path
        return None

    def _declared(self) -> Path | None:
        return next((path for path in self._image_fields if self.columns.get(path, Column("")).filled), None)

    def _look_further(self, records: Iterable[Record]) -> None:
        """A sitemap's first image may follow any number of plain pages. Only records with news are added."""
        for _, values in records:
            has_image = any(found for path in self._image_fields for found, _ in take(values, path))
            if has_image or any((name,) not in self.columns for name in values):
                self._add(values)
                if self._declared():
                    return

    def _listing(self) -> str:
        names = self.names
        shown = ", ".join(f'"{name[:80]}"' for name in names[:60]) or "none"
        return f"the columns are {shown}" + (f" and {len(names) - 60:,} more" if len(names) > 60 else "")

    def _add(self, values: dict[str, Any]) -> None:
        self.records += 1
        if UNREADABLE in values:
            return
        for path, value in leaves(values):
            if path not in self.columns:
                if len(self.columns) >= MAX_COLUMNS:
                    continue
                self.columns[path] = Column(storable_text(".".join(path)))
            if isinstance(value, str):
                self.columns[path].add(value)
            elif isinstance(value, int | float):
                self.columns[path].filled += 1

    def _worth_going_on(self) -> bool:
        """Catalogs often open with thousands of objects that were never photographed."""
        evidence = self.evidence
        waiting = evidence <= Evidence.STRAY or any(column.awaits_images for column in self.columns.values())
        return waiting and evidence < Evidence.LIKELY and self.records < LONG_SURVEY_RECORDS


def _without_prefixes(name: str) -> str:
    """`g:image_link` is `image_link`."""
    return comparable(_XML_PREFIX.sub("", name.strip()))


def leaves(value: object, path: Path = (), depth: int = 0) -> Iterator[tuple[Path, object]]:
    """Every value in a nested record, the objects and arrays included, with its path."""
    if path:
        yield path, value
    if depth > MAX_NESTING:
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, (*path, key), depth + 1)
    elif isinstance(value, list):
        # The start of an array shows what it holds; an embedding would otherwise take most of the time.
        for inner in value[:20]:
            yield from leaves(inner, path, depth + 1)


def take(value: Any, path: Sequence[str]) -> Iterator[tuple[Any, Any]]:
    """Each value at `path`, with what remains around it. Of an array, only its own element remains."""
    if isinstance(value, list):
        for element in value:
            yield from take(element, path)
    elif not path:
        yield value, None
    elif isinstance(value, dict) and path[0] in value:
        for found, rest in take(value[path[0]], path[1:]):
            remains = dict(value)
            if rest:
                remains[path[0]] = rest
            else:
                del remains[path[0]]
            yield found, remains
