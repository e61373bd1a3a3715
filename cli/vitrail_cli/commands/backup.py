"""`vitrail backup` and `vitrail restore`. They talk to PostgreSQL, not to the web server."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from vitrail import disk
from vitrail.errors import InputError, UnavailableError
from vitrail_cli.commands.serve import data_option
from vitrail_cli.output import progress, say

if TYPE_CHECKING:
    from vitrail.store.db.database import Database


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_option
def backup(file: Path, data: Path | None) -> None:
    """Write the whole index to one file, whether or not Vitrail is running. Kept images are not in it.

    \b
    Example:
      vitrail backup ~/backups/vitrail.zip
    """
    from vitrail.store.db.backups import write_backup
    from vitrail_cli.stack.lone_database import reach_database

    if not file.parent.is_dir():
        raise InputError("no_such_folder", f"There is no folder {file.parent}.")
    if file.exists() and not file.is_file():
        raise InputError("bad_out", f"{file} is a pipe or a device. A backup goes to an ordinary file.")
    # An earlier backup of the same name stays until this one is whole and on disk.
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=file.parent) as folder:
        draft = Path(folder, file.name)
        draft.touch(0o600)
        with (
            reach_database(data, create=False) as database,
            _open_draft(draft, database.disk) as out,
            progress("Tables") as update,
        ):
            manifest = write_backup(database, out, update)
            out.flush()
            os.fsync(out.fileno())
            kept = _kept_images(database, data)
        draft.replace(file)
    say(f"Wrote {manifest.rows['images']:,} images to {file} ({file.stat().st_size / 1e6:,.1f} MB).")
    say("It holds their thumbnails, keys and lists, and all classes, decisions and crawls.")
    if kept:
        say(f"It does not hold the {kept}. Copy those as well.")


def _kept_images(database: "Database", data: Path | None) -> str | None:
    """How many there are, and where."""
    from vitrail.store.catalog import kept_images
    from vitrail_cli.stack.data_folder import DataFolder

    with database.transaction() as cursor:
        count, size = kept_images.totals(cursor)
    storage = os.environ.get("VITRAIL_STORAGE") or DataFolder(data).images
    return f"{count:,} kept images ({size / 1e6:,.1f} MB), which belong in {storage}" if count else None


@contextmanager
def _open_draft(draft: Path, database_disk: Path | None) -> Iterator[BinaryIO]:
    """On PostgreSQL's own disk, a backup may take half of the reserve."""
    size = shutil.disk_usage(draft).total
    with draft.open("r+b") as file:
        # By size, since a container sees one disk as several devices.
        if database_disk is None or shutil.disk_usage(database_disk).total != size:
            yield file
            return
        try:
            with disk.guarded(file.fileno(), draft.parent, may_take=disk.reserve_bytes(size) // 2) as guarded:
                yield guarded
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            message = "The backup would fill the disk that PostgreSQL writes to. Name a file on another disk."
            raise UnavailableError("disk_full", message) from None


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_option
def restore(file: Path, data: Path | None) -> None:
    """Load a backup into a new data folder or an empty database.

    \b
    Examples:
      vitrail restore vitrail.zip --data ~/restored
      VITRAIL_DATABASE_URL=postgresql://db.example/vitrail vitrail restore vitrail.zip
    """
    from vitrail.store.db.backups import restore_backup
    from vitrail_cli.stack.lone_database import reach_database

    with (
        reach_database(data, create=True) as database,
        file.open("rb") as source,
        progress("Tables") as update,
    ):
        manifest = restore_backup(database, source, update)
        kept = _kept_images(database, data)
    say(f"Restored {manifest.rows['images']:,} images.")
    if kept:
        say(f"A backup does not hold the {kept}. Copy them there.")
