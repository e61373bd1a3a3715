"""The local features of the images in collections that have objects on: one row an image."""

import struct
from collections.abc import Mapping, Sequence

import numpy as np

from vitrail.store.catalog import collections
from vitrail.store.db.bulk import copy_binary
from vitrail.store.db.database import Cursor
from vitrail.store.index import key_versions, segments
from vitrail.store.index.ivf import BuiltFile
from vitrail.store.index.keys import OBJECTS
from vitrail.store.jobs import backfills
from vitrail.store.jobs.backfills import Backfill
from vitrail.store.jobs.jobs import Kind
from vitrail.vision.objects.features import FEATURE, Features
from vitrail.vision.objects.postings import write_postings


def searchable(image_id: str) -> str:
    """The SQL condition that a collection with objects on holds an image."""
    return f"""EXISTS (SELECT FROM list_rows held WHERE held.image_id = {image_id}
                   AND held.collection_id = ANY(ARRAY(SELECT id FROM collections WHERE objects)) OFFSET 0)"""


def wanted(cursor: Cursor) -> Backfill:
    """The images that should have features. Its `collections` are those that have objects on."""
    lacks = key_versions.lacks(OBJECTS.table, OBJECTS.version)
    return Backfill(Kind.OBJECTS, 0, lacks, collections.with_objects(cursor))


def pending(cursor: Cursor) -> int:
    backfill = wanted(cursor)
    return backfills.pending(cursor, backfill) if backfill.collections else 0


def add(cursor: Cursor, features: Mapping[int, Features]) -> None:
    rows = [
        (struct.pack("!q", image_id), struct.pack("!h", OBJECTS.version), one.tobytes())
        for image_id, one in features.items()
    ]
    copy_binary(cursor, "object_keys (image_id, version, key)", rows)


def read(cursor: Cursor, ranges: str | None) -> dict[int, Features]:
    """Of the images in a multirange."""
    cursor.execute(f"SELECT image_id, key FROM {segments.keys_in(OBJECTS, '%s')}", [ranges])
    return {image_id: np.frombuffer(key, FEATURE) for image_id, key in cursor}


def in_segments(cursor: Cursor, segment_ids: Sequence[int]) -> dict[int, Features]:
    cursor.execute("SELECT range_agg(image_ids)::text FROM segments WHERE id = ANY(%s)", [list(segment_ids)])
    return read(cursor, cursor.fetchone()[0])


def build(features: Mapping[int, Features]) -> BuiltFile:
    ids = list(features)
    return BuiltFile(False, np.array(ids, np.int64), write_postings(ids, list(features.values())))


def delete_unwanted(cursor: Cursor, after: int, count: int) -> int | None:
    """Among the next images with features, delete those that need none. Returns the last, if there is any."""
    cursor.execute(
        f"""WITH next AS (SELECT image_id FROM object_keys WHERE image_id > %s ORDER BY image_id LIMIT %s),
                gone AS (DELETE FROM object_keys k WHERE image_id = ANY(ARRAY(TABLE next))
                         AND NOT {searchable("k.image_id")})
            SELECT max(image_id) FROM next""",
        [after, count],
    )
    return next(last for (last,) in cursor)  # type: ignore[no-any-return]
