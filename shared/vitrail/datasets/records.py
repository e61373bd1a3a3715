"""What a data set says of each sample. The names are img2dataset's, as far as it has them."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from vitrail import flags
from vitrail.context import Context
from vitrail.datasets.models import Dataset
from vitrail.errors import ConflictError
from vitrail.kept.cleanup import look_for_lost
from vitrail.store.catalog import images
from vitrail.store.catalog.images import ImageRow
from vitrail.store.datasets import samples
from vitrail.store.datasets.samples import SampleRow
from vitrail.vision.decode.copying import ORIGINAL, ending_of, sized

# Each with its type in Parquet.
_OUR_COLUMNS = {
    **dict.fromkeys(("key", "url", "caption", "status", "error_message"), "string"),
    **dict.fromkeys(("width", "height", "original_width", "original_height"), "int32"),
    **dict.fromkeys(("exif", "sha256", "item"), "string"),
    "image_id": "int64",
    "flags": "list",
    **dict.fromkeys(flags.SCORE_COLUMNS.values(), "double"),
}
_READ_BY_LOADERS = ("file_name", "image")
_SAMPLES_AT_ONCE = 1000
_UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|%]|^[. ]|[. ]$')
_LONGEST_LABEL_BYTES = 150


class Sample(NamedTuple):
    row: SampleRow
    record: dict[str, Any]
    file_name: str
    """Of its image, within its split."""


class Records:
    def __init__(self, context: Context, dataset: Dataset) -> None:
        self._context, self._dataset = context, dataset
        self.types = dict(_OUR_COLUMNS)
        self._names = {}
        taken = {*_OUR_COLUMNS, *_READ_BY_LOADERS}
        for column, kind in dataset.columns.items():
            if column == dataset.caption == "caption":
                continue
            name = column  # It gives way to ours, which training code relies on.
            while name in taken or (name != column and name in dataset.columns):
                name = f"list_{name}"
            taken.add(name)
            self._names[column], self.types[name] = name, kind

    def require_intact(self, numbers: range) -> None:
        def is_intact() -> bool:
            with self._context.database.transaction() as cursor:
                return samples.count_intact(cursor, self._dataset.id, numbers) == len(numbers)

        if not is_intact():
            look_for_lost(self._context)
            if not is_intact():
                raise changed()

    def each(self, numbers: range) -> Iterator[Sample]:
        for start in range(0, len(numbers), _SAMPLES_AT_ONCE):
            part = numbers[start : start + _SAMPLES_AT_ONCE]
            with self._context.database.transaction() as cursor:
                rows = samples.page(cursor, self._dataset.id, part)
                found = images.by_id(cursor, [row.image_id for row in rows])
            if sum(row.image_id in found for row in rows) < len(part):
                raise changed()
            yield from (self._sample(row, found[row.image_id]) for row in rows)

    def flat(self, record: dict[str, Any]) -> dict[str, Any]:
        """For a table. In a column of mixed or nested values, those that are not text become JSON."""
        mixed = (name for name in self._names.values() if self.types[name] == "string")
        return record | {name: as_text(record[name]) for name in mixed if record[name] is not None}

    def _sample(self, row: SampleRow, image: ImageRow) -> Sample:
        request, key = self._dataset.request, f"{row.number:09}"
        width, height = sized(*sized(image.width, image.height, row.kept_size), row.size)
        record = {
            "key": key,
            "url": row.url,
            "caption": as_text(row.metadata.get(self._dataset.caption or "")),
            "status": "success",
            "error_message": None,
            "width": width,
            "height": height,
            "original_width": image.width,
            "original_height": image.height,
            "exif": None,
            "sha256": image.digest.hex(),
            "item": row.item,
            "image_id": image.id,
            **flags.as_columns(image.scores),
            **{name: row.metadata.get(column) for column, name in self._names.items()},
        }
        as_it_came = request.type == "imagefolder" and row.size == ORIGINAL
        folder = f"{folder_name(as_text(row.metadata.get(request.label)))}/" if request.label else ""
        return Sample(row, record, f"{folder}{key}.{ending_of(image.format) if as_it_came else 'jpg'}")


def changed() -> ConflictError:
    return ConflictError(
        "dataset_changed",
        "Some of its rows or kept images have gone since this export began. Export again, with --overwrite.",
    )


def as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def folder_name(label: str) -> str:
    """One part of a path on any system. Different labels get different names."""
    name = _UNSAFE_IN_NAMES.sub(lambda found: f"%{ord(found[0]):02X}", label)
    if len(encoded := name.encode()) > _LONGEST_LABEL_BYTES:
        start = encoded[:_LONGEST_LABEL_BYTES].decode(errors="ignore")
        return f"{start}-{hashlib.sha256(encoded).hexdigest()[:8]}"
    return name or "unlabeled"
