"""Making, changing and deleting the classes of a collection."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from pydantic import TypeAdapter, ValidationError

from vitrail import broker
from vitrail.classes import rankings, sweep, views
from vitrail.classes.models import (
    MAX_CLASSES,
    Class,
    ClassList,
    ColumnRequest,
    ExamplesRequest,
    KeepRequest,
    RuleRequest,
    TeachRequest,
)
from vitrail.context import Context
from vitrail.errors import InputError, NotFoundError, TooLargeError
from vitrail.fields import Name
from vitrail.store.catalog import collection_images, collections, images
from vitrail.store.classes import classes, sweeps
from vitrail.store.classes import members as class_members
from vitrail.store.classes.members import Member
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import jobs

_WRITTEN_AT_ONCE = 10_000
_NAMES = TypeAdapter(list[Name])


def save_rule(context: Context, request: RuleRequest) -> Class:
    """Create a rule class, or change the ranges of the one with this name."""
    ranges = request.model_dump(exclude_none=True)["ranges"]
    with _editing(context, request.collection) as (cursor, collection_id):
        class_id = classes.ensure(cursor, collection_id, [request.name], "rule", ranges)[request.name]
    return _class(context, class_id)


def keep(context: Context, request: KeepRequest) -> Class:
    """Keep the images of one class of the integral table. Keeping under the same name again replaces them."""
    with _editing(context, request.collection) as (cursor, collection_id):
        ids = rankings.stored(cursor, collection_id, request.ranking).members(cursor, request.label)
        class_id = classes.ensure(cursor, collection_id, [request.name], "rank")[request.name]
        class_members.empty(cursor, class_id)
        for some in _batches(sorted(ids)):
            _add(
                cursor,
                collection_id,
                class_id,
                collection_images.among(cursor, collection_id, some),
                examples=False,
            )
    return _class(context, class_id)


def teach(context: Context, request: TeachRequest) -> ClassList:
    """Make images examples of a class, which is created if need be. An image is an example of only one."""
    with _editing(context, request.collection) as (cursor, collection_id):
        _teach(cursor, collection_id, {request.name: _held(cursor, collection_id, request)})
    return views.list_classes(context, request)


def teach_from_column(context: Context, request: ColumnRequest) -> ClassList:
    """Make every image that has a value in a metadata column an example of the class of that name."""
    with context.database.transaction() as cursor:
        collection_id = collections.find(cursor, request.collection)
        examples = collection_images.by_value(
            cursor, collection_id, request.column, request.ignore, MAX_CLASSES + 1
        )
        columns = collection_images.columns(cursor, collection_id)
    if not examples:
        known = f"Its columns are: {', '.join(columns)}." if columns else "It has no metadata."
        raise InputError(
            "no_examples", f"No image of the collection has a class in {request.column!r}. {known}"
        )
    if len(examples) > MAX_CLASSES:
        raise TooLargeError(
            "too_many_classes",
            f"{request.column!r} has over {MAX_CLASSES} values. Choose a column of classes.",
        )
    try:
        _NAMES.validate_python(list(examples))
    except ValidationError:
        raise InputError("bad_class", f"{request.column!r} has values that cannot name a class.") from None
    with _editing(context, request.collection) as (cursor, collection_id):
        _teach(cursor, collection_id, examples)
    return views.list_classes(context, request)


def forget(context: Context, request: ExamplesRequest) -> ClassList:
    """Let the classifier decide on these images again."""
    with _editing(context, request.collection) as (cursor, collection_id):
        _leave_taught_classes(cursor, collection_id, _held(cursor, collection_id, request))
        sweeps.discard_model(cursor, collection_id)
    return views.list_classes(context, request)


def rename(context: Context, class_id: int, name: str) -> Class:
    with context.database.transaction() as cursor:
        classes.hold(cursor, classes.get(cursor, class_id).collection_id)
        classes.rename(cursor, class_id, name)
    return _class(context, class_id)


def delete(context: Context, class_id: int) -> None:
    """Its images stay. Those of a taught class are shared out among the other taught classes."""
    with context.database.transaction() as cursor:
        row = classes.get(cursor, class_id)
    with _editing(context, row.collection) as (cursor, collection_id):
        classes.delete(cursor, class_id)
        if row.kind == "taught":
            sweeps.discard_model(cursor, collection_id)


@contextmanager
def _editing(context: Context, collection: str) -> Iterator[tuple[Cursor, int]]:
    """A transaction that changes classes. They then apply to a small collection before the request ends."""
    with context.database.transaction() as cursor:
        collection_id = collections.find(cursor, collection)
        classes.hold(cursor, collection_id)
        images.block_deletes(cursor)
        sweeps.begin(cursor, collection_id, thorough=True)
        yield cursor, collection_id
        count = len(classes.listed(cursor, collection_id))
        if count > MAX_CLASSES:
            raise TooLargeError("too_many_classes", f"A collection can have at most {MAX_CLASSES} classes.")
        if not count:
            sweeps.drop(cursor, collection_id)
        small = not collection_images.exceeds(cursor, collection_id, rankings.SMALL)
        # For a small collection the job is only a fallback, in case this process dies.
        jobs.restart(cursor, sweep.job(collection_id, context.settings.lease_seconds if small else 0))
    if small:
        sweep.finish_change(context, collection_id)
    else:
        broker.wake_workers(context)


def _class(context: Context, class_id: int) -> Class:
    with context.database.transaction() as cursor:
        return views.as_class(classes.get(cursor, class_id))


def _held(cursor: Cursor, collection_id: int, request: ExamplesRequest) -> list[int]:
    held = collection_images.among(cursor, collection_id, sorted(set(request.id)))
    if missing := set(request.id).difference(held):
        raise NotFoundError("no_image", f"The collection {request.collection!r} has no image {min(missing)}.")
    return held


def _teach(cursor: Cursor, collection_id: int, examples: Mapping[str, Sequence[int]]) -> None:
    for name, class_id in classes.ensure(cursor, collection_id, list(examples), "taught").items():
        for some in _batches(examples[name]):
            held = collection_images.among(cursor, collection_id, some)
            _leave_taught_classes(cursor, collection_id, held)
            _add(cursor, collection_id, class_id, held, examples=True)
    sweeps.discard_model(cursor, collection_id)


def _leave_taught_classes(cursor: Cursor, collection_id: int, ids: Sequence[int]) -> None:
    rows = class_members.of_images(cursor, collection_id, ids)
    class_members.remove(cursor, [Member(*row[:3]) for row in rows if row.kind == "taught"])


def _add(cursor: Cursor, collection_id: int, class_id: int, ids: Sequence[int], *, examples: bool) -> None:
    class_members.add(cursor, [Member(class_id, image_id) for image_id in ids], examples=examples)
    # A sweep notices that an image has left the collection only if it counts as seen.
    sweeps.mark_seen(cursor, collection_id, ids)


def _batches(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[start : start + _WRITTEN_AT_ONCE] for start in range(0, len(ids), _WRITTEN_AT_ONCE))
