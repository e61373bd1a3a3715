"""The storage of kept images, which the web server and every worker must share."""

import functools
import secrets
from collections.abc import Mapping
from contextlib import suppress

from vitrail.context import Context
from vitrail.errors import InputError, UnavailableError
from vitrail.storage import Storage, open_storage
from vitrail.store.catalog import images, kept_images
from vitrail.store.catalog.kept_images import KeptImage
from vitrail.store.jobs import jobs
from vitrail.vision.decode import copying

# Only the web server creates it. A worker that does not find it would write where nobody reads.
_MARKER = "vitrail.txt"
_MARKER_TEXT = b"Vitrail keeps images here. Its database says which file is which.\n"
_SIDE_ON_PAGES = 1024

_opened = functools.cache(open_storage)


def storage_of(context: Context) -> Storage:
    if not context.settings.storage:
        raise UnavailableError("no_storage", "Images cannot be kept, because VITRAIL_STORAGE is not set.")
    try:
        return _opened(context.settings.storage)
    except InputError as error:  # It is the server's setting, and no fault of a request or a URL.
        raise UnavailableError(error.code, error.message) from None


def prepare(context: Context) -> None:
    """Make sure that images can be kept, before a crawl asks for it."""
    storage = storage_of(context)
    if storage.read(_MARKER) is None:
        storage.write(_MARKER, _MARKER_TEXT)


def shared_storage(context: Context) -> Storage:
    """The storage, if it is the one that the web server has prepared."""
    storage = storage_of(context)
    if storage.read(_MARKER) is None:
        raise UnavailableError(
            "storage_not_shared",
            f"The kept images are not in {storage.location}, which has no {_MARKER}. The web server and all "
            "workers need the same VITRAIL_STORAGE: a folder that they share, or s3://BUCKET/PREFIX.",
        )
    return storage


def try_writing(storage: Storage) -> None:
    name = new_name("txt")
    storage.write(name, _MARKER_TEXT)
    storage.delete(name)


def new_name(ending: str) -> str:
    """A name is never used twice, so deleting an old file cannot hit a new one."""
    name = secrets.token_hex(16)
    return f"{name[:2]}/{name[2:]}.{ending}"


def read(context: Context, storage: Storage, wanted: Mapping[int, KeptImage]) -> dict[int, bytes]:
    """The files by image id. One that is gone or cut short is left out, and marked as lost."""
    contents = storage.each(storage.read, [file.name for file in wanted.values()])
    found = {
        image_id: content
        for (image_id, file), content in zip(wanted.items(), contents, strict=True)
        if content is not None and len(content) == file.bytes
    }
    if lost := wanted.keys() - found.keys():
        shared_storage(context)
        with context.database.transaction() as cursor:
            if kept_images.set_lost(cursor, wanted, lost):
                jobs.ensure(cursor, jobs.NewJob(jobs.Kind.KEPT_CHECK, 0, "checking"))
    return found


def sharpest_picture(context: Context, image_id: int) -> bytes:
    """A JPEG without metadata: from the kept file where it can be read, and otherwise the thumbnail."""
    with context.database.transaction() as cursor:
        image, thumbnail = images.get(cursor, image_id), images.thumbnail(cursor, image_id)
        file = kept_images.of_image(cursor, image_id)
    if file and copying.is_sharper_than_thumbnail(image.width, image.height, file.size):
        with suppress(UnavailableError):
            if found := read(context, storage_of(context), {image_id: file}):
                return copying.copy_of(found[image_id], _SIDE_ON_PAGES).content
    return thumbnail
