"""This machine's copies of segment files, in the temporary folder.

Its processes map the same files, so they share one copy in memory. The folder is disposable: a file that is
missing or damaged is fetched from PostgreSQL again, and without room for it, it is kept in memory.
"""

import fcntl
import hashlib
import logging
import os
import stat
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from vitrail import disk
from vitrail.store.db.database import Cursor
from vitrail.store.index import segments
from vitrail.store.index.ivf import InvertedFile
from vitrail.store.index.keys import Space
from vitrail.store.index.segments import File, Layout

T = TypeVar("T")
Reader = Callable[[Path | bytes], T]

# Another process may know of a newer layout than ours, so a file that is this young is never removed.
_GRACE_SECONDS = 60

_log = logging.getLogger(__name__)


class _UnreadableError(Exception):
    """The file in PostgreSQL is damaged, or has just been replaced."""


class _Opened(NamedTuple):
    file: Any
    path: Path | None
    status: tuple[int, int] | None

    @property
    def is_intact(self) -> bool:
        """A mapping outlives the removal of its file, but not a write to it."""
        return not self.path or _status(self.path) in (self.status, None)


_opened: defaultdict[tuple[str, int], dict[str, _Opened]] = defaultdict(dict)
_lock = threading.Lock()


def open_layout(cursor: Cursor, space: Space) -> tuple[Layout, list[InvertedFile]]:
    """The present layout, with each of its files ready to search."""
    return open_files(cursor, space, InvertedFile)


def open_files(cursor: Cursor, space: Space, read: Reader[T]) -> tuple[Layout, list[T]]:
    """The same for files of any kind. All callers read a space's files in the same way."""
    while True:
        layout = segments.layout(cursor, space)
        try:
            return layout, _open_all(cursor, space, layout.files, read)
        except _UnreadableError as error:
            segments.discard_files(cursor, error.args[0])


def release(cursor: Cursor, space: Space) -> None:
    """Give up this machine's copies for a space that is out of use."""
    with _lock:
        _opened.pop((cursor.url, space.number), None)
        if (folder := _folder(cursor.url, space.number)).exists():
            _remove_others(folder, set())


def _open_all(cursor: Cursor, space: Space, files: list[File], read: Reader[T]) -> list[T]:
    place = cursor.url, space.number
    digests = {file.digest for file in files}
    known = _opened[place]
    if known.keys() != digests or not all(one.is_intact for one in known.values()):
        with _lock:
            folder = _folder(*place)
            known = {key: one for key, one in _opened[place].items() if key in digests and one.is_intact}
            for file in files:
                if file.digest not in known:
                    known[file.digest] = _open(cursor, folder, file, read)
            _opened[place] = known
            _remove_others(folder, digests)
    return [known[file.digest].file for file in files]


def _folder(database: str, space_number: int) -> Path:
    name = f"{hashlib.sha256(database.encode()).hexdigest()[:16]}-{space_number}"
    return disk.temporary_folder() / f"vitrail-index-{os.geteuid()}" / name


def _open(cursor: Cursor, folder: Path, file: File, read: Reader[object]) -> _Opened:
    try:
        try:
            with _locked(folder):
                path = _fetch(cursor, file, folder / file.digest)
                return _Opened(read(path), path, _status(path))
        except OSError as error:
            _log.warning("A part of the search index is kept in memory, as it cannot be saved: %s", error)
            content = b"".join(segments.read_file(cursor, file))
            if hashlib.sha256(content).hexdigest() != file.digest:
                raise _UnreadableError(file.segment_id) from None
            return _Opened(read(content), None, None)
    except RuntimeError:  # Written by a FAISS whose format this one does not know.
        raise _UnreadableError(file.segment_id) from None


def _fetch(cursor: Cursor, file: File, path: Path) -> Path:
    if not _is_sound(path):
        path.unlink(missing_ok=True)  # Other processes may still have it mapped, so it is not overwritten.
        try:
            with path.open("x+b") as created, disk.guarded(created.fileno(), path.parent) as out:
                out.writelines(segments.read_file(cursor, file))
            if not _is_sound(path):
                raise _UnreadableError(file.segment_id)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
    return path


def _is_sound(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == path.name
    return False


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold the folder against this machine's other processes, so that only one of them fetches a file."""
    folder.parent.mkdir(0o700, exist_ok=True)
    status = folder.parent.lstat()
    if (status.st_uid, status.st_mode & ~stat.S_ISGID) != (os.geteuid(), stat.S_IFDIR | 0o700):
        raise PermissionError(f"{folder.parent} is not private to this user.")
    folder.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _remove_others(folder: Path, digests: set[str]) -> None:
    with suppress(OSError), _locked(folder):
        for path in folder.iterdir():
            if path.name not in digests and path.stat().st_mtime < time.time() - _GRACE_SECONDS:
                path.unlink()


def _status(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None
