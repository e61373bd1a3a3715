"""The background jobs that delete the files of deleted images, and that look for lost files."""

from collections.abc import Callable, Mapping

from vitrail.context import Context
from vitrail.kept import files
from vitrail.store.catalog import kept_images
from vitrail.store.catalog.kept_images import KeptImage
from vitrail.store.jobs import jobs, leases
from vitrail.store.jobs.leases import Lease

_FILES_AT_ONCE = 500


def schedule_cleanup(context: Context) -> None:
    with context.database.transaction() as cursor:
        if kept_images.unused(cursor, 1):
            jobs.ensure(cursor, jobs.NewJob(jobs.Kind.CLEANUP, 0, "deleting"))


def cleanup_step(context: Context, lease: Lease, time_is_up: Callable[[], bool]) -> float:
    with context.database.transaction() as cursor:
        if not (names := kept_images.unused(cursor, _FILES_AT_ONCE)):
            leases.finish(cursor, lease)
            return 0
    storage = files.shared_storage(context)
    storage.each(storage.delete, names)
    with context.database.transaction() as cursor:
        leases.advance(cursor, lease, len(names))
        kept_images.forget_unused(cursor, names)
    return 0


def check_step(context: Context, lease: Lease, time_is_up: Callable[[], bool]) -> float:
    """Where one file is lost, more may be, as after a restore."""
    with context.database.transaction() as cursor:
        if not (kept := kept_images.after(cursor, lease.position, _FILES_AT_ONCE)):
            leases.finish(cursor, lease)
            return 0
    _check(context, kept)
    with context.database.transaction() as cursor:
        leases.advance(cursor, lease, len(kept), max(kept))
    return 0


def look_for_lost(context: Context) -> None:
    """Someone may have put them back."""
    last = 0
    while True:
        with context.database.transaction() as cursor:
            if not (lost := kept_images.after(cursor, last, _FILES_AT_ONCE, only_lost=True)):
                return
        _check(context, lost)
        last = max(lost)


def _check(context: Context, kept: Mapping[int, KeptImage]) -> None:
    storage = files.shared_storage(context)
    lost = storage.each(lambda file: storage.size(file.name) != file.bytes, kept.values())
    with context.database.transaction() as cursor:
        kept_images.set_lost(
            cursor, kept, {image_id for image_id, gone in zip(kept, lost, strict=True) if gone}
        )
