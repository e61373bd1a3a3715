"""A sync is a crawl that, once finished, takes the place of its collection's earlier crawls."""

from vitrail.store.crawl import crawls
from vitrail.store.db import locks
from vitrail.store.db.database import Cursor


def unlisted(cursor: Cursor, crawl_id: int, collection_id: int) -> tuple[int, int]:
    """Count the collection's indexed URLs that the sync no longer lists, and all of them."""
    cursor.execute(
        """SELECT count(*) FILTER (WHERE NOT listed) AS gone, count(*) FILTER (WHERE held) AS held
           FROM (
               SELECT bool_or(crawl_id = %(crawl)s) AS listed, bool_or(crawl_id < %(crawl)s) AS held
               FROM list_rows
               WHERE crawl_id = ANY(ARRAY(
                       SELECT id FROM crawls WHERE collection_id = %(collection)s AND id <= %(crawl)s))
                   AND (crawl_id = %(crawl)s OR image_id IS NOT NULL)
               GROUP BY url_digest
           ) urls""",
        {"crawl": crawl_id, "collection": collection_id},
    )
    [(gone, held)] = cursor.fetchall()
    return gone, held


def try_lock(session: Cursor) -> bool:
    """Take the lock for completing syncs, unless another connection has it."""
    return locks.try_for_session(session, locks.Lock.SYNC)


def ready(cursor: Cursor) -> list[int]:
    """Syncs with nothing left to fetch."""
    cursor.execute(
        """SELECT id FROM crawls
           WHERE state = 'running' AND sync AND removed IS NULL AND pending = 0 AND loading_until IS NULL
           ORDER BY id"""
    )
    return [crawl_id for (crawl_id,) in cursor]


def to_replace(cursor: Cursor, crawl_id: int, collection_id: int) -> list[int]:
    cursor.execute(
        """SELECT id FROM crawls
           WHERE collection_id = %s AND id < %s AND (
               replaced_by IS NULL OR EXISTS (SELECT FROM list_rows WHERE crawl_id = id))
           ORDER BY id""",
        [collection_id, crawl_id],
    )
    return [earlier for (earlier,) in cursor]


def mark_replaced(cursor: Cursor, earlier: int, crawl_id: int) -> None:
    cursor.execute("UPDATE crawls SET replaced_by = %s WHERE id = %s", [crawl_id, earlier])


def finish(cursor: Cursor, crawl_id: int, removed: int) -> None:
    cursor.execute("UPDATE crawls SET removed = %s WHERE id = %s", [removed, crawl_id])
    crawls.recount(cursor, crawl_id, crawls.Counts())
