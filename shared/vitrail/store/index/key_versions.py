"""Which key version the index answers from, and the move to the next."""

from collections.abc import Sequence
from typing import NamedTuple

from vitrail.store.db import locks
from vitrail.store.db.database import Cursor

_LACKS_KEY = "NOT EXISTS (SELECT FROM search_keys WHERE image_id = images.id AND version = %(version)s)"


class VersionRow(NamedTuple):
    version: int
    crawl_id: int | None
    reached: int
    rested: bool
    last_image: int


class ImageUrl(NamedTuple):
    image_id: int
    url: str


def in_use(cursor: Cursor) -> list[int]:
    """The active version, followed by the one being built if there is one. New images get both."""
    cursor.execute("SELECT version FROM key_versions WHERE state <> 'retired' ORDER BY state")
    return [version for (version,) in cursor]


def in_state(cursor: Cursor, state: str) -> VersionRow | None:
    cursor.execute(
        """SELECT *, changed_at < now() - interval '3 seconds' AS rested,
               (SELECT coalesce(max(id), 0) FROM images) AS last_image
           FROM key_versions WHERE state = %s""",
        [state],
    )
    return cursor.row(VersionRow)


def lock(cursor: Cursor) -> None:
    """Nobody stores keys until the transaction ends, so the versions in use may change."""
    locks.hold(cursor, locks.Lock.CATALOG)


def begin(cursor: Cursor, version: int, crawl_id: int | None) -> None:
    cursor.execute(
        "INSERT INTO key_versions (version, state, crawl_id) VALUES (%s, 'building', %s)", [version, crawl_id]
    )


def next_urls(cursor: Cursor, version: int, after: int, limit: int) -> list[ImageUrl]:
    """One URL for each of the next images that have one."""
    cursor.execute(
        """SELECT DISTINCT ON (image_id) image_id, url FROM list_rows
           WHERE image_id > %s AND host <> '' ORDER BY image_id LIMIT %s""",
        [after, limit],
    )
    rows = cursor.rows(ImageUrl)
    move_on(cursor, version, rows[-1].image_id if rows else 0)
    return rows


def move_on(cursor: Cursor, version: int, reached: int) -> None:
    cursor.execute(
        "UPDATE key_versions SET reached = %s, changed_at = now() WHERE version = %s", [reached, version]
    )


def claim_images(cursor: Cursor, limit: int) -> tuple[int, list[int]] | None:
    """The version being built, and those of the next images that lack it. None at the end of a sweep.

    There is no lease: what a killed worker leaves undone is found by the next sweep.
    """
    cursor.execute(
        "SELECT version, reached FROM key_versions WHERE state = 'building' AND crawl_id IS NULL FOR UPDATE"
    )
    if not (building := cursor.fetchone()):
        return None
    cursor.execute(
        f"SELECT id, {_LACKS_KEY} AS lacks FROM images WHERE id > %(reached)s ORDER BY id LIMIT %(limit)s",
        {**building._asdict(), "limit": limit},
    )
    if not (images := cursor.fetchall()):
        return None
    move_on(cursor, building.version, images[-1].id)
    return building.version, [image.id for image in images if image.lacks]


def first_lacking(cursor: Cursor, version: int) -> int | None:
    cursor.execute(f"SELECT min(id) AS id FROM images WHERE {_LACKS_KEY}", {"version": version})
    first: int | None = cursor.fetchone().id
    return first


def still_lacking(cursor: Cursor, version: int, image_ids: Sequence[int]) -> list[int]:
    """Those of the images that still lack the version. They stay locked, so that nobody else adds it."""
    locks.hold(cursor, locks.Lock.CATALOG, shared=True)
    cursor.execute("SELECT FROM images WHERE id = ANY(%s) ORDER BY id FOR NO KEY UPDATE", [list(image_ids)])
    cursor.execute(
        f"SELECT id FROM images WHERE id = ANY(%(ids)s) AND {_LACKS_KEY} AND %(version)s = ANY(%(in_use)s)",
        {"ids": list(image_ids), "version": version, "in_use": in_use(cursor)},
    )
    return [image_id for (image_id,) in cursor]


def switch(cursor: Cursor) -> None:
    lock(cursor)
    cursor.execute(
        """UPDATE key_versions SET state = 'retired', reached = 0, changed_at = now() WHERE state = 'active';
           UPDATE key_versions SET state = 'active', changed_at = now() WHERE state = 'building'"""
    )


def delete_keys(cursor: Cursor, table: str, version: int, after: int, last: int) -> None:
    cursor.execute(
        f"DELETE FROM {table} WHERE image_id > %s AND image_id <= %s AND version = %s", [after, last, version]
    )


def forget(cursor: Cursor, version: int) -> None:
    cursor.execute("DELETE FROM key_versions WHERE version = %s", [version])
