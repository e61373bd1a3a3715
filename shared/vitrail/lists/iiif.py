"""IIIF manifests, versions 2 and 3. A manifest's images are those that are painted on its canvases."""

import re
from collections.abc import Iterator
from typing import Any

from vitrail.lists.json_stream import walk
from vitrail.lists.source import Source
from vitrail.lists.table import Table

_CONTEXT = re.compile(r'"https?:\\?/\\?/iiif\.io\\?/api\\?/presentation\\?/([23])\\?/context\.json"')
_CANVAS = re.compile(r'"@?type"\s*:\s*"(?:sc:)?Canvas"')
# By version: the array that holds the records, and the path to their images.
_LAYOUTS = {
    "2": ("sequences", ("canvases", "images", "resource", "@id")),
    "3": ("items", ("items", "items", "body", "id")),
}


def read_manifest(source: Source, start: str) -> Table | None:
    """None if the JSON that begins with `start` is no manifest."""
    if not (context := _CONTEXT.search(start)) or not _CANVAS.search(start):
        return None
    array, path = _LAYOUTS[context[1]]
    *to_annotations, body, _ = path

    def records() -> Iterator[dict[str, Any]]:
        for keys, index, record in walk(source.text()):
            if keys == (array,) and index is not None and isinstance(record, dict):
                for annotation in _inside(record, *to_annotations):
                    annotation[body] = list(_images(annotation.get(body)))
                yield record

    if next(records(), None) is None:  # It only quotes manifests.
        return None
    return Table("json", [], lambda: enumerate(records(), 1), image_fields=[path])


def _inside(value: Any, *keys: str) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for element in value:
            yield from _inside(element, *keys)
    elif isinstance(value, dict):
        yield from _inside(value.get(keys[0]), *keys[1:]) if keys else [value]


def _images(body: Any) -> Iterator[dict[str, Any]]:
    """A body may be a choice of images, or a part of one. Sound and video are left out."""
    for resource in _inside(body):
        kind = str(resource.get("type") or resource.get("@type") or "Image")
        if kind.endswith(("Choice", "SpecificResource")):
            for key in ("default", "item", "items", "source", "full"):
                yield from _images(resource.get(key))
        elif kind.endswith("Image"):
            yield resource
