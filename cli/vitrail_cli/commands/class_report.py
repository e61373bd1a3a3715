"""A folder's integral classification as one HTML file, with its thumbnails embedded."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from vitrail.vision.decode import Box, decode, encode_thumbnail
from vitrail_cli.output import printable

_THUMBNAIL_PIXELS = 10_000
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Integral classification</title>
<style>
:root { color-scheme: light dark; font: 0.9375rem system-ui, sans-serif; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25rem 0.75rem; border-bottom: 1px solid #8884; text-align: left; }
img { display: block; max-width: 8rem; max-height: 5rem; }
</style>
<h1>Integral classification</h1><table>
"""


def write_report(
    target: Path, headers: Sequence[str], rows: Iterable[tuple[str, Sequence[object]]], crop: Box | None
) -> None:
    """Each of `rows` is an image's path and its cells."""
    with target.open("w", encoding="utf-8") as page:
        page.write(f"{_HEAD}<tr><td>{_cells('th', headers)}\n")
        for path, cells in rows:
            jpeg = encode_thumbnail(decode(path, pixels=_THUMBNAIL_PIXELS, box=crop).rgb)
            source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
            page.write(f'<tr><td><img alt="" src="{source}">{_cells("td", cells)}\n')
        page.write("</table>\n")


def _cells(tag: str, values: Iterable[object]) -> str:
    return "".join(f"<{tag}>{escape(printable(value))}" for value in values)
