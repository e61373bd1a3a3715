"""Origin queues: the waiting URLs of one crawl at one origin.

Workers serve them round robin, so that no host or crawl starves another. Writers hold the schedule lock.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from vitrail.store.crawl import origins
from vitrail.store.db import locks
from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor


class OriginQueue(NamedTuple):
    crawl_id: int
    origin: str


def lock(cursor: Cursor) -> None:
    """Take the exclusive right to change origin queues and permits, until the transaction ends."""
    locks.hold(cursor, locks.Lock.SCHEDULE)


def activate(cursor: Cursor, crawl_id: int, names: Collection[str]) -> None:
    """Make these origins' queues due. Call it last in a transaction: all workers wait until that commits."""
    if names:
        lock(cursor)
        origins.reset_dead(cursor, names)
        wake(cursor, [OriginQueue(crawl_id, name) for name in names], started=False)


def due(cursor: Cursor, started: int, new: int) -> list[OriginQueue]:
    """Every running crawl's longest-waiting queues, then every crawl's next, and so on, up to these numbers.

    Started queues and new ones alternate. In one line, a large host would wait a turn of all the small ones.
    """
    cursor.execute(
        """SELECT crawls.id, q.origin
           FROM crawls, (VALUES (true, %s), (false, %s)) line (started, most), LATERAL (
               SELECT origin, due_at, row_number() OVER (ORDER BY due_at) AS turn FROM origin_queues
               WHERE crawl_id = crawls.id AND started = line.started AND due_at <= statement_timestamp()
               ORDER BY due_at LIMIT line.most
           ) q
           WHERE state = 'running' ORDER BY q.turn, q.due_at LIMIT 1000""",
        [started, new],
    )
    return [OriginQueue(*row) for row in cursor]


def any_due(cursor: Cursor) -> bool:
    cursor.execute(
        """SELECT FROM crawls, (VALUES (true), (false)) line (started), LATERAL (
               SELECT FROM origin_queues
               WHERE crawl_id = crawls.id AND started = line.started AND due_at <= now()
               ORDER BY due_at LIMIT 1
           ) q
           WHERE state = 'running' LIMIT 1"""
    )
    return bool(cursor.rowcount)


def redirects_waiting(cursor: Cursor, queues: Collection[OriginQueue]) -> dict[OriginQueue, int]:
    """How many of the entries at the front of each origin queue came there by a redirect."""
    if not queues:
        return {}
    cursor.execute(
        """SELECT crawl_id, origin, (
               SELECT count(location) FROM (
                   SELECT location FROM queue
                   WHERE crawl_id = q.crawl_id AND origin = q.origin AND session_id IS NULL
                   ORDER BY due_at, position LIMIT 2000
               ) front)
           FROM unnest(%s::int[], %s::text[]) q (crawl_id, origin)""",
        as_arrays(queues),
    )
    return {OriginQueue(crawl_id, origin): count for crawl_id, origin, count in cursor}


def reschedule(cursor: Cursor, waits: Mapping[OriginQueue, float]) -> None:
    """Put queues last in the order, due no sooner than their wait in seconds. Empty ones are deleted."""
    if not waits:
        return
    cursor.execute(
        """WITH next AS MATERIALIZED (
               SELECT q.*, (
                   SELECT due_at FROM queue
                   WHERE crawl_id = q.crawl_id AND origin = q.origin AND session_id IS NULL
                   ORDER BY due_at, position LIMIT 1
               ) AS due_at
               FROM unnest(%s::int[], %s::text[], %s::float8[]) q (crawl_id, origin, wait)
           ), closed AS (
               DELETE FROM origin_queues q USING next
               WHERE (q.crawl_id, q.origin) = (next.crawl_id, next.origin) AND next.due_at IS NULL
           )
           UPDATE origin_queues q
           SET due_at = greatest(next.due_at, statement_timestamp() + wait * interval '1 second'),
               started = true
           FROM next
           WHERE (q.crawl_id, q.origin) = (next.crawl_id, next.origin) AND next.due_at IS NOT NULL""",
        [*as_arrays(waits), list(waits.values())],
    )


def wake(cursor: Cursor, queues: Iterable[Sequence[object]], *, started: bool = True) -> None:
    if distinct := set(map(tuple, queues)):
        cursor.execute(
            """INSERT INTO origin_queues SELECT *, now(), %s FROM unnest(%s::int[], %s::text[])
               ON CONFLICT (crawl_id, origin) DO UPDATE SET due_at = now()
               WHERE origin_queues.due_at > now()""",
            [started, *as_arrays(distinct)],
        )
