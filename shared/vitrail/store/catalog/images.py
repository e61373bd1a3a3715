"""Reading images and their thumbnails, and dropping those that no row holds."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from vitrail.errors import NotFoundError
from vitrail.flags import FLAGS, SCORE_COLUMNS, Scores
from vitrail.store.db import locks
from vitrail.store.db.database import Cursor


class ImageRow(NamedTuple):
    id: int
    digest: bytes
    created_at: datetime
    width: int
    height: int
    bytes: int
    format: str
    frames: int | None
    """Frames or pages. Release 0.1.0 did not count them."""
    standard_bytes: int | None
    fine_detail: float | None
    counts: tuple[int, int, int, int, int, float, float]
    scores: Scores
    """Of its flags. Empty for an image of release 0.1.0 that background work has not reached."""


def no_image(image_id: int) -> NotFoundError:
    return NotFoundError("unknown_image", f"There is no image {image_id}.")


def by_id(cursor: Cursor, ids: Sequence[int]) -> dict[int, ImageRow]:
    cursor.execute(
        f"""SELECT id, digest, created_at, width, height, bytes, format, frames, standard_bytes, fine_detail,
                  mc, c, cr, ia, px, m, d, {", ".join(SCORE_COLUMNS.values())}
           FROM images WHERE id = ANY(%s)""",
        [list(ids)],
    )
    return {
        row[0]: ImageRow._make((row[0], bytes(row[1]), *row[2:10], row[10:17], _scores(row[17:])))
        for row in cursor
    }


def _scores(values: Sequence[float | None]) -> Scores:
    return {flag: score for flag, score in zip(FLAGS, values, strict=True) if score is not None}


def get(cursor: Cursor, image_id: int) -> ImageRow:
    if found := by_id(cursor, [image_id]):
        return found[image_id]
    raise no_image(image_id)


def with_digest(cursor: Cursor, digest: bytes) -> list[int]:
    cursor.execute("SELECT id FROM images WHERE digest = %s", [digest])
    return [image_id for (image_id,) in cursor]


def thumbnails(cursor: Cursor, ids: Sequence[int]) -> dict[int, bytes]:
    cursor.execute("SELECT image_id, jpeg FROM thumbnails WHERE image_id = ANY(%s)", [list(ids)])
    return {image_id: bytes(jpeg) for image_id, jpeg in cursor}


def with_thumbnails(cursor: Cursor, ids: Sequence[int]) -> dict[int, tuple[bytes, ImageRow]]:
    rows = by_id(cursor, ids)
    return {id_: (jpeg, rows[id_]) for id_, jpeg in thumbnails(cursor, ids).items() if id_ in rows}


def thumbnail(cursor: Cursor, image_id: int) -> bytes:
    if found := thumbnails(cursor, [image_id]):
        return found[image_id]
    raise no_image(image_id)


def ids_of(cursor: Cursor, digests: Iterable[bytes]) -> dict[bytes, int]:
    cursor.execute("SELECT digest, id FROM images WHERE digest = ANY(%s::bytea[])", [list(digests)])
    return {bytes(digest): image_id for digest, image_id in cursor}


def block_deletes(cursor: Cursor) -> None:
    """No image is deleted until the transaction ends."""
    locks.hold(cursor, locks.Lock.CATALOG, shared=True)


def drop_unheld(cursor: Cursor, image_ids: Collection[int]) -> int:
    """Delete those of the images that no row holds, with their thumbnails and keys, and count them."""
    cursor.execute(
        """DELETE FROM images WHERE id = ANY(%s::bigint[])
               AND NOT EXISTS (SELECT FROM list_rows WHERE image_id = id)""",
        [list(image_ids)],
    )
    return cursor.rowcount


def last_id(cursor: Cursor) -> int:
    cursor.execute("SELECT coalesce(max(id), 0) FROM images")
    return int(cursor.fetchone()[0])


def rough_count(cursor: Cursor) -> int:
    """Exact for a small index. Counting a large one would take longer the larger it is."""
    cursor.execute(
        """SELECT CASE WHEN counted < 20000 THEN counted
               ELSE greatest(counted, pg_stat_get_live_tuples('images'::regclass)) END
           FROM (SELECT count(*) AS counted FROM (SELECT FROM images LIMIT 20000) first) images"""
    )
    return int(cursor.fetchall()[0][0])
