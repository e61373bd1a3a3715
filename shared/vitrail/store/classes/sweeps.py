"""How far the classes of each collection have been applied to its images, and with what classifier."""

from collections.abc import Collection
from typing import NamedTuple

from vitrail.store.db.database import Cursor
from vitrail.store.index import key_versions
from vitrail.store.jobs.jobs import Kind

_SUBJECT_VERSION = "(SELECT version FROM subject_models WHERE active)"
_SUBJECT_KEYS = f"""(SELECT sum(keys) FROM segments
                     WHERE key_table = 'subject_keys' AND version = {_SUBJECT_VERSION})"""
# While subject keys keep coming, a sweep a minute takes them in.
_GAINED_KEYS = f"""s.subject_keys IS DISTINCT FROM {_SUBJECT_KEYS}
    AND (began_at < now() - interval '1 minute'
        OR NOT EXISTS (SELECT FROM jobs WHERE kind = '{Kind.SUBJECT}'))"""

# Deleting an image deletes its example, so a classifier is out of date when the count of examples changes.
_FITTED = f"""EXISTS (
    SELECT FROM classifiers c WHERE c.collection_id = s.collection_id AND key_version = %(version)s
        AND subject_version IS NOT DISTINCT FROM {_SUBJECT_VERSION}
        AND c.examples = (SELECT sum(examples) FROM classes WHERE collection_id = s.collection_id))"""


class Sweep(NamedTuple):
    """A walk over a collection's images, in order of id. Its position is that of its job."""

    thorough: bool
    """The classes have changed, so it judges every image anew and not just those it has never seen."""
    fitted: bool
    """The classifier matches the present examples and key version."""


class Classifiers(NamedTuple):
    key_version: int
    model: bytes | None
    subject_version: int | None
    subject_model: bytes | None


def due(cursor: Cursor) -> list[int]:
    """The collections that have no job, and have changed since their last sweep began."""
    cursor.execute(
        f"""SELECT collection_id FROM class_sweeps s JOIN collections ON id = collection_id
            WHERE (thorough OR s.revision IS DISTINCT FROM collections.revision OR NOT {_FITTED}
                    OR {_GAINED_KEYS})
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
        f"""INSERT INTO class_sweeps (collection_id, thorough, revision, subject_keys)
           SELECT id, %s, revision, {_SUBJECT_KEYS} FROM collections WHERE id = %s
           ON CONFLICT (collection_id) DO UPDATE
           SET thorough = excluded.thorough, revision = excluded.revision,
               subject_keys = excluded.subject_keys, began_at = now()""",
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


def mark_newly_keyed(cursor: Cursor, collection_id: int, ids: Collection[int]) -> set[int]:
    """Those of the seen images that have a subject key which they were not judged with."""
    cursor.execute(f"SELECT {_SUBJECT_VERSION}")
    if not (ids and (version := cursor.fetchone()[0])):
        return set()
    cursor.execute(
        """UPDATE classified_images seen SET subject_version = %(version)s
           WHERE collection_id = %(collection)s AND image_id = ANY(%(ids)s::bigint[])
               AND subject_version IS DISTINCT FROM %(version)s AND EXISTS (
                   SELECT FROM subject_keys WHERE image_id = seen.image_id AND version = %(version)s OFFSET 0)
           RETURNING image_id""",
        {"version": version, "collection": collection_id, "ids": list(ids)},
    )
    return {image_id for (image_id,) in cursor}


def forget_seen(cursor: Cursor, collection_id: int, ids: Collection[int]) -> None:
    if ids:
        cursor.execute(
            "DELETE FROM classified_images WHERE collection_id = %s AND image_id = ANY(%s::bigint[])",
            [collection_id, list(ids)],
        )


def classifiers(cursor: Cursor, collection_id: int) -> Classifiers | None:
    cursor.execute("SELECT * FROM classifiers WHERE collection_id = %s", [collection_id])
    return cursor.row(Classifiers)


def save_classifiers(
    cursor: Cursor, collection_id: int, fitted: Classifiers, examples: int, awaited: list[int]
) -> None:
    discard_model(cursor, collection_id)
    cursor.execute(
        f"""INSERT INTO classifiers (collection_id, examples, awaited, {", ".join(Classifiers._fields)})
            VALUES (%s, %s, %s::bigint[], %s, %s, %s, %s)""",
        [collection_id, examples, awaited, *fitted],
    )


def examples_gained_keys(cursor: Cursor, collection_id: int) -> bool:
    cursor.execute(
        """SELECT FROM classifiers JOIN subject_keys ON image_id = ANY(awaited) AND version = subject_version
           WHERE collection_id = %s LIMIT 1""",
        [collection_id],
    )
    return bool(cursor.rowcount)


def discard_model(cursor: Cursor, collection_id: int) -> None:
    cursor.execute("DELETE FROM classifiers WHERE collection_id = %s", [collection_id])
