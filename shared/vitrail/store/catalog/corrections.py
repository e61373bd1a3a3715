"""Putting right the images that release 0.1.0 misread, when their files come again."""

from collections.abc import Iterable

import numpy as np

from vitrail.store.catalog import collections, images, indexing
from vitrail.store.catalog.indexing import DescribedFile
from vitrail.store.classes import members as class_members
from vitrail.store.classes import sweeps
from vitrail.store.db.database import Cursor
from vitrail.store.duplicates import changes as duplicate_changes
from vitrail.vision.decode import decode_thumbnail


def due(cursor: Cursor, files: Iterable[DescribedFile]) -> dict[int, DescribedFile]:
    """The files that are stored as doubtful images, by image id. A JPEG never is."""
    by_digest = {file.digest: file for file in files if file.description.format != "jpeg"}
    if not by_digest:
        return {}
    cursor.execute(
        "SELECT id, digest FROM images JOIN doubtful_images ON image_id = id WHERE digest = ANY(%s::bytea[])",
        [list(by_digest)],
    )
    return {image_id: by_digest[bytes(digest)] for image_id, digest in cursor}


def correct(cursor: Cursor, files: Iterable[DescribedFile]) -> None:
    """The caller holds the catalog lock, exclusively."""
    files_by_id = due(cursor, files)
    stored, thumbnails = images.by_id(cursor, list(files_by_id)), images.thumbnails(cursor, list(files_by_id))
    for image_id, file in files_by_id.items():
        old, new = stored[image_id], file.description
        same_size = (old.width, old.height, old.format) == (new.width, new.height, new.format)
        if same_size and np.array_equal(
            decode_thumbnail(thumbnails[image_id]), decode_thumbnail(new.thumbnail)
        ):
            _complete(cursor, image_id, file)
        else:
            _replace(cursor, old, file)


def _complete(cursor: Cursor, image_id: int, file: DescribedFile) -> None:
    """The picture was right, so id and keys stay. It gains its frame count and its alpha channel."""
    cursor.execute(
        """UPDATE images SET frames = %(frames)s WHERE id = %(id)s;
           UPDATE thumbnails SET jpeg = %(jpeg)s WHERE image_id = %(id)s AND jpeg <> %(jpeg)s;
           DELETE FROM doubtful_images WHERE image_id = %(id)s""",
        {"id": image_id, "frames": file.description.frames, "jpeg": file.description.thumbnail},
    )
    # Duplicates jobs judged it without knowing that. It is a newcomer to their next run.
    duplicate_changes.add(cursor, file.digest)
    cursor.execute(
        """DELETE FROM duplicate_pairs WHERE %(id)s IN (low, high);
           DELETE FROM duplicate_members WHERE image_id = %(id)s""",
        {"id": image_id},
    )


def _replace(cursor: Cursor, old: images.ImageRow, file: DescribedFile) -> None:
    """An id's keys never change, so a new image takes over. Verdicts and classes go with the old one."""
    cursor.execute("UPDATE images SET digest = int8send(id) WHERE id = %s", [old.id])  # Frees the digest.
    new_id = indexing.add_images(cursor, [file])[file.digest]
    cursor.execute(
        """UPDATE images SET created_at = %(created)s WHERE id = %(new)s;
           UPDATE urls SET image_id = %(new)s WHERE image_id = %(old)s;
           WITH moved AS (
               UPDATE list_rows SET image_id = %(new)s WHERE image_id = %(old)s RETURNING collection_id)
           SELECT DISTINCT collection_id FROM moved""",
        {"old": old.id, "new": new_id, "created": old.created_at},
    )
    changed = [collection_id for (collection_id,) in cursor]
    for collection_id in class_members.copy_examples(cursor, old.id, new_id):
        sweeps.discard_model(cursor, collection_id)
    images.drop_unheld(cursor, [old.id])
    collections.mark_changed(cursor, changed)
