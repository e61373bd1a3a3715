"""What the sources of a crawl stand for: lists, URLs, image files and folders."""

import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vitrail import disk
from vitrail.client import folders
from vitrail.client.saving import Location
from vitrail.errors import InputError
from vitrail.lists import AmbiguousColumnError, ListReading, read_list
from vitrail.net.urls import parse_url

_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_LIST_NAME = re.compile(r"\.(parquet|csv|tsv|jsonl|ndjson|json|xlsx|xml|txt)(\.gz)?$", re.IGNORECASE)

LIST_OPTIONS = ("column", "id_column", "encoding")
ListOptions = Mapping[str, str | None]


class ListFile(NamedTuple):
    path: Path
    name: str


@dataclass
class Sources:
    lists: list[ListFile] = field(default_factory=list)
    list_urls: list[str] = field(default_factory=list)
    image_urls: list[str] = field(default_factory=list)
    local: list[Path] = field(default_factory=list)
    """Image files, and folders of them."""
    skipped: Counter[str] = field(default_factory=Counter)
    skipped_images: dict[Path, str] | None = None
    """Set it to collect the image files that are skipped, with the reasons. They are then sent as rows."""

    def image_files(self) -> Iterator[Path]:
        for path in self.local:
            yield from folders.images_in(path, self.skipped, self.note_skipped) if path.is_dir() else [path]

    def note_skipped(self, path: Path, reason: str | None = None) -> None:
        if self.skipped_images is not None and (reason := reason or folders.why_skipped(path)):
            self.skipped_images[path] = reason


@contextmanager
def sort_out(
    given: Sequence[Location | Sequence[Location]], *, urls_are_lists: bool = False
) -> Iterator[Sources]:
    arguments = [
        os.fspath(one)
        for group in given
        for one in ([group] if isinstance(group, str | os.PathLike) else group)
    ]
    if not arguments:
        raise InputError("no_such_source", "Give a list, a URL, an image file or a folder.")
    sources = Sources()
    with tempfile.TemporaryDirectory() as scratch:
        for number, argument in enumerate(arguments):
            path = Path(argument).expanduser()
            if _URL.match(argument):
                is_list = _LIST_NAME.search(parse_url(argument).wire.partition("?")[0]) or urls_are_lists
                (sources.list_urls if is_list else sources.image_urls).append(argument)
            elif argument != "-" and not path.exists():
                raise InputError("no_such_source", f"There is no file or folder {argument}.")
            elif argument != "-" and path.is_dir():
                _sort_folder(path, sources)
            elif argument == "-" or not path.is_file():
                sources.lists.append(_drain_pipe(argument, Path(scratch, str(number))))
            elif folders.is_image(path):
                sources.local.append(path)
            else:
                sources.lists.append(ListFile(path, path.name))
        yield sources


@contextmanager
def reading(source: ListFile, options: ListOptions) -> Iterator[ListReading]:
    """Read a list on this machine. Errors name the file."""
    with source.path.open("rb") as file:
        try:
            yield read_list(file, name=source.name, **options)
        except InputError as error:
            hint = " Name it with --column." if isinstance(error, AmbiguousColumnError) else ""
            raise InputError(error.code, f"{source.name}: {error.message}{hint}") from None


def _sort_folder(folder: Path, sources: Sources) -> None:
    """A folder with any image is a folder of images. Otherwise its lists of one format are shards."""
    if next(folders.images_in(folder, Counter()), None):
        sources.local.append(folder)
        return
    files = list(folders.files_in(folder, sources.skipped))
    kinds = {path: found[1].lower() for path in files if (found := _LIST_NAME.search(path.name))}
    if not kinds:
        raise InputError("empty_folder", f"{folder} holds no images and no lists.")
    kind = "parquet" if "parquet" in kinds.values() else Counter(kinds.values()).most_common(1)[0][0]
    shards = [path for path in kinds if kinds[path] == kind]
    sources.lists += [ListFile(path, str(path.relative_to(folder))) for path in shards]
    sources.skipped += Counter({f"not {kind} lists": len(files) - len(shards)})


def _drain_pipe(argument: str, copy: Path) -> ListFile:
    """Lists are read more than once, which a pipe does not allow."""
    with (
        copy.open("w+b") as unguarded,
        disk.guarded(unguarded.fileno(), copy.parent) as file,
        nullcontext(sys.stdin.buffer) if argument == "-" else Path(argument).open("rb") as pipe,
    ):
        shutil.copyfileobj(pipe, file)
    return ListFile(copy, "standard input" if argument == "-" else argument)
