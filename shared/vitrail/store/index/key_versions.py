"""Which key version the index answers from, and the move to the next."""

from collections.abc import Sequence
from typing import NamedTuple

from vitrail.store.db import locks
from vitrail.store.db.database import Cursor


class VersionRow(NamedTuple):
    version: int
    crawl_id: int | None
    """The crawl that fetches the images again for this version, while it does."""


class ImageUrl(NamedTuple):
    image_id: int
    url: str


def in_use(cursor: Cursor) -> list[int]:
    """The active version, followed by the one being built if there is one. New images get both."""
    cursor.execute("SELECT version FROM key_versions WHERE state <> 'retired' ORDER BY state")
    return [version for (version,) in cursor]


def in_state(cursor: Cursor, state: str) -> VersionRow | None:
    cursor.execute("SELECT * FROM key_versions WHERE state = %s", [state])
    return cursor.row(VersionRow)


def lock(cursor: Cursor) -> None:
    """Nobody stores keys until the transaction ends, so the versions in use may change."""
    locks.hold(cursor, locks.Lock.CATALOG)


def begin(cursor: Cursor, version: int, crawl_id: int | None) -> None:
    cursor.execute(
        "INSERT INTO key_versions (version, state, crawl_id) VALUES (%s, 'building', %s)", [version, crawl_id]
    )


def next_urls(cursor: Cursor, after: int, limit: int) -> list[ImageUrl]:
    """One URL for each of the next images that have one."""
    cursor.execute(
        """SELECT DISTINCT ON (image_id) image_id, url FROM list_rows
           WHERE image_id > %s AND host <> '' ORDER BY image_id LIMIT %s""",
        [after, limit],
    )
    return cursor.rows(ImageUrl)


def lacks(table: str, version: int) -> str:
    """The SQL condition that a row of `images` has no key of this version in the table."""
    return f"NOT EXISTS (SELECT FROM {table} WHERE image_id = images.id AND version = {version})"


def still_lacking(cursor: Cursor, version: int, image_ids: Sequence[int]) -> list[int]:
    """Those of the images that still lack the version. They stay locked, so that nobody else adds it."""
    locks.hold(cursor, locks.Lock.CATALOG, shared=True)
    cursor.execute("SELECT FROM images WHERE id = ANY(%s) ORDER BY id FOR NO KEY UPDATE", [list(image_ids)])
    cursor.execute(
        f"SELECT id FROM images WHERE id = ANY(%s) AND {lacks('search_keys', version)} AND %s = ANY(%s)",
        [list(image_ids), version, in_use(cursor)],
    )
    return [image_id for (image_id,) in cursor]


def switch(cursor: Cursor) -> None:
    lock(cursor)
    cursor.execute(
        """UPDATE key_versions SET state = 'retired' WHERE state = 'active';
           UPDATE key_versions SET state = 'active' WHERE state = 'building'"""
    )


def delete_keys(cursor: Cursor, table: str, version: int, after: int, last: int) -> None:
    cursor.execute(
        f"DELETE FROM {table} WHERE image_id > %s AND image_id <= %s AND version = %s", [after, last, version]
    )


def forget(cursor: Cursor, version: int) -> None:
    cursor.execute("DELETE FROM key_versions WHERE version = %s", [version])
