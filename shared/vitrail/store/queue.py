"""Pending URLs and the lanes they wait in. Whoever changes a lane holds the schedule lock."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from vitrail.store import locks, origins
from vitrail.store.bulk import as_arrays
from vitrail.store.database import Cursor


class Lane(NamedTuple):
    crawl_id: int
    origin: str


class Entry(NamedTuple):
    """A claimed URL."""

    crawl_id: int
    position: int
    origin: str
    location: str | None
    hops: int
    attempts: int
    suspect: bool
    url: str
    url_digest: str
    pages: bool
    """If it is a web page, its images join the crawl."""
    refresh: bool
    rekey: bool
    """It is fetched only to give its image keys of a new version."""
    known: bool
    """The URL already has an image."""
    etag: str | None
    last_modified: str | None

    @property
    def lane(self) -> Lane:
        return Lane(self.crawl_id, self.origin)


class Postponed(NamedTuple):
    """An entry that goes back to the queue, as changed. Without a delay it keeps its place in line."""

    entry: Entry
    delay: float = 0


def open_lanes(cursor: Cursor, crawl_id: int, names: Collection[str]) -> None:
    """Announce new entries. Call it last in a transaction: all workers wait until that commits."""
    if names:
        locks.hold(cursor, locks.Lock.SCHEDULE)
        origins.forgive(cursor, names)
        _wake_lanes(cursor, [Lane(crawl_id, name) for name in names])


def due_lanes(cursor: Cursor, per_crawl: int) -> list[Lane]:
    """Every running crawl's longest-waiting lane, then every crawl's second, and so on."""
    cursor.execute(
        """SELECT crawls.id, lane.origin
           FROM crawls, LATERAL (
               SELECT origin, due_at, row_number() OVER (ORDER BY due_at) AS turn FROM lanes
               WHERE crawl_id = crawls.id AND due_at <= statement_timestamp() ORDER BY due_at LIMIT %s
           ) lane
           WHERE state = 'running' ORDER BY lane.turn, lane.due_at LIMIT 1000""",
        [per_crawl],
    )
    return [Lane(*row) for row in cursor]


def claim(cursor: Cursor, window_id: int, wanted: Mapping[Lane, int]) -> list[Entry]:
    """Take up to the wanted number of due entries from each lane."""
    if not wanted:
        return []
    cursor.execute(
        """WITH claimed AS (
               UPDATE queue SET window_id = %s WHERE ctid = ANY(ARRAY(
                   SELECT entry.ctid
                   FROM unnest(%s::int[], %s::text[], %s::int[]) lane (crawl_id, origin, wanted), LATERAL (
                       SELECT ctid FROM queue
                       WHERE crawl_id = lane.crawl_id AND origin = lane.origin
                           AND window_id IS NULL AND due_at <= statement_timestamp()
                       ORDER BY due_at, position LIMIT lane.wanted
                   ) entry))
               RETURNING *)
           SELECT crawl_id, position, origin, location, hops, attempts, suspect, url, url_digest,
               pages AND list_id IS NOT NULL AS pages, refresh, rekey, urls.digest IS NOT NULL AS known,
               etag, last_modified
           FROM claimed
           JOIN crawls ON crawls.id = crawl_id
           CROSS JOIN LATERAL (
               SELECT url, url_digest, list_id FROM list_rows
               WHERE crawl_id = claimed.crawl_id AND position = claimed.position LIMIT 1
           ) listed
           LEFT JOIN urls ON urls.digest = url_digest AND NOT rekey
           ORDER BY position""",
        [window_id, *as_arrays(wanted), list(wanted.values())],
    )
    return [Entry(*row) for row in cursor]


def any_due(cursor: Cursor) -> bool:
    cursor.execute(
        """SELECT FROM crawls, LATERAL (
               SELECT FROM lanes WHERE crawl_id = crawls.id AND due_at <= now() ORDER BY due_at LIMIT 1
           ) lane
           WHERE state = 'running' LIMIT 1"""
    )
    return bool(cursor.rowcount)


def redirects_waiting(cursor: Cursor, lanes: Collection[Lane]) -> dict[Lane, int]:
    """How many of the entries at the front of each lane came there by a redirect."""
    if not lanes:
        return {}
    cursor.execute(
        """SELECT crawl_id, origin, (
               SELECT count(location) FROM (
                   SELECT location FROM queue
                   WHERE crawl_id = lane.crawl_id AND origin = lane.origin AND window_id IS NULL
                   ORDER BY due_at, position LIMIT 2000
               ) front)
           FROM unnest(%s::int[], %s::text[]) lane (crawl_id, origin)""",
        as_arrays(lanes),
    )
    return {Lane(crawl_id, origin): count for crawl_id, origin, count in cursor}


def requeue_lanes(cursor: Cursor, waits: Mapping[Lane, float]) -> None:
    """Send lanes to the back of the line, for at least their wait in seconds. Empty ones close."""
    if not waits:
        return
    cursor.execute(
        """WITH next AS MATERIALIZED (
               SELECT lane.*, (
                   SELECT due_at FROM queue
                   WHERE crawl_id = lane.crawl_id AND origin = lane.origin AND window_id IS NULL
                   ORDER BY due_at, position LIMIT 1
               ) AS due_at
               FROM unnest(%s::int[], %s::text[], %s::float8[]) lane (crawl_id, origin, wait)
           ), closed AS (
               DELETE FROM lanes USING next
               WHERE (lanes.crawl_id, lanes.origin) = (next.crawl_id, next.origin) AND next.due_at IS NULL
           )
           UPDATE lanes SET due_at = greatest(next.due_at, statement_timestamp() + wait * interval '1 second')
           FROM next
           WHERE (lanes.crawl_id, lanes.origin) = (next.crawl_id, next.origin) AND next.due_at IS NOT NULL""",
        [*as_arrays(waits), list(waits.values())],
    )


def postpone(cursor: Cursor, window_id: int, postponed: Sequence[Postponed]) -> None:
    if not postponed:
        return
    cursor.execute(
        """UPDATE queue
           SET window_id = NULL, origin = back.origin, location = back.location, hops = back.hops,
               attempts = back.attempts,
               due_at = CASE WHEN delay > 0 THEN now() + delay * interval '1 second' ELSE due_at END
           FROM unnest(%s::int[], %s::bigint[], %s::text[], %s::text[], %s::int[], %s::int[], %s::float8[])
               back (crawl_id, position, origin, location, hops, attempts, delay)
           WHERE (queue.crawl_id, queue.position) = (back.crawl_id, back.position) AND window_id + 0 = %s
           RETURNING queue.crawl_id, queue.origin""",
        [*as_arrays((*entry[:6], delay) for entry, delay in postponed), window_id],
    )
    _wake_lanes(cursor, cursor.fetchall())


def release(cursor: Cursor, window_ids: Sequence[int], *, crashed: bool) -> None:
    """Put back all that these windows still hold."""
    cursor.execute(
        """UPDATE queue SET window_id = NULL, suspect = suspect OR %s WHERE window_id = ANY(%s)
           RETURNING crawl_id, origin""",
        [crashed, list(window_ids)],
    )
    _wake_lanes(cursor, cursor.fetchall())


def finish(cursor: Cursor, window_id: int, entries: Sequence[Entry]) -> set[tuple[int, int]]:
    """Remove entries, and return the crawl and position of those that the window still held."""
    cursor.execute(
        """DELETE FROM queue USING unnest(%s::int[], %s::bigint[]) done (crawl_id, position)
           WHERE (queue.crawl_id, queue.position) = (done.crawl_id, done.position) AND window_id + 0 = %s
           RETURNING queue.crawl_id, queue.position""",
        [[entry.crawl_id for entry in entries], [entry.position for entry in entries], window_id],
    )
    return {(crawl_id, position) for crawl_id, position in cursor}


def drop(cursor: Cursor, keys: Sequence[tuple[int, int]]) -> None:
    """Remove entries by crawl and position, claimed or not."""
    if keys:
        cursor.execute(
            """DELETE FROM queue USING unnest(%s::int[], %s::bigint[]) gone (crawl, place)
               WHERE (crawl_id, position) = (crawl, place)""",
            as_arrays(keys),
        )


def move(cursor: Cursor, crawl_id: int, position: int, new_position: int) -> None:
    """Hand an entry to another row with the same URL."""
    cursor.execute(
        """UPDATE queue SET position = %s, window_id = NULL WHERE crawl_id = %s AND position = %s
           RETURNING crawl_id, origin""",
        [new_position, crawl_id, position],
    )
    _wake_lanes(cursor, cursor.fetchall())


def withdraw(cursor: Cursor, crawl_id: int) -> None:
    """Put a crawl's entries out of every worker's reach. This is quick, and `purge` may follow at leisure."""
    locks.hold(cursor, locks.Lock.SCHEDULE)
    cursor.execute("DELETE FROM lanes WHERE crawl_id = %s", [crawl_id])
    cursor.execute("DELETE FROM queue WHERE crawl_id + 0 = %s AND window_id IS NOT NULL", [crawl_id])


def purge(cursor: Cursor, crawl_id: int) -> None:
    cursor.execute("DELETE FROM queue WHERE crawl_id = %s", [crawl_id])


def _wake_lanes(cursor: Cursor, lanes: Iterable[Sequence[object]]) -> None:
    if distinct := set(map(tuple, lanes)):
        cursor.execute(
            """INSERT INTO lanes SELECT *, now() FROM unnest(%s::int[], %s::text[])
               ON CONFLICT (crawl_id, origin) DO UPDATE SET due_at = now() WHERE lanes.due_at > now()""",
            as_arrays(distinct),
        )
