"""The examples that a metadata column gives, and what teaching them would change."""

from collections import defaultdict
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from vitrail.classes.models import MAX_CLASSES, ColumnPreview, ColumnRequest
from vitrail.context import Context
from vitrail.errors import InputError, TooLargeError
from vitrail.fields import Name
from vitrail.store.catalog import collection_images, collections
from vitrail.store.classes import classes, members
from vitrail.store.db.database import Cursor
from vitrail.wording import counted

Examples = dict[str, list[int]]
"""Images by the name of their class."""

_NAMES = TypeAdapter(list[Name])
_NAMES_SHOWN = 5


class Plan(NamedTuple):
    examples: Examples
    disputed: int
    """Examples that a person withdrew, or put into another class than the column does."""


def preview(context: Context, request: ColumnRequest) -> ColumnPreview:
    with context.database.transaction() as cursor:
        collection_id = collections.find(cursor, request.collection)
        examples, disputed = plan(cursor, collection_id, read(cursor, collection_id, request), request)
        new = sorted(examples.keys() - {row.name for row in classes.listed(cursor, collection_id)})
    images = sum(map(len, examples.values()))
    summary = f"This teaches {counted(images, 'example')} of {counted(len(examples), 'class', 'classes')}."
    if new:
        names = ", ".join(f"“{name}”" for name in new[:_NAMES_SHOWN]) + ", …" * (len(new) > _NAMES_SHOWN)
        summary += f" It makes {counted(len(new), 'new class', 'new classes')} ({names})."
    if len(examples) > max(images / 2, _NAMES_SHOWN):
        summary += " Nearly every image has a value of its own, so this may not be a column of classes."
    if disputed:
        summary += f" The column disagrees with {counted(disputed, 'example')} chosen by hand, which it "
        summary += "overwrites." if request.overwrite else "does not change."
    return ColumnPreview(
        summary=summary, examples=images, classes=len(examples), new_classes=len(new), disputed=disputed
    )


def read(cursor: Cursor, collection_id: int, request: ColumnRequest) -> Examples:
    """The images under each value. This can take long, so it needs no lock."""
    column = request.column
    by_value = collection_images.by_value(cursor, collection_id, column, request.ignore, MAX_CLASSES + 1)
    if not by_value:
        columns = collection_images.columns(cursor, collection_id)
        known = f"Its columns are: {', '.join(columns)}." if columns else "It has no metadata."
        raise InputError("no_examples", f"No image of the collection has a class in {column!r}. {known}")
    if len(by_value) > MAX_CLASSES:
        raise TooLargeError(
            "too_many_classes", f"{column!r} has over {MAX_CLASSES} values. Choose a column of classes."
        )
    try:
        _NAMES.validate_python(list(by_value))
    except ValidationError:
        raise InputError("bad_class", f"{column!r} has values that cannot name a class.") from None
    return by_value


def plan(cursor: Cursor, collection_id: int, by_value: Examples, request: ColumnRequest) -> Plan:
    """What a person has taught stays theirs, unless it is disputed and the request says to overwrite it."""
    by_hand = members.chosen_by_hand(cursor, collection_id)
    commonest = sorted(by_value, key=lambda value: -len(by_value[value]))
    examples, disputed = defaultdict(list), 0
    for value, name in classes.spellings(cursor, collection_id, commonest).items():
        for image_id in by_value[value]:
            differs = by_hand.get(image_id, name) != name
            disputed += differs
            if image_id not in by_hand or (differs and request.overwrite):
                examples[name].append(image_id)
    return Plan(dict(examples), disputed)
