"""The reserve: free space that nothing of ours may take, so that PostgreSQL can still search and delete.

This module measures it and guards temporary files. `store.db.reserve` guards the tables.
"""

import errno
import io
import os
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

MIB = 2**20

FULL = (
    "The disk that PostgreSQL writes to is full, so nothing can be added. "
    "Make room, and crawls and jobs go on by themselves."
)


def reserve_bytes(disk_bytes: int) -> int:
    """A hundredth of the disk, from 128 MiB to 1 GiB, and never over half of it."""
    return min(max(disk_bytes // 100, 128 * MIB), 1024 * MIB, disk_bytes // 2)


def free_bytes(folder: Path | None) -> int | None:
    return shutil.disk_usage(folder).free if folder and folder.exists() else None


def room(folder: Path) -> int:
    """Free bytes beyond the reserve. Negative once the reserve is in use."""
    usage = shutil.disk_usage(folder)
    return usage.free - reserve_bytes(usage.total)


def is_full(folder: Path | None) -> bool:
    return folder is not None and folder.exists() and room(folder) <= 0


def temporary_folder() -> Path:
    return Path(tempfile.gettempdir())


def temporary_file() -> BinaryIO:
    """A file without a name, whose writes fail at the reserve. Its disk may well be PostgreSQL's."""
    with tempfile.TemporaryFile() as file:
        return guarded(file.fileno(), temporary_folder())


class SpooledFile(tempfile.SpooledTemporaryFile[bytes]):
    """In memory until it is larger than `max_size` or is rolled over, and then a `temporary_file`."""

    _file: BinaryIO

    def rollover(self) -> None:
        if isinstance(memory := self._file, io.BytesIO):
            self._file = temporary_file()
            self._file.write(memory.getvalue())
            self._file.seek(memory.tell())


def guarded(descriptor: int, folder: Path, *, may_take: int = 0) -> BinaryIO:
    """A copy of an open file in `folder`. Its writes fail once they would take more of the reserve."""
    return cast(BinaryIO, _Buffer(_GuardedFile(descriptor, folder, may_take), 256 * 1024))


class _Buffer(io.BufferedRandom):
    def close(self) -> None:
        """Closing writes what is buffered. After a refusal that would only fail a second time."""
        if cast(_GuardedFile, self.raw).refused:
            self.raw.close()
        super().close()


class _GuardedFile(io.FileIO):
    def __init__(self, descriptor: int, folder: Path, may_take: int) -> None:
        super().__init__(os.dup(descriptor), "r+")
        self._folder = folder
        self._may_take = may_take
        self.refused = False

    def write(self, data: "ReadableBuffer", /) -> int:
        self.refused = memoryview(data).nbytes > room(self._folder) + self._may_take
        if self.refused:
            raise OSError(errno.ENOSPC, f"The disk of {self._folder} is full, but for a small reserve")
        return super().write(data)
