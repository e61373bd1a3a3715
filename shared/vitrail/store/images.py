"""Writing images with their thumbnails and keys."""

import struct
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from psycopg2.extras import execute_values

from vitrail.store.bulk import copy_binary
from vitrail.store.database import Cursor
from vitrail.vision.coefficients import coefficient_key
from vitrail.vision.copy_key import COPY_KEY_VERSION
from vitrail.vision.describe import Description
from vitrail.vision.key import KEY_VERSION


class DescribedFile(NamedTuple):
    digest: bytes
    size: int
    description: Description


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
    _add_descriptions(cursor, {ids[digest]: distinct[digest].description for digest in ids})
    if known := distinct.keys() - ids.keys():
        cursor.execute("SELECT digest, id FROM images WHERE digest = ANY(%s)", [list(known)])
        ids |= {bytes(digest): image_id for digest, image_id in cursor}
    return ids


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


def _add_descriptions(cursor: Cursor, descriptions: Mapping[int, Description]) -> None:
    images = [(struct.pack("!q", image_id), image) for image_id, image in descriptions.items()]
    version, copy_version = struct.pack("!h", KEY_VERSION), struct.pack("!h", COPY_KEY_VERSION)
    copy_binary(cursor, "thumbnails", [(id_, image.thumbnail) for id_, image in images])
    copy_binary(cursor, "search_keys", [(id_, version, _halfvec(image.key)) for id_, image in images])
    copy_binary(
        cursor,
        "copy_keys",
        [(id_, copy_version, _halfvec(image.copy_key), image.signature) for id_, image in images],
    )
    copy_binary(
        cursor,
        "coefficient_keys",
        [(id_, version, _halfvec(coefficient_key(image.coefficients))) for id_, image in images],
    )


def _halfvec(vector: NDArray[np.float32]) -> bytes:
    return struct.pack("!hh", len(vector), 0) + vector.astype(">f2").tobytes()
