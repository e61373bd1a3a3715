"""The folder or bucket that a data set is written to. Its `export.json` says which one it holds."""

import io
import json
import re
import tarfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from vitrail.errors import ConflictError, InputError
from vitrail.storage import open_storage

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MANIFEST = "export.json"

_SPLIT = "(?:(?:train|validation|test)/)?"
_IMAGE = re.compile(rf"{_SPLIT}(?:[^/.][^/]*/)?([0-9]{{9,}})\.\w+")
_OTHER_FILE = re.compile(rf"{_SPLIT}(?:[0-9]{{5}}(?:\.tar|\.parquet|_stats\.json)|metadata\.jsonl)")
_FILES_AT_ONCE = 32


class DatasetFolder:
    def __init__(self, location: str) -> None:
        self._storage = open_storage(location)
        self.location = self._storage.location

    def manifest(self) -> dict[str, Any] | None:
        """None if it is empty. One that holds anything else than an export of ours is refused."""
        try:
            found = json.loads(self._storage.read(MANIFEST) or "null")
        except ValueError:
            found = None
        if isinstance(found, dict) and {"id", "fingerprint", "options", "finished"} <= found.keys():
            return found
        for name, _ in self._storage.listing():
            if not name.startswith("."):
                raise ConflictError(
                    "not_empty",
                    f"{self.location} holds other files, such as {name}. Name a new or empty folder.",
                )
        return None

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        self._storage.write(MANIFEST, iter([json.dumps(manifest, indent=2).encode()]))

    def clear(self, earlier: dict[str, Any]) -> None:
        """Delete the files that an export writes, and no others."""
        self.write_manifest(
            earlier | {"fingerprint": None, "finished": False}
        )  # What is left must not be resumed.
        ours = [
            name
            for name, _ in self._storage.listing()
            if _IMAGE.fullmatch(name) or _OTHER_FILE.fullmatch(name)
        ]
        self._storage.each(self._storage.delete, ours)
        self._storage.remove_empty_folders()

    def contents(self) -> tuple[dict[str, int], set[int]]:
        """The numbers of the unpacked images, after the sizes of the other files."""
        sizes, numbers = {}, set()
        for name, size in self._storage.listing():
            if size and (image := _IMAGE.fullmatch(name)):
                numbers.add(int(image[1]))
            elif _OTHER_FILE.fullmatch(name):
                sizes[name] = size
        return sizes, numbers

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self._storage.write(_checked(name, _OTHER_FILE), chunks)

    def unpack(self, name: str, chunks: Iterable[bytes]) -> None:
        """Write the members of a tar file beside where it would be."""
        with tarfile.open(
            fileobj=io.BufferedReader(_Stream(iter(chunks))), mode="r|", encoding="utf-8"
        ) as archive:
            files = (
                (_checked(name[: name.rfind("/") + 1] + member.name, _IMAGE), file.read())
                for member in archive
                if (file := archive.extractfile(member))
            )
            while batch := list(islice(files, _FILES_AT_ONCE)):
                self._storage.each(lambda file: self._storage.write(*file), batch)


def _checked(name: str, form: re.Pattern[str]) -> str:
    """No name that a server gives may lead out of the folder."""
    if not form.fullmatch(name):
        raise InputError("not_vitrail", f"The server sent a file named {name!r}, which no data set has.")
    return name


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        into, self._rest = memoryview(buffer), self._rest or memoryview(next(self._chunks, b""))
        count = min(len(into), len(self._rest))
        into[:count], self._rest = self._rest[:count], self._rest[count:]
        return count
