"""Finding the images in a folder."""

import mimetypes
import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from vitrail.errors import InputError
from vitrail.vision.decode.formats import recognize
from vitrail.wording import counted

UNREADABLE = "unreadable"

_HEAD_BYTES = 4096

OnSkip = Callable[[Path], object]


def is_image(path: Path) -> bool:
    """Judged by content, whatever the name says."""
    with path.open("rb") as file:
        try:
            recognize(file.read(_HEAD_BYTES))
        except InputError:
            return False
    return True


def full_path(file: Path) -> Path:
    """The path under which a file is indexed. A link to a file keeps its own name."""
    return file.parent.resolve() / file.name


def why_skipped(path: Path) -> str | None:
    """The reason that a walk left out an image file. None for a file of another kind."""
    is_named_as_image = (mimetypes.guess_type(path.name)[0] or "").startswith("image/")
    if not path.is_file():
        return "It is a broken link, or not a regular file." if is_named_as_image else None
    try:
        with path.open("rb") as file:
            recognize(file.read(_HEAD_BYTES))
    except OSError as error:
        return f"It cannot be read: {error.strerror}." if is_named_as_image else None
    except InputError as error:
        # macOS keeps a photo's attributes in a hidden file of the same name.
        is_named_as_image &= not path.name.startswith("._")
        return error.message if is_named_as_image or error.code == "unsupported_format" else None
    return "It is a hidden file." if path.name.startswith(".") else "It could not be read."


def walk(folder: Path, on_error: Callable[[OSError], object]) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Each visible folder once, in order of name, with its visible subfolders and all its other names."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if (real := os.path.realpath(parent)) in seen:  # A link has led back here.
            folders.clear()
            continue
        seen.add(real)
        yield Path(parent), folders, sorted(names)


def files_in(folder: Path, skipped: Counter[str], on_skip: OnSkip = lambda _: None) -> Iterator[Path]:
    """Every visible file, recursively and in order of name. `skipped` counts the rest, by reason."""
    for parent, _, names in walk(folder, lambda _: skipped.update([UNREADABLE])):
        for name in names:
            path = parent / name
            if name.startswith("."):
                skipped["hidden"] += 1
                on_skip(path)
            elif path.is_file():
                yield path
            else:
                skipped["not files" if path.exists() else UNREADABLE] += 1
                on_skip(path)


def images_in(folder: Path, skipped: Counter[str], on_skip: OnSkip = lambda _: None) -> Iterator[Path]:
    for path in files_in(folder, skipped, on_skip):
        try:
            found = is_image(path)
        except OSError:
            skipped[UNREADABLE] += 1
            on_skip(path)
            continue
        if found:
            yield path
        else:
            skipped["not images in a supported format"] += 1
            on_skip(path)


def describe_skipped(skipped: Counter[str]) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.most_common())
    return f"Skipped {counted(skipped.total(), 'file')}: {reasons}."
