"""A collection's own list rows, handed back with a verdict on each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from vitrail.context import Context
from vitrail.duplicates import outcomes
from vitrail.duplicates.models import RowsRequest
from vitrail.duplicates.outcomes import Outcome
from vitrail.store.catalog import collections
from vitrail.store.duplicates import groups as duplicate_groups
from vitrail.store.duplicates import rows as stored_rows
from vitrail.store.duplicates.groups import GroupMember, UrlRow
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.rows import ListColumns, ListedRow
from vitrail.tables import arrow_type

ADDED = {
    "outcome": "string",
    "group": "int64",
    "keep": "bool",
    "reason": "string",
    "line": "int64",
    "flags": "names",
}
"""Our columns, with their types in Parquet."""

_ROWS_AT_ONCE = 2000
_IMAGES_REMEMBERED = 10_000


class Header:
    """The user's columns keep their names and order. Ours follow, and give way where a name is taken."""

    def __init__(
        self, lists: Sequence[ListColumns], metadata_names: Sequence[str], added: Sequence[str]
    ) -> None:
        self._lists: dict[int | None, ListColumns] = {one.id: one for one in lists}
        self.columns = list(
            dict.fromkeys([*(name for one in lists for name in one.columns), *metadata_names])
        )
        self._own_url = self._free_name("url")
        self._ours = {name: self._free_name(name) for name in added}
        self.columns += self._ours.values()

    def add_url_column(self) -> None:
        self.columns.insert(0, self._own_url)

    def url_column(self, list_id: int | None) -> str | None:
        """None if the list's URLs come from no single, plain column."""
        source = self._lists.get(list_id)
        return source.url_column if source and source.url_column in source.columns else None

    def cells(self, row: ListedRow, verdict: dict[str, Any]) -> dict[str, Any]:
        source = self._lists.get(row.list_id)
        ours = {"line": row.line, "flags": row.flags, "list": source and source.name, **verdict}
        cells = row.metadata | {self.url_column(row.list_id) or self._own_url: row.url}
        cells |= {column: ours.get(name) for name, column in self._ours.items()}
        return {column: cells[column] for column in self.columns if column in cells}

    def arrow_types(self) -> dict[str, Any]:
        """Of our columns, and of those that every list with the column gives one type."""
        import pyarrow as pa

        declared: Counter[tuple[str, Any]] = Counter()
        for one in self._lists.values():
            if one.arrow_schema:
                schema = pa.ipc.read_schema(pa.py_buffer(one.arrow_schema))
                declared.update(zip(schema.names, schema.types, strict=True))
        lists_with = Counter(name for one in self._lists.values() for name in one.columns)
        types = {name: kind for (name, kind), count in declared.items() if count == lists_with[name]}
        for name in map(self.url_column, self._lists):
            if name in types and types[name].num_fields:  # A cell with several URLs has become several rows.
                types[name] = pa.string()
        return types | {column: arrow_type(ADDED.get(name, "string")) for name, column in self._ours.items()}

    def _free_name(self, name: str) -> str:
        taken = {column.strip().casefold() for column in self.columns}
        while name in taken:
            name = f"vitrail_{name}"
        return name


class _KeptUrls(NamedTuple):
    by_digest: dict[str | None, UrlRow]
    others_go: bool


class Rows:
    """It can be read more than once, each time in short transactions."""

    def __init__(self, context: Context, job: JobRow, request: RowsRequest) -> None:
        self._context, self._job, self._request = context, job, request
        self._kept_urls = lru_cache(_IMAGES_REMEMBERED)(self._read_kept_urls)
        with context.database.transaction() as cursor:
            self._crawl_ids = collections.crawl_ids(cursor, job.collection_id)
            lists, metadata_names = stored_rows.list_columns(cursor, job)
            added = [
                *ADDED,
                *["list"] * (len(lists) > 1),
                *["review"] * stored_rows.any_reviewed(cursor, job),
            ]
            self.header = Header(lists, metadata_names, [] if request.kept_only else added)
            if not all(map(self.header.url_column, stored_rows.lists_in_use(cursor, self._crawl_ids))):
                self.header.add_url_column()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in self._listed():
            outcome = self._outcome(row)
            if not (self._request.kept_only and outcome.keep is False):
                verdict = outcome._asdict()
                if row.member:
                    group = None if outcome.outcome == "unique" else row.member.best_id
                    verdict |= {"group": group, "review": row.member.review}
                yield self.header.cells(row, verdict)

    def _listed(self) -> Iterator[ListedRow]:
        for crawl_id in self._crawl_ids:
            position = 0
            while True:
                with self._context.database.transaction() as cursor:
                    page = stored_rows.page(cursor, self._job, (crawl_id, position), _ROWS_AT_ONCE)
                if not page:
                    break
                yield from page
                position = page[-1].position

    def _outcome(self, row: ListedRow) -> Outcome:
        """An unchecked row has no `keep`: nothing is known for it or against it."""
        if not row.member:
            fetched = row.outcome == "indexed"
            return (
                outcomes.CHANGED
                if fetched
                else Outcome("unchecked", None, row.message or "It was not fetched.")
            )
        outcome = outcomes.of_image(row.member, leaked=row.leaked, drop_variants=self._request.drop_variants)
        in_group = row.in_group
        if row.repeated and outcome.outcome in ("best", "variant"):
            kept = self._kept_urls(row.member)
            if not (first := kept.by_digest.get(row.url_digest)):
                return outcomes.SAME_FILE
            # Whoever deletes a local file by its second row would lose the file.
            if not first.is_local and (first.crawl_id, first.position) != (row.crawl_id, row.position):
                return outcomes.SAME_FILE
            in_group = in_group or kept.others_go or not first.is_local
        return Outcome("unique", True) if outcome.outcome == "best" and not in_group else outcome

    def _read_kept_urls(self, member: GroupMember) -> _KeptUrls:
        with self._context.database.transaction() as cursor:
            urls = duplicate_groups.urls(cursor, self._job, [member.image_id])
        kept = outcomes.kept_urls(member, urls)
        return _KeptUrls({row.url_digest: row for row in kept}, len(kept) < len(urls))
