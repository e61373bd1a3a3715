"""How far the classes of each collection have been applied to its images, and with what classifier."""

from collections.abc import Collection
from typing import NamedTuple

from vitrail.store.db.database import Cursor
from vitrail.store.index import key_versions
from vitrail.store.jobs.jobs import Kind

# Deleting an image deletes its example, so a classifier is out of date when the count of examples changes.
_FITTED = """EXISTS (
    SELECT FROM classifiers c WHERE c.collection_id = s.collection_id AND key_version = %(version)s
        AND c.examples = (SELECT sum(examples) FROM classes WHERE collection_id = s.collection_id))"""


class Sweep(NamedTuple):
    """A walk over a collection's images, in order of id. Its position is that of its job."""

    thorough: bool
    """The classes have changed, so it judges every image anew and not just those it has never seen."""
    fitted: bool
    """The classifier matches the present examples and key version."""


def due(cursor: Cursor) -> list[int]:
    """The collections that have no job, and have changed since their last sweep began."""
    cursor.execute(
        f"""SELECT collection_id FROM class_sweeps s JOIN collections ON id = collection_id
            WHERE (thorough OR s.revision IS DISTINCT FROM collections.revision OR NOT {_FITTED})
                AND NOT EXISTS (SELECT FROM jobs WHERE kind = %(kind)s AND subject = s.collection_id)
            ORDER BY 1 FOR KEY SHARE OF collections SKIP LOCKED""",
        {"kind": Kind.CLASSES, "version": key_versions.in_use(cursor)[0]},
    )
    return [found for (found,) in cursor]


def get(cursor: Cursor, collection_id: int) -> Sweep | None:
    cursor.execute(
        f"SELECT thorough, {_FITTED} FROM class_sweeps s WHERE collection_id = %(id)s",
        {"id": collection_id, "version": key_versions.in_use(cursor)[0]},
    )
    return next(map(Sweep._make, cursor), None)


def begin(cursor: Cursor, collection_id: int, *, thorough: bool) -> None:
    """Record the revision before the sweep, so that any change during it starts another sweep."""
    cursor.execute(
        """INSERT INTO class_sweeps (collection_id, thorough, revision)
           SELECT id, %s, revision FROM collections WHERE id = %s
           ON CONFLICT (collection_id) DO UPDATE
           SET thorough = excluded.thorough, revision = excluded.revision""",
        [thorough, collection_id],
    )


def end(cursor: Cursor, collection_id: int) -> None:
    cursor.execute("UPDATE class_sweeps SET thorough = false WHERE collection_id = %s", [collection_id])


def drop(cursor: Cursor, collection_id: int) -> None:
    cursor.execute("DELETE FROM class_sweeps WHERE collection_id = %s", [collection_id])


def crawls_are_running(cursor: Cursor) -> bool:
    cursor.execute("SELECT FROM crawls WHERE state = 'running' LIMIT 1")
    return bool(cursor.rowcount)


def seen_after(cursor: Cursor, collection_id: int, after: int, limit: int) -> list[int]:
    cursor.execute(
        """SELECT image_id FROM classified_images
           WHERE collection_id = %s AND image_id > %s ORDER BY 1 LIMIT %s""",
        [collection_id, after, limit],
    )
    return [image_id for (image_id,) in cursor]


def last_seen(cursor: Cursor, collection_id: int) -> int:
    cursor.execute(
        "SELECT coalesce(max(image_id), 0) FROM classified_images WHERE collection_id = %s", [collection_id]
    )
    return int(cursor.fetchall()[0][0])


def mark_seen(cursor: Cursor, collection_id: int, ids: Collection[int]) -> None:
    if ids:
        cursor.execute(
            "INSERT INTO classified_images SELECT %s, unnest(%s::bigint[]) ON CONFLICT DO NOTHING",
            [collection_id, list(ids)],
        )


def forget_seen(cursor: Cursor, collection_id: int, ids: Collection[int]) -> None:
    if ids:
        cursor.execute(
            "DELETE FROM classified_images WHERE collection_id = %s AND image_id = ANY(%s::bigint[])",
            [collection_id, list(ids)],
        )


def model(cursor: Cursor, collection_id: int) -> bytes | None:
    cursor.execute(
        "SELECT model FROM classifiers WHERE collection_id = %s AND model IS NOT NULL", [collection_id]
    )
    return next((bytes(content) for (content,) in cursor), None)


def save_model(
    cursor: Cursor, collection_id: int, key_version: int, examples: int, content: bytes | None
) -> None:
    discard_model(cursor, collection_id)
    cursor.execute(
        "INSERT INTO classifiers VALUES (%s, %s, %s, %s)", [collection_id, key_version, examples, content]
    )


def discard_model(cursor: Cursor, collection_id: int) -> None:
    cursor.execute("DELETE FROM classifiers WHERE collection_id = %s", [collection_id])
