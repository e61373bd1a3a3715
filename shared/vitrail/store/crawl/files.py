"""Local files that wait for a worker."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from vitrail.store.crawl import loading
from vitrail.store.crawl.crawls import CrawlRow
from vitrail.store.db.bulk import as_arrays, copy_binary
from vitrail.store.db.database import Cursor


class WaitingFile(NamedTuple):
    fingerprint: str
    content: bytes


def indexed_fingerprints(cursor: Cursor, crawl: CrawlRow, url_digests: Sequence[str]) -> list[str | None]:
    """The fingerprint that each file had when it was indexed. None if it is not, or is needed again."""
    cursor.execute(
        """SELECT image_id, etag FROM unnest(%s::uuid[]) WITH ORDINALITY asked (digest, place)
           LEFT JOIN LATERAL (SELECT * FROM urls WHERE digest = asked.digest OFFSET 0) known ON true
           ORDER BY place""",
        [list(url_digests)],
    )
    known = cursor.fetchall()
    wanted = loading.needing_files(cursor, crawl, {image_id for image_id, _ in known if image_id})
    return [None if image_id in wanted else fingerprint for image_id, fingerprint in known]


def latest_metadata(cursor: Cursor, url_digests: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The metadata of each file's newest row, if it has a row."""
    cursor.execute(
        """SELECT digest, metadata FROM unnest(%s::text[]) digest, LATERAL (
               SELECT metadata FROM list_rows WHERE url_digest = digest::uuid
               ORDER BY crawl_id + 0 DESC LIMIT 1
           ) newest""",
        [list(url_digests)],
    )
    return dict(cursor.fetchall())


def waiting_bytes(cursor: Cursor, crawl_id: int) -> int:
    """Files of other crawls that are paused do not count, or they would block this crawl forever."""
    cursor.execute(
        """SELECT coalesce(sum(octet_length(content)), 0) FROM waiting_files
           JOIN crawls ON id = crawl_id WHERE state = 'running' OR id = %s""",
        [crawl_id],
    )
    return int(cursor.fetchall()[0][0])


def unlisted(cursor: Cursor, crawl_id: int, url_digests: Sequence[str]) -> list[str]:
    cursor.execute(
        """SELECT digest FROM unnest(%s::text[]) digest
           WHERE NOT EXISTS (SELECT FROM list_rows WHERE url_digest = digest::uuid AND crawl_id + 0 = %s)""",
        [list(url_digests), crawl_id],
    )
    return [digest for (digest,) in cursor]


def add(cursor: Cursor, crawl_id: int, files: Mapping[str, WaitingFile]) -> None:
    crawl = struct.pack("!i", crawl_id)
    copy_binary(
        cursor,
        "waiting_files",
        [(crawl, bytes.fromhex(key), file.fingerprint.encode(), file.content) for key, file in files.items()],
    )


def read(cursor: Cursor, crawl_id: int, url_digest: str) -> WaitingFile | None:
    cursor.execute(
        "SELECT fingerprint, content FROM waiting_files WHERE crawl_id = %s AND url_digest = %s",
        [crawl_id, url_digest],
    )
    return next((WaitingFile(fingerprint, bytes(content)) for fingerprint, content in cursor), None)


def discard(cursor: Cursor, files: Sequence[tuple[int, str]]) -> None:
    """Delete files by their crawl and URL digest."""
    if files:
        cursor.execute(
            """DELETE FROM waiting_files
               WHERE (crawl_id, url_digest) IN (SELECT * FROM unnest(%s::int[], %s::uuid[]))""",
            as_arrays(files),
        )


def purge(cursor: Cursor, crawl_id: int) -> None:
    cursor.execute("DELETE FROM waiting_files WHERE crawl_id = %s", [crawl_id])
