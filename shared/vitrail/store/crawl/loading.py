"""Adding rows to a crawl. The caller holds the catalog lock, shared, and the crawl's lock."""

import json
from collections.abc import Collection, Sequence
from hashlib import blake2b
from typing import NamedTuple

from vitrail.lists import Row
from vitrail.net.urls import Url, without_password
from vitrail.store.catalog import collections, doubts, kept_images
from vitrail.store.crawl import crawls
from vitrail.store.crawl.crawls import CrawlRow
from vitrail.store.crawl.origins import LOCAL, origin_of
from vitrail.store.db.bulk import as_literal, copy_csv
from vitrail.store.db.database import Cursor

_ROWS = """list_rows (crawl_id, collection_id, position, list_id, line, url, item, metadata,
                      url_digest, host, repeat, outcome, image_id, cause, message)"""

_to_json = json.JSONEncoder(ensure_ascii=False).encode


class _Standing(NamedTuple):
    outcome: str
    image_id: int | None = None
    cause: str | None = None
    message: str | None = None


_NEW = _Standing("pending")


def url_digest(url: Url) -> str:
    """A password is no part of a URL's identity, so the form that people are shown names the same URL."""
    text = without_password(url.wire) if "@" in url.wire else url.wire
    return blake2b(text.encode(), digest_size=16).hexdigest()


def local_url(label: str, collection_id: int) -> Url:
    """One path holds different files on different disks, so it names a file only within a collection."""
    return Url(f"{collection_id} {label}", LOCAL)


def add_rows(
    cursor: Cursor, crawl: CrawlRow, list_id: int | None, rows: Sequence[Row], changed: Collection[str] = ()
) -> set[str]:
    """Store the rows, queue the URLs that need fetching, and return the origins of those.

    A URL that already has an image needs none, unless the crawl is a refresh, its digest is in `changed`,
    or the image may have been misread or lacks the copy that the crawl keeps.
    """
    digests = [row.url and url_digest(row.url) for row in rows]
    images, listed = _look_up(cursor, crawl.id, digests)
    wanted = needing_files(cursor, crawl, set(images.values()))
    stored: list[tuple[object, ...]] = []
    queued: list[tuple[int, int, str]] = []
    counts = crawls.Counts()
    crawl_id, collection_id, position = crawl.id, crawl.collection_id, crawl.last_position
    for (line, text, url, problem, item, metadata), digest in zip(rows, digests, strict=True):
        position += 1
        given = (crawl_id, collection_id, position, list_id, line or None, text, item)
        given_metadata = _to_json(metadata) if metadata else "{}"
        if not (url and digest):
            counts["unusable"] += 1
            stored.append((*given, given_metadata, None, "", False, "unusable", None, "bad_url", problem))
            continue
        repeat = digest in listed
        if not repeat:
            if digest not in images or crawl.rekey:
                listed[digest] = _NEW
            else:
                again = crawl.refresh or digest in changed or images[digest] in wanted
                listed[digest] = _Standing("pending" if again else "indexed", images[digest])
            counts[listed[digest].outcome] += 1
            if listed[digest].outcome == "pending":
                queued.append((crawl_id, position, origin_of(url)))
        stored.append((*given, given_metadata, digest, url.host, repeat, *listed[digest]))
    copy_csv(cursor, _ROWS, stored, never_null="url, host")
    copy_csv(cursor, "queue (crawl_id, position, origin)", queued, never_null="origin")
    if any(standing.image_id for standing in listed.values()):
        collections.mark_changed(cursor, [collection_id])
    crawls.recount(cursor, crawl_id, counts, new_rows=len(rows))
    return {origin for _, _, origin in queued}


def needing_files(cursor: Cursor, crawl: CrawlRow, image_ids: set[int]) -> set[int]:
    """The indexed images whose files the crawl must get again."""
    return doubts.doubtful(cursor, image_ids) | kept_images.lacking(cursor, image_ids, crawl.keep_images)


def _look_up(
    cursor: Cursor, crawl_id: int, digests: Sequence[str | None]
) -> tuple[dict[str, int], dict[str, _Standing]]:
    """The image of each URL that has one, and the state of each URL that the crawl already lists."""
    cursor.execute(
        """SELECT replace(digest::text, '-', '') AS digest, urls.image_id AS known_image, listed.*
           FROM unnest(%s::uuid[]) digest
           LEFT JOIN urls USING (digest)
           LEFT JOIN LATERAL (
               SELECT outcome, image_id, cause, message FROM list_rows
               WHERE url_digest = digest AND crawl_id + 0 = %s LIMIT 1
           ) listed ON true
           WHERE urls.image_id IS NOT NULL OR listed.outcome IS NOT NULL""",
        [as_literal(sorted(set(filter(None, digests)))), crawl_id],
    )
    found = cursor.fetchall()
    return (
        {row.digest: row.known_image for row in found if row.known_image},
        {row.digest: _Standing(*row[2:]) for row in found if row.outcome},
    )
