"""The queue of pending URLs: claiming them, putting them back, and taking them out."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from vitrail.store.catalog import kept_images
from vitrail.store.crawl import origin_queues
from vitrail.store.crawl.origin_queues import OriginQueue
from vitrail.store.db import locks
from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor


class Entry(NamedTuple):
    """A claimed URL."""

    crawl_id: int
    position: int
    origin: str
    location: str | None
    hops: int
    attempts: int
    cookies: str | None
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
    doubtful: bool
    """That image may have been misread, so its file is needed even if it has not changed."""
    etag: str | None
    last_modified: str | None
    robots_after: datetime | None
    """A robots.txt that was fetched before this must be fetched again."""
    referrer: str | None
    """The address of the page that shows it, after any redirects."""
    referrer_policy: str
    keep_images: int | None
    """The size of the copy that its crawl keeps."""
    lacks_copy: str | None
    """If the URL has an image without such a copy, that image's digest in hexadecimal."""

    @property
    def needs_file(self) -> bool:
        """Whether the file must come even if it has not changed."""
        return self.doubtful or self.lacks_copy is not None

    @property
    def origin_queue(self) -> OriginQueue:
        return OriginQueue(self.crawl_id, self.origin)


class Postponed(NamedTuple):
    """An entry to put back in the queue, with its changes. Without a delay it keeps its place."""

    entry: Entry
    delay: float = 0


def claim(cursor: Cursor, session_id: int, wanted: Mapping[OriginQueue, int]) -> list[Entry]:
    """Take up to the wanted number of due entries from each origin queue."""
    if not wanted:
        return []
    cursor.execute(
        f"""WITH claimed AS (
               UPDATE queue SET session_id = %s WHERE ctid = ANY(ARRAY(
                   SELECT entry.ctid
                   FROM unnest(%s::int[], %s::text[], %s::int[]) q (crawl_id, origin, wanted), LATERAL (
                       SELECT ctid FROM queue
                       WHERE crawl_id = q.crawl_id AND origin = q.origin
                           AND session_id IS NULL AND due_at <= statement_timestamp()
                       ORDER BY due_at, position LIMIT q.wanted
                   ) entry))
               RETURNING *)
           SELECT crawl_id, position, origin, location, hops, attempts,
               coalesce(claimed.cookies, referral.cookies) AS cookies, suspect, url, url_digest,
               pages AND list_id IS NOT NULL AS pages, refresh, rekey, urls.digest IS NOT NULL AS known,
               EXISTS (SELECT FROM doubtful_images WHERE image_id = urls.image_id OFFSET 0) AS doubtful,
               etag, last_modified, robots_after, referral.page, coalesce(referral.policy, '') AS policy,
               keep_images,
               CASE WHEN keep_images IS NOT NULL
                   AND NOT {kept_images.has_copy("urls.image_id", "keep_images")}
                   THEN (SELECT encode(digest, 'hex') FROM images WHERE id = urls.image_id) END AS lacks_copy
           FROM claimed
           JOIN crawls ON crawls.id = crawl_id
           CROSS JOIN LATERAL (
               SELECT url, url_digest, list_id FROM list_rows
               WHERE crawl_id = claimed.crawl_id AND position = claimed.position LIMIT 1
           ) listed
           LEFT JOIN LATERAL (
               SELECT page, policy, cookies FROM referrals
               WHERE pages AND crawl_id = claimed.crawl_id AND url_digest = listed.url_digest LIMIT 1
           ) referral ON true
           LEFT JOIN urls ON urls.digest = url_digest AND NOT rekey
           ORDER BY position""",
        [session_id, *as_arrays(wanted), list(wanted.values())],
    )
    return [Entry(*row) for row in cursor]


def postpone(cursor: Cursor, session_id: int, postponed: Sequence[Postponed]) -> None:
    if not postponed:
        return
    cursor.execute(
        """UPDATE queue
           SET session_id = NULL, origin = back.origin, location = back.location, hops = back.hops,
               attempts = back.attempts, cookies = back.cookies,
               due_at = CASE WHEN delay > 0 THEN now() + delay * interval '1 second' ELSE due_at END
           FROM unnest(%s::int[], %s::bigint[], %s::text[], %s::text[], %s::int[], %s::int[], %s::text[],
               %s::float8[]) back (crawl_id, position, origin, location, hops, attempts, cookies, delay)
           WHERE (queue.crawl_id, queue.position) = (back.crawl_id, back.position) AND session_id + 0 = %s
           RETURNING queue.crawl_id, queue.origin""",
        [*as_arrays((*entry[:7], delay) for entry, delay in postponed), session_id],
    )
    origin_queues.wake(cursor, cursor.fetchall())


def release(cursor: Cursor, session_ids: Sequence[int], *, crashed: bool) -> None:
    """Put back all that these sessions still hold."""
    cursor.execute(
        """UPDATE queue SET session_id = NULL, suspect = suspect OR %s WHERE session_id = ANY(%s)
           RETURNING crawl_id, origin""",
        [crashed, list(session_ids)],
    )
    origin_queues.wake(cursor, cursor.fetchall())


def finish(cursor: Cursor, session_id: int, entries: Sequence[Entry]) -> set[tuple[int, int]]:
    """Remove entries, and return the crawl and position of those that the session still held."""
    cursor.execute(
        """DELETE FROM queue USING unnest(%s::int[], %s::bigint[]) done (crawl_id, position)
           WHERE (queue.crawl_id, queue.position) = (done.crawl_id, done.position) AND session_id + 0 = %s
           RETURNING queue.crawl_id, queue.position""",
        [[entry.crawl_id for entry in entries], [entry.position for entry in entries], session_id],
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
        """UPDATE queue SET position = %s, session_id = NULL WHERE crawl_id = %s AND position = %s
           RETURNING crawl_id, origin""",
        [new_position, crawl_id, position],
    )
    origin_queues.wake(cursor, cursor.fetchall())


def withdraw(cursor: Cursor, crawl_id: int) -> None:
    """Stop workers from claiming or finishing a crawl's entries. This is quick. `purge` deletes them."""
    locks.hold(cursor, locks.Lock.SCHEDULE)
    cursor.execute("DELETE FROM origin_queues WHERE crawl_id = %s", [crawl_id])
    cursor.execute("DELETE FROM queue WHERE crawl_id + 0 = %s AND session_id IS NOT NULL", [crawl_id])


def purge(cursor: Cursor, crawl_id: int) -> None:
    cursor.execute("DELETE FROM queue WHERE crawl_id = %s", [crawl_id])
