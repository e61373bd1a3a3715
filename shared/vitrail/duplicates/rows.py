"""A collection's own list rows, handed back with a verdict on each."""

from collections.abc import Iterator, Sequence
from typing import Any

from vitrail.context import Context
from vitrail.duplicates.groups import finished_job
from vitrail.store.catalog import collections
from vitrail.store.duplicates import groups as duplicate_groups
from vitrail.store.duplicates.groups import JudgedRow, ListColumns
from vitrail.tables import csv_chunks

ADDED = ("outcome", "group", "keep", "reason", "line")

_ROWS_AT_ONCE = 2000


class Header:
    """The user's columns keep their names and order. Ours follow, and give way where a name is taken."""

    def __init__(self, lists: Sequence[ListColumns], metadata_names: Sequence[str]) -> None:
        self._lists: dict[int | None, ListColumns] = {one.id: one for one in lists}
        self.columns = list(
            dict.fromkeys([*(name for one in lists for name in one.columns), *metadata_names])
        )
        added = [*ADDED, "list"] if len(lists) > 1 else ADDED
        self._own_url = self._free_name("url")
        self._ours = {name: self._free_name(name) for name in added}
        self.columns += self._ours.values()

    def add_url_column(self) -> None:
        self.columns.insert(0, self._own_url)

    def url_column(self, list_id: int | None) -> str | None:
        """None if the list's URLs come from no single, plain column."""
        source = self._lists.get(list_id)
        return source.url_column if source and source.url_column in source.columns else None

    def cells(self, row: JudgedRow) -> dict[str, Any]:
        source = self._lists.get(row.list_id)
        ours = {"line": row.line, "list": source and source.name, **verdict(row)}
        theirs = row.metadata | {self.url_column(row.list_id) or self._own_url: row.url}
        return theirs | {column: ours.get(name) for name, column in self._ours.items()}

    def _free_name(self, name: str) -> str:
        taken = {column.strip().casefold() for column in self.columns}
        while name in taken:
            name = f"vitrail_{name}"
        return name


def rows_csv(context: Context, job_id: int) -> Iterator[bytes]:
    job = finished_job(context, job_id)
    with context.database.transaction() as cursor:
        crawl_ids = collections.crawl_ids(cursor, job.collection_id)
        header = Header(*duplicate_groups.list_columns(cursor, job))
        if not all(map(header.url_column, duplicate_groups.lists_in_use(cursor, crawl_ids))):
            header.add_url_column()

    def rows() -> Iterator[JudgedRow]:
        for crawl_id in crawl_ids:
            position = 0
            while True:
                with context.database.transaction() as cursor:
                    page = duplicate_groups.rows(cursor, job, (crawl_id, position), _ROWS_AT_ONCE)
                if not page:
                    break
                yield from page
                position = page[-1].position

    return csv_chunks(header.columns, map(header.cells, rows()))


def verdict(row: JudgedRow) -> dict[str, Any]:
    """An unchecked row has no `keep`: nothing is known for it or against it."""
    if row.outcome != "indexed":
        return {"outcome": "unchecked", "reason": row.message or "It was not fetched."}
    if row.best_id is None:
        return {"outcome": "unchecked", "reason": "The collections have changed since the job ran."}
    if row.leaked:
        return {"outcome": "leaked", "group": row.best_id, "keep": False}
    if not row.shared:
        return {"outcome": "unique", "keep": True}
    keep = row.leads and row.image_id == row.best_id
    return {"outcome": "best" if keep else "duplicate", "group": row.best_id, "keep": keep}
