"""A sync is a crawl that, once fetched, takes the place of its collection's earlier crawls.

This is its state. Hold the crawl's lock to change it. `sync_rows` compares and removes the rows.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from vitrail.store.crawl import crawls
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import jobs

State = Literal["fetching", "needs_confirmation", "removing", "done", "declined", "cancelled", "failed"]


class SyncRow(NamedTuple):
    crawl_id: int
    state: State
    max_removal: int | None
    """How many URLs the crawl's `confirm_removal` covers, if not any number."""
    folders: list[str]
    """The labels of the folders that it read."""
    unread: list[str]
    """The labels of files and folders that are there but gave no image."""
    earlier_crawls: list[int] | None
    """The crawls that it replaces. They are fixed when the removal begins."""
    earlier_ends: list[int] | None
    """The last position of each, at that moment. Rows that came later were not counted, so they stay."""
    held: int
    """The collection's size at that moment."""
    confirmed: int | None
    """How many URLs a person has agreed to remove."""
    error: str | None
    """Why it has failed, while it has."""


class Earlier(NamedTuple):
    crawl_id: int
    end: int


def get(cursor: Cursor, crawl_id: int) -> SyncRow | None:
    cursor.execute("SELECT * FROM syncs WHERE crawl_id = %s", [crawl_id])
    return cursor.row(SyncRow)


def earlier_crawls(cursor: Cursor, sync: SyncRow) -> list[Earlier]:
    """A crawl that is still being given rows counts as a later addition, unless it is a sync itself."""
    if sync.earlier_crawls is not None:
        return list(map(Earlier, sync.earlier_crawls, sync.earlier_ends or ()))
    cursor.execute(
        """SELECT id AS crawl_id, last_position AS end FROM crawls
           WHERE collection_id = (SELECT collection_id FROM crawls WHERE id = %(sync)s) AND id < %(sync)s
               AND (sync OR loading_until IS NULL)
               AND (replaced_by IS NULL OR EXISTS (SELECT FROM list_rows WHERE crawl_id = id))
           ORDER BY id""",
        {"sync": sync.crawl_id},
    )
    return cursor.rows(Earlier)


def set_folders(cursor: Cursor, crawl_id: int, folders: Sequence[str], unread: Sequence[str]) -> None:
    _update(cursor, crawl_id, "folders = %s, unread = %s", list(folders), list(unread))


def ask(cursor: Cursor, crawl_id: int, question: str, to_remove: int) -> None:
    changes = "state = 'needs_confirmation', question = %s, to_remove = %s, confirmed = NULL"
    _update(cursor, crawl_id, changes, question, to_remove)
    crawls.finish_if_complete(cursor, crawl_id)


def confirm(cursor: Cursor, crawl_id: int) -> None:
    _update(cursor, crawl_id, "state = 'fetching', confirmed = to_remove")
    crawls.set_state(cursor, crawl_id, "running")
    crawls.finish_if_complete(cursor, crawl_id)


def decline(cursor: Cursor, crawl_id: int) -> None:
    _update(cursor, crawl_id, "state = 'declined'")


def begin_removal(cursor: Cursor, crawl_id: int, earlier: Sequence[Earlier], held: int, kept: int) -> None:
    changes = """state = 'removing', earlier_crawls = %s, earlier_ends = %s, held = %s, kept = %s,
                 removed = coalesce(removed, 0)"""
    ids, ends = [crawl.crawl_id for crawl in earlier], [crawl.end for crawl in earlier]
    _update(cursor, crawl_id, changes, ids, ends, held, kept)


def mark_replaced(cursor: Cursor, earlier: int, crawl_id: int) -> None:
    cursor.execute(
        "UPDATE crawls SET replaced_by = %s WHERE id = %s AND replaced_by IS NULL", [crawl_id, earlier]
    )


def count_removed(cursor: Cursor, crawl_id: int, urls: int) -> None:
    _update(cursor, crawl_id, "removed = removed + %s", urls)


def finish(cursor: Cursor, crawl_id: int) -> None:
    _update(cursor, crawl_id, "state = 'done', confirmed = NULL")
    crawls.finish_if_complete(cursor, crawl_id)


def fail(cursor: Cursor, crawl_id: int, error: str) -> None:
    _update(cursor, crawl_id, "state = 'failed', error = %s", error)
    crawls.finish_if_complete(cursor, crawl_id)


def reopen(cursor: Cursor, crawl_id: int) -> None:
    """URLs are being fetched again, so what was kept for want of them must be looked at again."""
    cursor.execute(
        """UPDATE syncs SET state = 'fetching', error = NULL
           WHERE crawl_id = %s AND state IN ('needs_confirmation', 'removing', 'done', 'failed')""",
        [crawl_id],
    )


def cancel(cursor: Cursor, crawl_id: int) -> None:
    """Remove nothing more. Does nothing to a crawl that is no sync, or whose sync has ended."""
    cursor.execute(
        """UPDATE syncs SET state = 'cancelled', error = NULL
           WHERE crawl_id = %s AND state IN ('fetching', 'needs_confirmation', 'removing', 'failed')""",
        [crawl_id],
    )
    jobs.delete(cursor, jobs.Kind.SYNC, crawl_id)


def _update(cursor: Cursor, crawl_id: int, changes: str, *values: object) -> None:
    cursor.execute(f"UPDATE syncs SET {changes} WHERE crawl_id = %s", [*values, crawl_id])
