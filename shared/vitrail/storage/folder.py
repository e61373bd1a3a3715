"""Files in a folder. Its disk may be PostgreSQL's, so writes stop at the reserve."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vitrail import disk
from vitrail.storage.base import Answer, Given, Storage


class Folder(Storage):
    def __init__(self, path: Path) -> None:
        self._path = path
        self.location = str(path)
        self._unchecked_room = 0

    def read(self, name: str) -> bytes | None:
        with self._explained("read from"), suppress(FileNotFoundError):
            return (self._path / name).read_bytes()
        return None

    def size(self, name: str) -> int | None:
        with self._explained("read from"), suppress(FileNotFoundError):
            return (self._path / name).stat().st_size
        return None

    def write(self, name: str, content: bytes | Iterable[bytes]) -> None:
        path = self._path / name
        draft = path.with_name(f".{path.name}.part")
        with self._explained("write to"):
            if not path.parent.is_dir():
                path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    file.writelines(
                        map(self._within_room, [content] if isinstance(content, bytes) else content)
                    )
                    if not isinstance(
                        content, bytes
                    ):  # For each of many small files, this would be too slow.
                        file.flush()
                        os.fsync(file.fileno())
                draft.replace(path)
            except BaseException:
                draft.unlink(missing_ok=True)
                raise

    def delete(self, name: str) -> None:
        path = self._path / name
        with self._explained("delete from"):
            path.unlink(missing_ok=True)
            path.with_name(f".{path.name}.part").unlink(missing_ok=True)

    def remove_empty_folders(self) -> None:
        for folder in sorted(self._path.rglob("*/"), reverse=True):
            with suppress(OSError):
                folder.rmdir()

    def listing(self) -> Iterator[tuple[str, int]]:
        with self._explained("read from"):
            for folder, _, names in os.walk(self._path):
                within = Path(folder).relative_to(self._path)
                for name in names:
                    with suppress(FileNotFoundError):
                        yield (within / name).as_posix(), Path(folder, name).stat().st_size

    def each(self, action: Callable[[Given], Answer], given: Iterable[Given]) -> list[Answer]:
        return list(map(action, given))

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._failure(verb, error.strerror or str(error)) from error

    def _within_room(self, chunk: bytes) -> bytes:
        """The disk is asked again after each MiB."""
        if len(chunk) >= self._unchecked_room:
            room = disk.room(self._path)
            if len(chunk) >= room:
                raise OSError(errno.ENOSPC, "its disk is full, but for a small reserve")
            self._unchecked_room = min(room, disk.MIB)
        self._unchecked_room -= len(chunk)
        return chunk
