"""Which images have a file in the storage, and which files are no longer needed."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor

_SECONDS_TO_STORE = 3600


class KeptImage(NamedTuple):
    name: str
    bytes: int
    size: int


class Totals(NamedTuple):
    images: int
    bytes: int


def has_copy(image_id: str, size: str) -> str:
    """An SQL condition: the image is kept at this size or a larger one."""
    return f"""EXISTS (SELECT FROM kept_images k
                       WHERE k.image_id = {image_id} AND k.size >= {size} AND NOT k.lost OFFSET 0)"""


def lacking(cursor: Cursor, image_ids: Collection[int], size: int | None) -> set[int]:
    if not (size and image_ids):
        return set()
    cursor.execute(
        f"SELECT id FROM unnest(%s::bigint[]) id WHERE NOT {has_copy('id', '%s')}", [list(image_ids), size]
    )
    return {image_id for (image_id,) in cursor}


def of_image(cursor: Cursor, image_id: int) -> KeptImage | None:
    cursor.execute("SELECT * FROM kept_images WHERE image_id = %s AND NOT lost", [image_id])
    return cursor.row(KeptImage)


def announce(cursor: Cursor, files: Sequence[tuple[bytes, KeptImage]]) -> set[str]:
    """Of these files, by their images' digests, return the names of those that are needed.

    They count as unused until `add` takes them.
    """
    cursor.execute(
        f"""INSERT INTO unused_files
            SELECT name, now() + {_SECONDS_TO_STORE} * interval '1 second'
            FROM unnest(%s::bytea[], %s::text[], %s::int[]) new (digest, name, size)
            WHERE NOT {has_copy("(SELECT id FROM images WHERE digest = new.digest)", "new.size")}
            RETURNING name""",
        as_arrays((digest, file.name, file.size) for digest, file in files),
    )
    return {name for (name,) in cursor}


def add(cursor: Cursor, files: Sequence[tuple[bytes, KeptImage]]) -> None:
    """Give announced files to their images. One that no image needs is due to be deleted."""
    if not files:
        return
    cursor.execute(
        """WITH taken AS (
               INSERT INTO kept_images AS k (image_id, name, bytes, size)
               SELECT image.id, new.name, new.bytes, new.size
               FROM unnest(%s::bytea[], %s::text[], %s::bigint[], %s::int[]) new (digest, name, bytes, size),
                   LATERAL (SELECT id FROM images WHERE digest = new.digest OFFSET 0) image,
                   LATERAL (SELECT FROM unused_files WHERE name = new.name AND due_at > now() OFFSET 0) alive
               ON CONFLICT (image_id) DO UPDATE
                   SET (name, bytes, size, lost) = (excluded.name, excluded.bytes, excluded.size, false)
                   WHERE k.lost OR k.size < excluded.size
               RETURNING name)
           DELETE FROM unused_files WHERE name = ANY(ARRAY(TABLE taken))""",
        # Sorted, or two workers with the same images could deadlock.
        as_arrays((digest, *file) for digest, file in sorted(files)),
    )
    if cursor.rowcount < len(files):
        give_up(cursor, [file.name for _, file in files])


def give_up(cursor: Cursor, names: Sequence[str]) -> None:
    cursor.execute("UPDATE unused_files SET due_at = now() WHERE name = ANY(%s::text[])", [list(names)])


def after(cursor: Cursor, image_id: int, limit: int, *, only_lost: bool = False) -> dict[int, KeptImage]:
    cursor.execute(
        "SELECT * FROM kept_images WHERE image_id > %s AND (lost OR NOT %s) ORDER BY image_id LIMIT %s",
        [image_id, only_lost, limit],
    )
    return {row.image_id: KeptImage(row.name, row.bytes, row.size) for row in cursor}


def set_lost(cursor: Cursor, checked: Mapping[int, KeptImage], lost: Collection[int]) -> int:
    """Count those that have changed. A file that has been replaced since it was checked does not."""
    cursor.execute(
        """UPDATE kept_images SET lost = gone
           FROM unnest(%s::bigint[], %s::text[], %s::bool[]) checked (image, file, gone)
           WHERE image_id = image AND name = file AND lost <> gone""",
        as_arrays((image_id, file.name, image_id in lost) for image_id, file in sorted(checked.items())),
    )
    return cursor.rowcount


def unused(cursor: Cursor, limit: int) -> list[str]:
    cursor.execute("SELECT name FROM unused_files WHERE due_at <= now() LIMIT %s", [limit])
    return [name for (name,) in cursor]


def forget_unused(cursor: Cursor, names: Sequence[str]) -> None:
    cursor.execute("DELETE FROM unused_files WHERE name = ANY(%s::text[])", [list(names)])


def totals(cursor: Cursor) -> Totals:
    cursor.execute("SELECT WHERE to_regclass('kept_images') IS NULL")
    if cursor.rowcount:  # A backup is also made of a database that is yet to be migrated.
        return Totals(0, 0)
    cursor.execute("SELECT count(*) AS images, coalesce(sum(bytes), 0)::bigint AS bytes FROM kept_images")
    return cursor.rows(Totals)[0]
