"""Collections."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import psycopg2.errors

from vitrail.errors import ConflictError, NotFoundError
from vitrail.store.catalog import image_counts
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import backfills, jobs
from vitrail.store.jobs.jobs import Kind, NewJob


class CollectionRow(NamedTuple):
    id: int
    name: str
    created_at: datetime
    objects: bool
    crawls: int


def find(cursor: Cursor, name: str) -> int:
    cursor.execute("SELECT id FROM collections WHERE name = %s", [name])
    for (collection_id,) in cursor:
        return int(collection_id)
    if cursor.redaction:  # A name that holds a secret goes by the form in which it is shown.
        cursor.execute("SELECT name, id FROM collections")
        if shown := dict(cursor.fetchall()).get(name):
            return int(shown)
    raise _missing(name)


def _missing(name: str) -> NotFoundError:
    return NotFoundError("unknown_collection", f"There is no collection {name!r}.")


def create(cursor: Cursor, name: str) -> None:
    cursor.execute("INSERT INTO collections (name) VALUES (%s) ON CONFLICT DO NOTHING", [name])
    if not cursor.rowcount:
        raise _taken(name)


def rename(cursor: Cursor, collection_id: int, name: str) -> None:
    try:
        cursor.execute("UPDATE collections SET name = %s WHERE id = %s", [name, collection_id])
    except psycopg2.errors.UniqueViolation:
        raise _taken(name) from None


def with_objects(cursor: Cursor) -> list[int]:
    cursor.execute("SELECT id FROM collections WHERE objects")
    return [collection_id for (collection_id,) in cursor]


def set_objects(cursor: Cursor, collection_id: int, on: bool) -> None:
    """Steps under way, which go by the collections as they were, become void."""
    cursor.execute(
        "UPDATE collections SET objects = %s WHERE id = %s AND objects <> %s", [on, collection_id, on]
    )
    if not cursor.rowcount:
        return
    backfills.forget(cursor, Kind.OBJECTS, 0)
    jobs.delete(cursor, Kind.OBJECTS, 0)
    if not on or jobs.find(cursor, Kind.OBJECTS_OFF, 0):
        jobs.restart(cursor, NewJob(Kind.OBJECTS_OFF, 0, "deleting"))


def _taken(name: str) -> ConflictError:
    return ConflictError("collection_exists", f"There is already a collection {name!r}.")


def delete(cursor: Cursor, collection_id: int) -> bool:
    """Delete it unless it has a crawl, and say whether it is gone."""
    cursor.execute("SELECT FROM collections WHERE id = %s FOR UPDATE", [collection_id])
    if crawl_ids(cursor, collection_id):
        return False
    set_objects(cursor, collection_id, False)  # Other collections may keep some of its images.
    cursor.execute("DELETE FROM collections WHERE id = %s", [collection_id])
    image_counts.forget(cursor, collection_id)
    return True


def revision(cursor: Cursor, collection_id: int) -> int:
    """It rises whenever the collection gains or loses an image."""
    cursor.execute("SELECT revision FROM collections WHERE id = %s", [collection_id])
    return next((revision for (revision,) in cursor), 0)


def mark_changed(cursor: Cursor, collection_ids: Iterable[int]) -> None:
    """Raise the revisions. To avoid deadlocks, do it before changing a crawl's counts or an origin queue."""
    for collection_id in sorted(set(collection_ids)):
        cursor.execute("UPDATE collections SET revision = revision + 1 WHERE id = %s", [collection_id])


def ids(cursor: Cursor) -> list[int]:
    cursor.execute("SELECT id FROM collections")
    return [collection_id for (collection_id,) in cursor]


def crawl_ids(cursor: Cursor, collection_id: int) -> list[int]:
    cursor.execute("SELECT id FROM crawls WHERE collection_id = %s ORDER BY id", [collection_id])
    return [crawl_id for (crawl_id,) in cursor]


def listed(cursor: Cursor, name: str | None = None) -> list[CollectionRow]:
    """All collections, or the one with this name."""
    cursor.execute(
        """SELECT id, name, created_at, objects, (SELECT count(*) FROM crawls WHERE collection_id = c.id)
           FROM collections c WHERE %(name)s IS NULL OR name = %(name)s ORDER BY lower(name), name""",
        {"name": name},
    )
    if name and not cursor.rowcount:
        raise _missing(name)
    return [CollectionRow(*row) for row in cursor]
