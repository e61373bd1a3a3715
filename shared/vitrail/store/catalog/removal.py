"""Deleting list rows, and with them the images that nothing else holds."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vitrail.store.catalog import collections, images
from vitrail.store.crawl import crawls, files, queue
from vitrail.store.crawl.outcomes import OUTCOME
from vitrail.store.db import locks, reserve
from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans

RowKey = tuple[int, int]
"""A row's crawl and position."""


class Target(NamedTuple):
    """The rows that match every field given."""

    image_id: int | None = None
    url_digest: tuple[str, ...] | None = None
    """Any of these."""
    host: str | None = None
    item: str | None = None
    crawl_id: int | None = None
    collection_id: int | None = None

    @property
    def condition(self) -> str:
        given = (name for name, value in self._asdict().items() if value is not None)
        terms = [f"{name} {'IN' if name == 'url_digest' else '='} %({name})s" for name in given]
        if self.item is not None or self.host is not None:
            # Always true. It lets the planner use the three partial indexes that together cover all rows.
            item = "left(item, 200) = left(%(item)s, 200) AND item IS NOT NULL"
            held = "host = %(host)s" if self.item is None else item
            terms.append(
                f"""({held} AND image_id IS NOT NULL OR outcome IN ('failed', 'skipped', 'unusable')
                    OR crawl_id = ANY(ARRAY(
                        SELECT id FROM crawls WHERE pending > 0 OR state = 'cancelled')))"""
            )
        return " AND ".join(terms)


class Reach(NamedTuple):
    rows: int
    urls: int
    images: int
    kept_images: int
    collections: list[str]


class _DeletedRow(NamedTuple):
    crawl_id: int
    position: int
    collection_id: int
    url_digest: str
    image_id: int | None
    repeat: bool
    outcome: str


def reach(cursor: Cursor, target: Target) -> Reach:
    """What deleting the target would take, and how many of its images other rows would keep."""
    cursor.execute(
        f"""WITH chosen AS (
                SELECT url_digest, image_id AS id, collection_id FROM list_rows WHERE {target.condition}
            ),
            held AS (
                SELECT EXISTS (
                    SELECT FROM list_rows WHERE image_id = image.id AND ({target.condition}) IS NOT TRUE
                ) AS kept
                FROM (SELECT DISTINCT id FROM chosen WHERE id IS NOT NULL) image
            )
            SELECT (SELECT count(*) FROM chosen) AS rows,
                (SELECT count(DISTINCT url_digest) FROM chosen) AS urls,
                count(*) FILTER (WHERE NOT kept) AS images, count(*) FILTER (WHERE kept) AS kept_images,
                ARRAY(SELECT name FROM collections WHERE id IN (SELECT collection_id FROM chosen) ORDER BY 1)
            FROM held""",
        target._asdict(),
    )
    return Reach(*cursor.fetchall()[0])


def next_keys(cursor: Cursor, target: Target, after: RowKey, limit: int) -> list[RowKey]:
    cursor.execute(
        f"""SELECT crawl_id, position FROM list_rows
            WHERE {target.condition} AND (crawl_id, position) > %(after)s
            ORDER BY crawl_id, position LIMIT %(limit)s""",
        {**target._asdict(), "after": after, "limit": limit},
    )
    return [(crawl_id, position) for crawl_id, position in cursor]


def delete_rows(cursor: Cursor, keys: Sequence[RowKey]) -> None:
    reserve.use(cursor)
    force_index_scans(cursor)
    locks.hold(cursor, locks.Lock.CATALOG)
    locks.hold_crawls(cursor, (crawl_id for crawl_id, _ in keys))
    cursor.execute(
        f"""WITH deleted AS (
                DELETE FROM list_rows USING unnest(%s::int[], %s::bigint[]) chosen (crawl, place)
                WHERE (crawl_id, position) = (crawl, place) RETURNING list_rows.*)
            SELECT crawl_id, position, deleted.collection_id, url_digest, image_id, repeat,
                {OUTCOME} AS outcome
            FROM deleted JOIN crawls ON id = crawl_id""",
        as_arrays(keys),
    )
    deleted = cursor.rows(_DeletedRow)
    cursor.execute(
        """DELETE FROM urls WHERE digest = ANY(%s::uuid[])
               AND NOT EXISTS (
                   SELECT FROM list_rows WHERE url_digest = digest AND image_id + 0 IS NOT NULL)""",
        [[row.url_digest for row in deleted if row.image_id]],
    )
    images.drop_unheld(cursor, {row.image_id for row in deleted if row.image_id})
    collections.mark_changed(cursor, (row.collection_id for row in deleted if row.image_id))
    _uncount(cursor, [row for row in deleted if not row.repeat])


def _uncount(cursor: Cursor, counted: Sequence[_DeletedRow]) -> None:
    """Take deleted rows off their crawls' counts, unless a repeat of the URL is left to count instead."""
    if not counted:
        return
    cursor.execute(
        """UPDATE list_rows SET repeat = false
           FROM unnest(%s::int[], %s::uuid[]) gone (crawl, digest), LATERAL (
               SELECT position AS place FROM list_rows
               WHERE url_digest = digest AND crawl_id + 0 = crawl LIMIT 1
           ) heir
           WHERE (crawl_id, position) = (crawl, place) RETURNING crawl_id, url_digest, position""",
        as_arrays((row.crawl_id, row.url_digest) for row in counted),
    )
    heirs = {(crawl_id, digest): position for crawl_id, digest, position in cursor}
    locks.hold(cursor, locks.Lock.SCHEDULE)
    counts: dict[int, crawls.Counts] = defaultdict(crawls.Counts)
    unqueued = []
    for row in counted:
        if heir := heirs.get((row.crawl_id, row.url_digest)):
            if row.outcome == "pending":
                queue.move(cursor, row.crawl_id, row.position, heir)
        else:
            counts[row.crawl_id][row.outcome] -= 1
            if row.outcome == "pending":
                unqueued.append(row)
    queue.drop(cursor, [(row.crawl_id, row.position) for row in unqueued])
    files.discard(cursor, [(row.crawl_id, row.url_digest) for row in unqueued])
    for crawl_id, change in sorted(counts.items()):
        crawls.recount(cursor, crawl_id, change)
