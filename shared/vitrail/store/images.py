"""Writing images with their thumbnails and keys."""

import struct
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from psycopg2.extras import execute_values

from vitrail.store import key_versions
from vitrail.store.bulk import copy_binary
from vitrail.store.database import Cursor
from vitrail.vision.coefficients import coefficient_key
from vitrail.vision.describe import Description


class DescribedFile(NamedTuple):
    digest: bytes
    size: int
    description: Description
    successor: Description | None = None
    """Under the key version being built, during a rekey."""

    @property
    def versions(self) -> dict[int, Description]:
        return {one.version: one for one in (self.description, self.successor) if one}


def add(cursor: Cursor, files: Iterable[DescribedFile]) -> dict[bytes, int]:
    """Store the files that are new, and return the image id of every digest."""
    # Sorted, or two workers with the same files could wait for each other.
    distinct = dict(sorted({file.digest: file for file in files}.items()))
    if not distinct:
        return {}
    inserted = execute_values(
        cursor,
        """INSERT INTO images (digest, bytes, width, height, format, mc, c, cr, ia, px, m, d) VALUES %s
           ON CONFLICT (digest) DO NOTHING RETURNING digest, id""",
        [_image_row(file) for file in distinct.values()],
        page_size=len(distinct),
        fetch=True,
    )
    ids = {bytes(digest): image_id for digest, image_id in inserted}
    new = [(image_id, distinct[digest]) for digest, image_id in ids.items()]
    copy_binary(
        cursor, "thumbnails", [(struct.pack("!q", id_), file.description.thumbnail) for id_, file in new]
    )
    for version in key_versions.in_use(cursor):
        _add_keys(cursor, {image_id: file.versions[version] for image_id, file in new})
    known = distinct.keys() - ids.keys()
    return ids | ids_of(cursor, known) if known else ids


def ids_of(cursor: Cursor, digests: Iterable[bytes]) -> dict[bytes, int]:
    cursor.execute("SELECT digest, id FROM images WHERE digest = ANY(%s::bytea[])", [list(digests)])
    return {bytes(digest): image_id for digest, image_id in cursor}


def add_missing_keys(cursor: Cursor, version: int, descriptions: Mapping[int, Description]) -> None:
    lacking = key_versions.still_lacking(cursor, version, list(descriptions))
    _add_keys(cursor, {image_id: descriptions[image_id] for image_id in lacking})


def drop_unheld(cursor: Cursor, image_ids: Collection[int]) -> int:
    """Delete those of the images that no row holds, with all that hangs on them, and count them."""
    cursor.execute(
        """DELETE FROM images WHERE id = ANY(%s::bigint[])
               AND NOT EXISTS (SELECT FROM list_rows WHERE image_id = id)""",
        [list(image_ids)],
    )
    return cursor.rowcount


def rough_count(cursor: Cursor) -> int:
    """Exact for a small index. Counting a large one would take longer the larger it is."""
    cursor.execute(
        """SELECT CASE WHEN counted < 20000 THEN counted
               ELSE greatest(counted, pg_stat_get_live_tuples('images'::regclass)) END
           FROM (SELECT count(*) AS counted FROM (SELECT FROM images LIMIT 20000) first) images"""
    )
    return int(cursor.fetchall()[0][0])


def _image_row(file: DescribedFile) -> tuple[object, ...]:
    image, counts = file.description, file.description.coefficients
    return (
        *(file.digest, file.size, image.width, image.height, image.format),
        *(counts.MC, counts.C, counts.CR, counts.IA, counts.PX, counts.M, counts.D),
    )


def _add_keys(cursor: Cursor, descriptions: Mapping[int, Description]) -> None:
    search, copy, coefficient = [], [], []
    for image_id, image in descriptions.items():
        primary_key = (struct.pack("!q", image_id), struct.pack("!h", image.version))
        search.append((*primary_key, _halfvec(image.key)))
        copy.append((*primary_key, _halfvec(image.copy_key), image.signature))
        coefficient.append((*primary_key, _halfvec(coefficient_key(image.coefficients))))
    copy_binary(cursor, "search_keys", search)
    copy_binary(cursor, "copy_keys", copy)
    copy_binary(cursor, "coefficient_keys", coefficient)


def _halfvec(vector: NDArray[np.float32]) -> bytes:
    return struct.pack("!hh", len(vector), 0) + vector.astype(">f2").tobytes()
