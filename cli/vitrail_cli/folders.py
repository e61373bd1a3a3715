"""Finding the images in a folder."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from vitrail.errors import InputError
from vitrail.vision.decode.formats import recognize
from vitrail.wording import counted

UNREADABLE = "unreadable"

_HEAD_BYTES = 4096


def is_image(path: Path) -> bool:
    """Judged by content, whatever the name says."""
    with path.open("rb") as file:
        try:
            recognize(file.read(_HEAD_BYTES))
        except InputError:
            return False
    return True


def files_in(folder: Path, skipped: Counter[str]) -> Iterator[Path]:
    """Every visible file, recursively and in order of name. `skipped` counts the rest, by reason."""
    seen = set()
    for parent, folders, names in os.walk(
        folder, followlinks=True, onerror=lambda _: skipped.update([UNREADABLE])
    ):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if (real := os.path.realpath(parent)) in seen:  # A link has led back here.
            folders.clear()
            continue
        seen.add(real)
        for name in sorted(names):
            path = Path(parent, name)
            if name.startswith("."):
                skipped["hidden"] += 1
            elif path.is_file():
                yield path
            else:
                skipped["not files"] += 1


def images_in(folder: Path, skipped: Counter[str]) -> Iterator[Path]:
    for path in files_in(folder, skipped):
        try:
            found = is_image(path)
        except OSError:
            skipped[UNREADABLE] += 1
            continue
        if found:
            yield path
        else:
            skipped["not images in a supported format"] += 1


def describe_skipped(skipped: Counter[str]) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.most_common())
    return f"Skipped {counted(skipped.total(), 'file')}: {reasons}."
