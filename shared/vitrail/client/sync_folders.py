"""What a sync must know about the folders that it reads: a file out of sight has not been removed."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from vitrail.client import folders
from vitrail.client.reporter import Reporter
from vitrail.client.sources import Sources
from vitrail.errors import InputError


def describe_folders(sources: Sources, reporter: Reporter) -> dict[str, list[str]]:
    """The fields with which a sync is closed, once its files are sent. Raises if a part could not be read."""
    read, unread = [], [folders.full_path(path).as_uri() for path in sources.skipped_images or ()]
    for root in filter(Path.is_dir, sources.local):
        read.append(_folder_label(root))
        for folder, is_empty in _subfolders(root):
            if folder.is_symlink():
                read.append(_folder_label(folder))
                is_empty = not next(folders.images_in(folder, Counter()), None)
            if is_empty:
                unread.append(_folder_label(folder))
                reporter.note(
                    f"{folder} has no images and may be unmounted. Any that it had stay until it is deleted."
                )
    if sources.skipped[folders.UNREADABLE] or not all(path.exists() for path in sources.local):
        _refuse("Some files, links or folders cannot be read")
    return {"folders": read, "unread": unread}


def _subfolders(root: Path) -> Iterator[tuple[Path, bool]]:
    """Each folder from `root` down, and whether it is empty."""

    def on_error(error: OSError) -> None:
        _refuse(f"{error.filename} cannot be read ({error.strerror})")

    for parent, subfolders, names in folders.walk(root, on_error):
        visible = [parent / name for name in names if not name.startswith(".")]
        if broken := next((path for path in visible if not path.exists()), None):
            _refuse(f"The link {broken} leads nowhere")
        yield parent, not (visible or subfolders)


def _folder_label(folder: Path) -> str:
    return folder.resolve().as_uri().removesuffix("/") + "/"


def _refuse(reason: str) -> NoReturn:
    raise InputError("unreadable", f"{reason}, so the sync removed nothing.")
