"""The fields that the filter `where` can name, with some of their values."""

from typing import Literal

from pydantic import BaseModel, Field

from vitrail.context import Context
from vitrail.fields import Name
from vitrail.flags import FLAGS
from vitrail.store.catalog import collections, fields
from vitrail.store.catalog.where import as_field
from vitrail.vision.decode.formats import FORMATS

_MOST_COLUMNS, _MOST_VALUES, _LONGEST_VALUE = 500, 50, 200


class FieldsRequest(BaseModel):
    collection: Name | None = Field(None, description="Only this collection's columns.")


class FilterField(BaseModel):
    name: str = Field(description="As a condition must write it.")
    of: Literal["metadata", "image"]
    kind: Literal["number", "date", "text"] = Field(description="What most of its values are.")
    common_values: list[str] = Field(description="In a sample of the rows, most common first.")


class FieldList(BaseModel):
    fields: list[FilterField]


def list_fields(context: Context, request: FieldsRequest) -> FieldList:
    with context.database.transaction() as cursor:
        collection_id = collections.find(cursor, request.collection) if request.collection else None
        sampled = fields.sampled_values(cursor, collection_id)
        common = {
            name: [
                value for value, _ in sampled[name].most_common(_MOST_VALUES) if len(value) <= _LONGEST_VALUE
            ]
            for name in sorted(sampled, key=lambda name: -sampled[name].total())[:_MOST_COLUMNS]
        }
        kinds = fields.kinds(cursor, common)
    listed: list[dict[str, object]] = []
    for name in sorted(common, key=str.casefold):
        prefix = fields.METADATA_PREFIX if name.removeprefix(fields.IMAGE_PREFIX) in fields.OF_IMAGES else ""
        listed.append(
            {
                "name": as_field(prefix + name),
                "of": "metadata",
                "kind": kinds[name],
                "common_values": common[name],
            }
        )
    for name in fields.OF_IMAGES:
        values = {"flags": FLAGS, "format": FORMATS}.get(name, ())
        prefix = fields.IMAGE_PREFIX if name in sampled else ""
        listed.append(
            {
                "name": prefix + name,
                "of": "image",
                "kind": "text" if values else "number",
                "common_values": values,
            }
        )
    return FieldList.model_validate({"fields": listed})
