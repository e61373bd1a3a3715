"""Segments: the immutable parts of the search index, each for a set of images in one key space.

Storing keys adds an unbuilt segment, which only names their images. Searches scan the keys of these, the
*tail*, in PostgreSQL. Workers replace segments by fewer, built ones, whose files are stored here too.
"""

import hashlib
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vitrail.store.db import reserve
from vitrail.store.db.bulk import copy_binary
from vitrail.store.db.database import Cursor
from vitrail.store.index import halfvec
from vitrail.store.index.ivf import BuiltFile, Ids, StoredKeys
from vitrail.store.index.keys import Space

_IN_SPACE = "key_table = %(table)s AND version = %(version)s"
_SAMPLE = 128
_KEYS_AT_ONCE = 50_000
_BYTES_AT_ONCE = 4 * 2**20


class Segment(NamedTuple):
    id: int
    keys: int
    """Some may have been deleted since."""
    built: bool


class File(NamedTuple):
    segment_id: int
    crowded: bool
    keys: int
    digest: str


class Layout(NamedTuple):
    """One moment of a space's index. Each key is in a file or in the tail."""

    files: list[File]
    tail: str | None
    """The ids of its images, as a multirange."""


def layout(cursor: Cursor, space: Space) -> Layout:
    cursor.execute(
        f"""SELECT (SELECT json_agg(json_build_array(id, crowded, f.keys, digest) ORDER BY id, crowded)
                    FROM segments JOIN segment_files f ON id = segment_id WHERE {_IN_SPACE}),
                (SELECT range_agg(image_ids)::text FROM segments WHERE {_IN_SPACE} AND NOT built)""",
        space._asdict(),
    )
    files, tail = cursor.fetchone()
    return Layout([File(*file) for file in files or ()], tail)


def keys_in(space: Space, ranges: str) -> str:
    """The keys of the images in a multirange, as a table. OFFSET 0 keeps it one index scan a range."""
    return f"""unnest({ranges}::int8multirange) span, LATERAL (
        SELECT image_id, key FROM {space.table}
        WHERE image_id >= lower(span) AND image_id < upper(span) AND version = {space.version} OFFSET 0) k"""


def listed(cursor: Cursor, space: Space) -> list[Segment]:
    cursor.execute(f"SELECT id, keys, built FROM segments WHERE {_IN_SPACE} ORDER BY id", space._asdict())
    return cursor.rows(Segment)


def thinned(cursor: Cursor, space: Space) -> list[int]:
    """The segments with a file that has lost about a third of its images."""
    cursor.execute(
        f"""SELECT DISTINCT id FROM segments JOIN segment_files ON id = segment_id
            WHERE {_IN_SPACE} AND 0.7 * cardinality(sample) > (
                SELECT count(*) FROM {space.table} WHERE image_id = ANY(sample) AND version = %(version)s)""",
        space._asdict(),
    )
    return [segment_id for (segment_id,) in cursor]


def read_keys(cursor: Cursor, space: Space, segment_ids: Sequence[int]) -> tuple[Ids, StoredKeys]:
    """The keys that the segments' images still have, in order of id."""
    cursor.execute(
        """SELECT range_agg(int8range(start, least(start + %(step)s, upper(span))))::text
           FROM unnest((SELECT range_agg(image_ids) FROM segments WHERE id = ANY(%(ids)s))) span,
               generate_series(lower(span), upper(span) - 1, %(step)s) start
           GROUP BY start / %(step)s ORDER BY start / %(step)s""",
        {"ids": list(segment_ids), "step": _KEYS_AT_ONCE},
    )
    record = np.dtype([("id", ">i8"), *halfvec.layout(space.dimensions)])
    ids, keys = [np.empty(0, np.int64)], [np.empty((0, space.dimensions), np.float16)]
    for (ranges,) in cursor.fetchall():
        cursor.execute(
            f"SELECT string_agg(int8send(image_id) || halfvec_send(key), '') FROM {keys_in(space, '%s')}",
            [ranges],
        )
        records = np.frombuffer(cursor.fetchone()[0] or b"", record)
        ids.append(records["id"].astype(np.int64))
        keys.append(records["key"].astype(np.float16))
    return np.concatenate(ids), np.concatenate(keys)


def replace(cursor: Cursor, space: Space, segment_ids: Sequence[int], files: Sequence[BuiltFile]) -> None:
    """Put one built segment in the place of these. Without files, they just go."""
    reserve.require(cursor, sum(len(file.content) for file in files))
    cursor.execute(
        """WITH old AS (DELETE FROM segments WHERE id = ANY(%(ids)s) RETURNING image_ids)
           INSERT INTO segments (key_table, version, keys, built, image_ids)
           SELECT %(table)s, %(version)s, %(keys)s, true, range_agg(image_ids) FROM old
           HAVING count(*) > 0 AND %(keys)s > 0 RETURNING id""",
        space._asdict() | {"ids": list(segment_ids), "keys": sum(len(file.ids) for file in files)},
    )
    if not (segment := cursor.fetchone()):
        return
    for crowded, ids, content in files:
        digest = hashlib.sha256(content).hexdigest()
        sample = np.random.default_rng(0).choice(ids, min(_SAMPLE, len(ids)), replace=False)
        numbers = struct.pack("!q", segment.id), struct.pack("!?", crowded), struct.pack("!i", len(ids))
        copy_binary(
            cursor,
            "segment_files (segment_id, crowded, keys, digest, content)",
            [(*numbers, digest.encode(), content)],
        )
        cursor.execute(
            "UPDATE segment_files SET sample = %s WHERE (segment_id, crowded) = %s",
            [sample.tolist(), (segment.id, crowded)],
        )


def read_file(cursor: Cursor, file: File) -> Iterator[memoryview]:
    """Its content in pieces. They end early if the segment has been replaced."""
    for start in range(1, 2**30, _BYTES_AT_ONCE):
        cursor.execute(
            "SELECT substring(content FROM %s FOR %s) FROM segment_files WHERE (segment_id, crowded) = %s",
            [start, _BYTES_AT_ONCE, (file.segment_id, file.crowded)],
        )
        if not ((row := cursor.fetchone()) and row[0]):
            return
        yield row[0]


def discard_files(cursor: Cursor, segment_id: int) -> None:
    """Put a segment back in the tail, from where it is built again."""
    cursor.execute(
        """UPDATE segments SET built = false WHERE id = %(id)s;
           DELETE FROM segment_files WHERE segment_id = %(id)s""",
        {"id": segment_id},
    )


def delete_all(cursor: Cursor, space: Space) -> None:
    cursor.execute(f"DELETE FROM segments WHERE {_IN_SPACE}", space._asdict())
