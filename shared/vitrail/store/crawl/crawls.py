"""Crawls, their counts and their lists."""

from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

from vitrail.errors import NotFoundError
from vitrail.store.db import locks, rates
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import jobs

Counts = Counter[str]
"""Changes to a crawl's counts, by outcome."""

_SELECT = f"""
    SELECT crawls.*, collections.name AS collection, loading_until IS NOT NULL AS loading,
        {rates.per_second("crawls.created_at")} AS rate,
        ARRAY(SELECT to_jsonb(lists) FROM lists WHERE crawl_id = crawls.id ORDER BY id LIMIT 10) AS lists,
        syncs.state AS sync_state, syncs.error AS sync_error, question, to_remove, removed, kept
    FROM crawls JOIN collections ON collections.id = collection_id LEFT JOIN syncs ON crawl_id = crawls.id"""


class NewCrawl(NamedTuple):
    collection: str
    name: str
    pages: bool = False
    refresh: bool = False
    sample: int | None = None
    sync: bool = False
    confirm_removal: bool = False
    max_removal: int | None = None
    rekey: bool = False
    keep_images: int | None = None


class CrawlRow(NamedTuple):
    id: int
    collection_id: int
    collection: str
    name: str
    state: str
    pages: bool
    refresh: bool
    rekey: bool
    keep_images: int | None
    sample: int | None
    sync: bool
    confirm_removal: bool
    sync_state: str | None
    sync_error: str | None
    question: str | None
    to_remove: int | None
    removed: int | None
    kept: int | None
    replaced_by: int | None
    loading: bool
    list_error: str | None
    last_position: int
    unusable: int
    total: int
    indexed: int
    failed: int
    skipped: int
    pending: int
    rate: float
    lists: list[dict[str, Any]]
    created_at: datetime
    finished_at: datetime | None


class ListRow(NamedTuple):
    """A file that a crawl's rows came from."""

    name: str
    format: str
    url_column: str | None
    id_column: str | None
    columns: list[str]
    candidates: list[str]
    encoding: str | None
    by_hand: bool
    arrow_schema: bytes | None
    usable_rows: int | None = None
    """Set once it has been read to its end."""


def create(cursor: Cursor, crawl: NewCrawl, loading_seconds: float) -> int:
    cursor.execute(
        """WITH collection AS (
               INSERT INTO collections (name) VALUES (%(collection)s)
               ON CONFLICT (name) DO UPDATE SET created_at = collections.created_at RETURNING id)
           INSERT INTO crawls
               (collection_id, name, pages, refresh, sample, sync, confirm_removal, rekey, keep_images,
                loading_until)
           SELECT id, %(name)s, %(pages)s, %(refresh)s, %(sample)s, %(sync)s, %(confirm_removal)s, %(rekey)s,
               %(keep_images)s, now() + %(seconds)s * interval '1 second'
           FROM collection RETURNING id""",
        {**crawl._asdict(), "seconds": loading_seconds},
    )
    crawl_id = int(cursor.fetchall()[0].id)
    if crawl.sync:
        cursor.execute(
            "INSERT INTO syncs (crawl_id, max_removal) VALUES (%s, %s)", [crawl_id, crawl.max_removal]
        )
    return crawl_id


def get(cursor: Cursor, crawl_id: int) -> CrawlRow:
    cursor.execute(f"{_SELECT} WHERE crawls.id = %s", [crawl_id])
    if crawl := cursor.row(CrawlRow):
        return crawl
    raise NotFoundError("unknown_crawl", f"There is no crawl {crawl_id}.")


def lock(cursor: Cursor, crawl_id: int) -> None:
    """Keep others from adding to the crawl or storing its results, until the transaction ends."""
    locks.hold_crawls(cursor, [crawl_id])


def newest(cursor: Cursor, collection: str | None, before: int | None, limit: int) -> list[CrawlRow]:
    cursor.execute(
        f"""{_SELECT}
            WHERE (%(collection)s IS NULL OR collections.name = %(collection)s)
                AND (%(before)s IS NULL OR crawls.id < %(before)s)
            ORDER BY crawls.id DESC LIMIT %(limit)s""",
        {"collection": collection, "before": before, "limit": limit},
    )
    return cursor.rows(CrawlRow)


def add_list(cursor: Cursor, crawl_id: int, summary: ListRow) -> int:
    cursor.execute(
        """INSERT INTO lists (crawl_id, name, format, url_column, id_column,
               columns, candidates, encoding, by_hand, arrow_schema)
           VALUES (%(crawl)s, %(name)s, %(format)s, %(url_column)s, %(id_column)s,
               %(columns)s, %(candidates)s, %(encoding)s, %(by_hand)s, %(arrow_schema)s)
           RETURNING id""",
        {**summary._asdict(), "crawl": crawl_id},
    )
    return int(cursor.fetchall()[0].id)


def end_list(cursor: Cursor, list_id: int, usable_rows: int) -> None:
    cursor.execute("UPDATE lists SET usable_rows = %s WHERE id = %s", [usable_rows, list_id])


def all_lists(cursor: Cursor, crawl_id: int) -> list[ListRow]:
    cursor.execute("SELECT * FROM lists WHERE crawl_id = %s ORDER BY id", [crawl_id])
    return cursor.rows(ListRow)


def keep_loading(cursor: Cursor, crawl_id: int, seconds: float) -> None:
    cursor.execute(
        """UPDATE crawls SET loading_until = statement_timestamp() + %s * interval '1 second'
           WHERE id = %s AND loading_until IS NOT NULL""",
        [seconds, crawl_id],
    )


def stop_loading(cursor: Cursor, crawl_id: int, list_error: str | None = None) -> None:
    """Mark the list as ended. A list that was cut short is incomplete, so its sync is turned off."""
    cursor.execute(
        """UPDATE crawls SET loading_until = NULL, list_error = %(error)s, sync = sync AND %(error)s IS NULL
           WHERE id = %(crawl)s AND loading_until IS NOT NULL""",
        {"crawl": crawl_id, "error": list_error},
    )
    finish_if_complete(cursor, crawl_id)


def stalled_loading(cursor: Cursor) -> list[int]:
    cursor.execute("SELECT id FROM crawls WHERE state IN ('running', 'paused') AND loading_until < now()")
    return [crawl_id for (crawl_id,) in cursor]


def recount(cursor: Cursor, crawl_id: int, counts: Counts, *, new_rows: int = 0, fetched: int = 0) -> None:
    """Change the counts, and finish the crawl if nothing is left. A replaced crawl keeps its last counts."""
    total = counts["pending"] + counts["indexed"] + counts["failed"] + counts["skipped"]
    cursor.execute(
        f"""UPDATE crawls
            SET total = total + %s, indexed = indexed + %s, failed = failed + %s, skipped = skipped + %s,
                unusable = unusable + %s, last_position = last_position + %s,
                {rates.ADD_TO_RECENT}
            WHERE id = %s AND replaced_by IS NULL RETURNING pending""",
        [
            *(total, counts["indexed"], counts["failed"], counts["skipped"], counts["unusable"]),
            *(new_rows, fetched, crawl_id),
        ],
    )
    if cursor.fetchone() == (0,):
        finish_if_complete(cursor, crawl_id)


def set_state(cursor: Cursor, crawl_id: int, state: str) -> None:
    cursor.execute("UPDATE crawls SET state = %s, finished_at = NULL WHERE id = %s", [state, crawl_id])


def cancel(cursor: Cursor, crawl_id: int) -> None:
    """Count all that is pending as skipped. The rows stay as they are, so that a huge crawl stops at once."""
    cursor.execute(
        """UPDATE crawls
           SET state = 'cancelled', skipped = skipped + pending, loading_until = NULL, finished_at = now()
           WHERE id = %s AND state IN ('running', 'paused')""",
        [crawl_id],
    )


def delete(cursor: Cursor, crawl_id: int) -> None:
    lock(cursor, crawl_id)
    cursor.execute("DELETE FROM crawls WHERE id = %s", [crawl_id])


def pending_urls(cursor: Cursor) -> int:
    cursor.execute("SELECT pending FROM crawls WHERE state = 'running'")
    return sum(pending for (pending,) in cursor)


def finish_if_complete(cursor: Cursor, crawl_id: int) -> None:
    """A sync with nothing left to fetch is handed to a background job, which finishes it."""
    cursor.execute(
        """SELECT collection_id, crawls.state, syncs.state IN ('fetching', 'removing') AS syncing
           FROM crawls LEFT JOIN syncs ON crawl_id = id
           WHERE id = %s AND crawls.state IN ('running', 'paused')
               AND pending = 0 AND loading_until IS NULL""",
        [crawl_id],
    )
    for collection_id, state, syncing in cursor.fetchall():
        if not syncing:
            cursor.execute("UPDATE crawls SET state = 'done', finished_at = now() WHERE id = %s", [crawl_id])
        elif state == "running":
            jobs.ensure(cursor, jobs.NewJob(jobs.Kind.SYNC, crawl_id, "comparing", collection_id))
