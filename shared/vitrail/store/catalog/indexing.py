"""Writing new images with their thumbnails and keys."""

import struct
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from psycopg2.extras import execute_values

from vitrail.store.catalog import flags, images
from vitrail.store.db.bulk import copy_binary
from vitrail.store.db.database import Cursor
from vitrail.store.index import halfvec, key_versions
from vitrail.vision.describe import Description
from vitrail.vision.key.coefficient_key import coefficient_key


class DescribedFile(NamedTuple):
    digest: bytes
    size: int
    description: Description
    successor: Description | None = None
    """Under the key version being built, during a rekey."""

    @property
    def versions(self) -> dict[int, Description]:
        return {one.version: one for one in (self.description, self.successor) if one}


def add_images(cursor: Cursor, files: Iterable[DescribedFile]) -> dict[bytes, int]:
    """Store the files that are new, and return the image id of every digest."""
    files = list(files)
    ids = add_new_images(cursor, files)
    known = {file.digest for file in files} - ids.keys()
    return ids | images.ids_of(cursor, known) if known else ids


def add_new_images(cursor: Cursor, files: Iterable[DescribedFile]) -> dict[bytes, int]:
    """The same, but it returns only the ids of the new ones."""
    # Sorted, or two workers with the same files could deadlock.
    distinct = dict(sorted({file.digest: file for file in files}.items()))
    if not distinct:
        return {}
    inserted = execute_values(
        cursor,
        f"""INSERT INTO images
               (digest, bytes, width, height, format, frames, standard_bytes, fine_detail,
                mc, c, cr, ia, px, m, d, {flags.COLUMNS})
           VALUES %s ON CONFLICT (digest) DO NOTHING RETURNING digest, id""",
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
    return ids


def add_missing_keys(cursor: Cursor, version: int, descriptions: Mapping[int, Description]) -> None:
    lacking = key_versions.still_lacking(cursor, version, list(descriptions))
    _add_keys(cursor, {image_id: descriptions[image_id] for image_id in lacking})


def _image_row(file: DescribedFile) -> tuple[object, ...]:
    image, counts = file.description, file.description.coefficients
    return (
        *(
            file.digest,
            file.size,
            image.width,
            image.height,
            image.format,
            image.frames,
            image.standard_bytes,
            image.fine_detail,
        ),
        *(counts.MC, counts.C, counts.CR, counts.IA, counts.PX, counts.M, counts.D),
        *flags.as_values(image.flag_scores),
    )


def _add_keys(cursor: Cursor, descriptions: Mapping[int, Description]) -> None:
    search, copy, coefficient = [], [], []
    for image_id, image in descriptions.items():
        primary_key = (struct.pack("!q", image_id), struct.pack("!h", image.version))
        search.append((*primary_key, halfvec.pack(image.key)))
        copy.append((*primary_key, halfvec.pack(image.copy_key), image.signature))
        coefficient.append((*primary_key, halfvec.pack(coefficient_key(image.coefficients))))
    copy_binary(cursor, "search_keys", search)
    copy_binary(cursor, "copy_keys", copy)
    copy_binary(cursor, "coefficient_keys", coefficient)
