"""Comparing a sync's rows with those of earlier crawls, and removing the earlier ones."""

from collections.abc import Sequence
from typing import NamedTuple

from vitrail.store.catalog import removal
from vitrail.store.crawl.syncs import Earlier, SyncRow
from vitrail.store.db import locks
from vitrail.store.db.database import Cursor

_NO_IMAGE = "outcome IN ('failed', 'skipped', 'unusable') AND image_id IS NULL"
_SAME_ITEM = "left(item, 200) = left(r.item, 200) AND item = r.item"
_HOLDS_ITEM = f"{_SAME_ITEM} AND image_id IS NOT NULL"

# Each earlier row, with `listed` if the sync names its URL, and `kept` if its image must stay because the
# sync has none to put in its place. Thousands of rows may share a URL, so only the first looks it up.
_COMPARED = f"""
    SELECT *, new_image IS NOT NULL AS listed,
        image_id IS NOT NULL AND coalesce(new_image = 0 OR item_waits OR new_image IS NULL AND (
            url = ANY(%(unread_files)s::text[]) OR url ^@ ANY(%(unread_folders)s::text[])), false) AS kept
    FROM (SELECT *, max(looked_up) OVER (PARTITION BY url_digest) AS new_image FROM (
        SELECT r.*,
            CASE WHEN row_number() OVER (PARTITION BY url_digest) = 1 THEN (
                SELECT CASE WHEN %(fetched)s THEN coalesce(image_id, 0) ELSE 1 END FROM list_rows
                WHERE url_digest = r.url_digest AND crawl_id + 0 = %(sync)s LIMIT 1
            ) END AS looked_up,
            r.item IS NOT NULL AND EXISTS (
                SELECT FROM list_rows
                WHERE crawl_id = %(sync)s AND {_SAME_ITEM} AND {_NO_IMAGE}
                    AND (%(fetched)s OR outcome = 'unusable') OFFSET 0
            ) AND NOT EXISTS (
                SELECT FROM list_rows
                WHERE {_HOLDS_ITEM} AND image_id + 0 = r.image_id AND crawl_id + 0 = %(sync)s OFFSET 0
            ) AS item_waits
        FROM unnest(%(crawls)s::int[], %(ends)s::bigint[]) earlier (id, last), LATERAL (
            SELECT crawl_id, position, list_id, url_digest, image_id, outcome, item,
                CASE WHEN list_id IS NULL THEN url END AS url
            FROM list_rows WHERE crawl_id = earlier.id AND position > %(after)s AND position <= last OFFSET 0
        ) r
    ) looked) compared"""


class Comparison(NamedTuple):
    """Counts of distinct URLs. A live one has an image or is waiting to be fetched."""

    held: int
    gone: int
    live_held: int
    live_gone: int
    by_hand: int
    """Of the live ones that go, those that no list put there."""
    without_item: int
    """Of the live ones that go, those that belong to no item."""
    kept: int
    gone_lists: list[int]
    """The lists that the live ones that go came from."""


class Failures(NamedTuple):
    """Listed rows that have no image and are new to the collection, both by URL and by item."""

    rows: int
    without_item: int
    damaged: int
    """JSON records that could not be parsed, and so may name any URL."""


def compare(cursor: Cursor, sync: SyncRow, earlier: Sequence[Earlier], *, fetched: bool) -> Comparison:
    """What the sync would remove. Until it is `fetched`, every new URL is taken to give an image."""
    cursor.execute(
        f"""SELECT count(*) AS held, count(*) FILTER (WHERE gone) AS gone,
                count(*) FILTER (WHERE live) AS live_held, count(*) FILTER (WHERE live AND gone) AS live_gone,
                count(*) FILTER (WHERE live AND gone AND by_hand) AS by_hand,
                count(*) FILTER (WHERE live AND gone AND without_item) AS without_item,
                count(*) FILTER (WHERE kept) AS kept,
                coalesce(array_agg(DISTINCT list_id) FILTER (WHERE live AND gone AND list_id > 0), '{{}}')
                    AS gone_lists
            FROM (
                SELECT NOT bool_or(listed OR kept) AS gone, bool_or(kept) AS kept, max(list_id) AS list_id,
                    bool_and(item IS NULL) AS without_item,
                    bool_or(image_id IS NOT NULL OR outcome = 'pending' AND crawl_id NOT IN (
                        SELECT id FROM crawls WHERE id = ANY(%(crawls)s) AND state = 'cancelled')) AS live,
                    bool_or(crawl_id NOT IN (SELECT id FROM crawls WHERE id = ANY(%(crawls)s) AND sync) AND
                        CASE WHEN list_id IS NULL THEN NOT url ^@ ANY(%(folders)s::text[])
                        ELSE list_id IN (SELECT id FROM lists WHERE crawl_id = ANY(%(crawls)s) AND by_hand)
                    END) AS by_hand
                FROM ({_COMPARED}) earlier_rows WHERE url_digest IS NOT NULL GROUP BY url_digest
            ) urls""",
        _values(sync, earlier, fetched=fetched),
    )
    return cursor.rows(Comparison)[0]


def new_failures(cursor: Cursor, sync: SyncRow, earlier: Sequence[Earlier]) -> Failures:
    """A failure is not new if an earlier list had it too. A sync that was not carried out does not count."""
    cursor.execute(
        f"""SELECT count(*) AS rows, count(*) FILTER (WHERE without_item) AS without_item,
                count(*) FILTER (WHERE without_item AND is_json) AS damaged
            FROM (
                SELECT bool_or(crawl_id = %(sync)s AND item IS NULL) AS without_item,
                    bool_or(url ^@ '{{') AS is_json,
                    generate_series(1, sum(CASE crawl_id WHEN %(sync)s THEN 1 ELSE -1 END))
                FROM list_rows r
                WHERE {_NO_IMAGE} AND NOT repeat AND list_id IS NOT NULL
                    AND crawl_id = ANY(%(sync)s || ARRAY(
                        SELECT unnest(%(crawls)s::int[])
                        EXCEPT SELECT crawl_id FROM syncs WHERE removed IS NULL))
                    AND (crawl_id <> %(sync)s OR item IS NULL OR NOT EXISTS (
                        SELECT FROM list_rows
                        WHERE {_HOLDS_ITEM} AND crawl_id + 0 = ANY(%(crawls)s) OFFSET 0))
                GROUP BY coalesce(url_digest::text, url)
            ) failures""",
        _values(sync, earlier),
    )
    return cursor.rows(Failures)[0]


def has_imageless_source(cursor: Cursor, crawl_id: int) -> bool:
    """Whether one of the crawl's lists, or its files taken together, gave no image at all."""
    cursor.execute(
        """SELECT bool_and(any_image) FROM (
               SELECT bool_or(image_id IS NOT NULL) AS any_image FROM list_rows
               WHERE crawl_id = %s GROUP BY list_id) sources""",
        [crawl_id],
    )
    return not cursor.fetchall()[0][0]


def missing_lists(cursor: Cursor, crawl_id: int, gone_lists: Sequence[int]) -> list[str]:
    """The names of lists that came along with the sync's lists before, and now have not."""
    cursor.execute(
        """WITH given AS (SELECT name FROM lists WHERE crawl_id = %(sync)s)
           SELECT DISTINCT name FROM lists
           WHERE id = ANY(%(gone)s::bigint[]) AND name NOT IN (TABLE given) AND crawl_id IN (
               SELECT crawl_id FROM lists
               WHERE crawl_id IN (SELECT crawl_id FROM lists WHERE id = ANY(%(gone)s::bigint[]))
               GROUP BY 1 HAVING bool_or(name IN (TABLE given)) AND count(*) > (SELECT count(*) FROM given))
           ORDER BY 1""",
        {"sync": crawl_id, "gone": list(gone_lists)},
    )
    return [name for (name,) in cursor]


def lock(cursor: Cursor, sync: SyncRow, earlier: Earlier) -> None:
    """Keep both crawls as they are, so that `remove` may follow."""
    locks.hold(cursor, locks.Lock.CATALOG)
    locks.hold_crawls(cursor, [sync.crawl_id, earlier.crawl_id])


def remove(cursor: Cursor, sync: SyncRow, earlier: Earlier, after: int) -> int:
    """Delete the rows past `after` that are not kept, and count the URLs that left the collection."""
    cursor.execute(
        f"SELECT crawl_id, position, url_digest, listed FROM ({_COMPARED}) earlier_rows WHERE NOT kept",
        _values(sync, [earlier], after=after),
    )
    if not (rows := cursor.fetchall()):
        return 0
    removal.delete_rows(cursor, [(row.crawl_id, row.position) for row in rows])
    cursor.execute(
        """SELECT count(*) FROM unnest(%s::uuid[]) digest WHERE NOT EXISTS (
               SELECT FROM list_rows WHERE url_digest = digest
                   AND collection_id + 0 = (SELECT collection_id FROM crawls WHERE id = %s) OFFSET 0)""",
        [list({row.url_digest for row in rows if row.url_digest and not row.listed}), sync.crawl_id],
    )
    return int(cursor.fetchall()[0][0])


def _values(
    sync: SyncRow, earlier: Sequence[Earlier], *, fetched: bool = True, after: int = 0
) -> dict[str, object]:
    return {
        "sync": sync.crawl_id,
        "crawls": [crawl.crawl_id for crawl in earlier],
        "ends": [crawl.end for crawl in earlier],
        "after": after,
        "fetched": fetched,
        "folders": sync.folders,
        "unread_files": [label for label in sync.unread if not label.endswith("/")],
        "unread_folders": [label for label in sync.unread if label.endswith("/")],
    }
