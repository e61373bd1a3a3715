"""Subject keys, and the models that they came from. Each model has a version of its own."""

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vitrail.store.db.bulk import copy_binary
from vitrail.store.db.database import Cursor
from vitrail.store.index import halfvec, key_versions
from vitrail.store.index.keys import Space
from vitrail.store.jobs.backfills import Backfill
from vitrail.store.jobs.jobs import Kind
from vitrail.vision.key import Key

TABLE = "subject_keys"

_FIRST_NUMBER = 100_000
_COUNTED_EXACTLY = 5_000


class ModelRow(NamedTuple):
    version: int
    fingerprint: str
    name: str
    dimensions: int
    center: bytes | None
    active: bool
    collections: list[str] | None
    """The names of those whose images get keys, or None for all."""

    @property
    def space(self) -> Space:
        return Space(_FIRST_NUMBER + self.version, TABLE, self.version, self.dimensions)


def models(cursor: Cursor) -> list[ModelRow]:
    cursor.execute("SELECT * FROM subject_models ORDER BY version")
    return cursor.rows(ModelRow)


def active_model(cursor: Cursor) -> ModelRow | None:
    """That of the web server that started last. None while the subject key is off."""
    return next((model for model in models(cursor) if model.active), None)


def active(cursor: Cursor) -> Space | None:
    model = active_model(cursor)
    return model.space if model else None


def deactivate(cursor: Cursor) -> None:
    cursor.execute(
        """LOCK subject_models IN SHARE ROW EXCLUSIVE MODE;
           UPDATE subject_models SET active = false WHERE active"""
    )


def activate(
    cursor: Cursor,
    fingerprint: str,
    name: str,
    dimensions: int,
    collections: Sequence[str],
    center: Key | None = None,
) -> int:
    """Returns the model's version. One that was in use before finds its keys again."""
    deactivate(cursor)
    cursor.execute(
        """INSERT INTO subject_models (fingerprint, name, dimensions)
           SELECT %(fingerprint)s, %(name)s, %(size)s
           WHERE NOT EXISTS (SELECT FROM subject_models WHERE fingerprint = %(fingerprint)s);
           UPDATE subject_models SET active = true, name = %(name)s, center = %(center)s,
               collections = %(collections)s
           WHERE fingerprint = %(fingerprint)s RETURNING version""",
        {
            "fingerprint": fingerprint,
            "name": name,
            "center": None if center is None else center.astype("<f4").tobytes(),
            "size": dimensions,
            "collections": list(collections) or None,
        },
    )
    return int(cursor.fetchone().version)


def wanted(cursor: Cursor, model: ModelRow) -> Backfill:
    """The images that still need a key."""
    ids = None
    if model.collections is not None:
        cursor.execute("SELECT id FROM collections WHERE name = ANY(%s)", [model.collections])
        ids = [collection_id for (collection_id,) in cursor]
    return Backfill(Kind.SUBJECT, model.version, key_versions.lacks(TABLE, model.version), ids)


def add(cursor: Cursor, version: int, keys: Mapping[int, Key]) -> None:
    packed = struct.pack("!h", version)
    copy_binary(
        cursor, TABLE, [(struct.pack("!q", id_), packed, halfvec.pack(key)) for id_, key in keys.items()]
    )


def rough_count(cursor: Cursor, version: int) -> int:
    """Exact for a few thousand. Beyond, it counts deleted images until their segments are rebuilt."""
    cursor.execute(
        f"""SELECT CASE WHEN listed > {_COUNTED_EXACTLY} THEN listed
                ELSE (SELECT count(*) FROM {TABLE} WHERE version = %(version)s) END
            FROM (SELECT coalesce(sum(keys), 0) AS listed FROM segments
                  WHERE key_table = '{TABLE}' AND version = %(version)s) segments""",
        {"version": version},
    )
    return int(cursor.fetchone()[0])


def forget(cursor: Cursor, model: ModelRow) -> int:
    """Delete a model that is not in use, and count its keys."""
    cursor.execute("SET LOCAL statement_timeout = 0")
    cursor.execute("DELETE FROM subject_models WHERE version = %s AND NOT active", [model.version])
    if not cursor.rowcount:
        return 0
    cursor.execute(
        f"""DELETE FROM segments WHERE key_table = '{TABLE}' AND version = %(version)s;
            DELETE FROM {TABLE} WHERE version = %(version)s""",
        {"version": model.version},
    )
    return cursor.rowcount
