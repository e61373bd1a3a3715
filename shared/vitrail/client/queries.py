"""Turning what people search with into the fields of a request."""

import io
import os
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from vitrail.client.connection import Connection
from vitrail.client.record import Record
from vitrail.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

Query: TypeAlias = "int | str | os.PathLike[str] | bytes | IO[bytes] | Image | Record"
"""A stored image or its id, a URL, a path, a file's bytes, an open file or a PIL image."""


def search_fields(api: Connection, images: Sequence[Any], fields: dict[str, Any]) -> dict[str, Any]:
    groups = (
        group if isinstance(group, list | tuple) else [group] for group in (*images, fields.get("id", []))
    )
    names = [name_for_server(api, image) for group in groups for image in group]
    ids, kept = [name for name in names if name.isdecimal()], [name for name in names if not name.isdecimal()]
    if len(kept) > 1:
        raise InputError("several_queries", "Give one file or URL. Only stored images can be combined.")
    return with_box(fields) | ({"id": ids} if ids else {}) | ({"query": kept[0]} if kept else {})


def with_box(fields: dict[str, Any]) -> dict[str, Any]:
    box = fields.get("box")
    return fields | {"box": ",".join(map(str, box))} if isinstance(box, list | tuple) else fields


def name_for_server(api: Connection, image: Query) -> str:
    """A stored image's id, or the name under which the server keeps the file or URL for a while."""
    if isinstance(image, str) and "://" in image:
        return str(api.post("/queries", {"url": image})["query"])
    if isinstance(image, str | os.PathLike) and not Path(image).expanduser().exists():
        if isinstance(image, str) and image.isdecimal():
            return image
        raise InputError("no_file", f"There is no file {image}. Give a file, a URL or a stored image's id.")
    if isinstance(image, Record):
        return str(image["id"])
    if isinstance(image, Integral):
        return str(image)
    return str(api.upload("/queries", [("image", "query", _content(image))])["query"])


def _content(image: Any) -> bytes:
    if isinstance(image, str | os.PathLike):
        return Path(image).expanduser().read_bytes()
    if hasattr(image, "getexif"):
        from PIL import ImageOps

        # TIFF holds every mode of PIL without loss.
        ImageOps.exif_transpose(image).save(file := io.BytesIO(), "TIFF")
        return file.getvalue()
    content = image.read() if hasattr(image, "read") else image
    if not isinstance(content, bytes | bytearray):
        raise TypeError(
            f"An image is a path, a URL, bytes, a PIL image or an id, not {type(content).__name__}."
        )
    return bytes(content)
