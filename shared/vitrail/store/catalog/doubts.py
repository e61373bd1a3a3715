"""The images that release 0.1.0 may have misread."""

from collections.abc import Collection
from itertools import islice

from vitrail.store.catalog import images
from vitrail.store.db.database import Cursor

_THUMBNAILS_AT_ONCE = 200


def doubtful(cursor: Cursor, image_ids: Collection[int]) -> set[int]:
    """Those of the images whose files must be read again. Their thumbnails clear the others for good."""
    if not image_ids:
        return set()
    cursor.execute(
        "SELECT image_id, screened FROM doubtful_images WHERE image_id = ANY(%s::bigint[])", [list(image_ids)]
    )
    found = dict(cursor.fetchall())
    unscreened = (image_id for image_id, screened in found.items() if not screened)
    cleared: set[int] = set()
    while ids := list(islice(unscreened, _THUMBNAILS_AT_ONCE)):
        cleared |= _screen(cursor, ids)
    return found.keys() - cleared


def _screen(cursor: Cursor, ids: list[int]) -> set[int]:
    from vitrail.vision.decode.doubts import may_be_misread  # Most programs that add rows need no decoder.

    thumbnails = images.thumbnails(cursor, ids)
    cleared = {
        image.id
        for image in images.by_id(cursor, ids).values()
        if not may_be_misread(thumbnails[image.id], image.format, image.bytes, image.width * image.height)
    }
    # Another transaction that has a row is about to write the same, and waiting for it could deadlock.
    cursor.execute(
        """WITH free AS (
               SELECT image_id AS id FROM doubtful_images
               WHERE image_id = ANY(%(ids)s::bigint[]) FOR UPDATE SKIP LOCKED),
           cleared AS (
               DELETE FROM doubtful_images USING free WHERE image_id = id AND id = ANY(%(cleared)s::bigint[]))
           UPDATE doubtful_images SET screened = true FROM free
           WHERE image_id = id AND id <> ALL(%(cleared)s::bigint[])""",
        {"ids": ids, "cleared": list(cleared)},
    )
    return cleared
