"""Writing a download."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from vitrail.client.reporter import Reporter
from vitrail.errors import InputError

TYPE_BY_SUFFIX = {".parquet": "parquet", ".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}

Location = str | os.PathLike[str]
Destination = Location | IO[bytes]


def save(chunks: Iterable[bytes], out: Destination, reporter: Reporter) -> None:
    if not isinstance(out, str | os.PathLike):
        out.writelines(chunks)
        return
    path = Path(out).expanduser()
    if path.exists() and not path.is_file():  # A pipe or a device, which must not be replaced.
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    # Write to a temporary file, so that a failed download leaves no partial file and replaces nothing.
    partial = Path(f"{path.resolve()}.partial")
    try:
        with partial.open("wb") as file, reporter.progress("Kilobytes written") as update:
            for chunk in chunks:
                file.write(chunk)
                update(file.tell() // 1000)
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)
    reporter.note(f"Wrote {out}.")


def export_type(out: Destination, kind: str | None) -> str:
    """The type of an export: as given, or by the file's ending, or JSON Lines for a stream."""
    if not isinstance(out, str | os.PathLike):
        return kind or "jsonl"
    if found := kind or TYPE_BY_SUFFIX.get(Path(out).suffix.lower()):
        return found
    raise InputError("bad_out", "End --out in .parquet, .csv or .jsonl, or give --type.")


def table_type(out: Destination, kind: str | None) -> str:
    """The type of a duplicates job's file: as given, or by the file's ending, or else CSV."""
    suffix = Path(out).suffix.lower() if isinstance(out, str | os.PathLike) else ""
    if not kind and suffix in (".json", ".tsv", ".xlsx", ".gz"):
        raise InputError("bad_out", f"--out cannot be a {suffix} file. End it in .csv, .parquet or .jsonl.")
    return kind or TYPE_BY_SUFFIX.get(suffix, "csv")
