"""Making, changing and deleting the classes of a collection."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from vitrail import broker
from vitrail.classes import column_examples, rankings, sweep, views, words
from vitrail.classes.models import (
    MAX_CLASSES,
    Class,
    ClassList,
    ColumnRequest,
    ExamplesRequest,
    KeepRequest,
    Replacing,
    RuleRequest,
    TeachRequest,
    WordsRequest,
)
from vitrail.context import Context
from vitrail.errors import ConflictError, NotFoundError, TooLargeError
from vitrail.store.catalog import collection_images, collections, images
from vitrail.store.classes import classes, sweeps
from vitrail.store.classes import members as class_members
from vitrail.store.classes.members import Member
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import jobs
from vitrail.wording import counted

_WRITTEN_AT_ONCE = 10_000


def save_rule(context: Context, request: RuleRequest) -> Class:
    """Create a rule class, or change the ranges of the one with this name."""
    ranges = request.model_dump(exclude_none=True)["ranges"]
    with _editing(context, request.collection) as (cursor, collection_id):
        class_id = _class_to_fill(cursor, collection_id, request, "rule", ranges)
    return _class(context, class_id)


def save_words(context: Context, request: WordsRequest) -> Class:
    """Create a class from words, or change the words of the one with this name."""
    text = request.words or request.name
    encoded = words.encode(context, text)
    with _editing(context, request.collection) as (cursor, collection_id):
        class_id = _class_to_fill(cursor, collection_id, request, "words")
        classes.set_words(cursor, class_id, text, *encoded)
    return _class(context, class_id)


def keep(context: Context, request: KeepRequest) -> Class:
    """Keep the images of one class of the integral table. Keeping under the same name again replaces them."""
    with _editing(context, request.collection) as (cursor, collection_id):
        ids = rankings.stored(cursor, collection_id, request.ranking).members(cursor, request.label)
        class_id = _class_to_fill(cursor, collection_id, request, "rank")
        class_members.empty(cursor, class_id)
        for some in _batches(sorted(ids)):
            _add(cursor, collection_id, class_id, collection_images.among(cursor, collection_id, some))
    return _class(context, class_id)


def teach(context: Context, request: TeachRequest) -> ClassList:
    """Make images examples of a class, which is created if need be. An image is an example of only one."""
    with _editing(context, request.collection) as (cursor, collection_id):
        name = classes.spellings(cursor, collection_id, [request.name])[request.name]
        _teach(cursor, collection_id, {name: _held(cursor, collection_id, request)})
    return views.list_classes(context, request)


def teach_from_column(context: Context, request: ColumnRequest) -> ClassList:
    """Make the images that have a value in a metadata column examples of the class of that name."""
    with context.database.transaction() as cursor:
        by_value = column_examples.read(cursor, collections.find(cursor, request.collection), request)
    with _editing(context, request.collection) as (cursor, collection_id):
        plan = column_examples.plan(cursor, collection_id, by_value, request)
        _teach(cursor, collection_id, plan.examples, from_column=True)
    return views.list_classes(context, request)


def forget(context: Context, request: ExamplesRequest) -> ClassList:
    """Let the classifier decide on these images again."""
    with _editing(context, request.collection) as (cursor, collection_id):
        examples = _leave_taught_classes(cursor, collection_id, _held(cursor, collection_id, request))
        class_members.mark_withdrawn(cursor, collection_id, examples)
        sweeps.discard_model(cursor, collection_id)
    return views.list_classes(context, request)


def rename(context: Context, class_id: int, name: str) -> Class:
    with context.database.transaction() as cursor:
        collection_id = classes.get(cursor, class_id).collection_id
        classes.hold(cursor, collection_id)
        for other in classes.listed(cursor, collection_id):
            if other.id != class_id and classes.folded(other.name) == classes.folded(name):
                raise ConflictError("class_exists", f"The collection already has a class {other.name!r}.")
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


def _class_to_fill(
    cursor: Cursor, collection_id: int, request: Replacing, kind: str, ranges: object = None
) -> int:
    name = classes.spellings(cursor, collection_id, [request.name])[request.name]
    for row in classes.listed(cursor, collection_id):
        if (row.name, row.kind) == (name, kind) and not request.replace:
            lost = {"rule": "its ranges", "words": "its words"}.get(kind, "the choice of those images")
            held = counted(row.images, "image")
            raise ConflictError(
                "would_replace", f"The class “{name}” exists, with {held}. This replaces {lost}."
            )
    return classes.ensure(cursor, collection_id, [name], kind, ranges)[name]


def _held(cursor: Cursor, collection_id: int, request: ExamplesRequest) -> list[int]:
    held = collection_images.among(cursor, collection_id, sorted(set(request.id)))
    if missing := set(request.id).difference(held):
        raise NotFoundError("no_image", f"The collection {request.collection!r} has no image {min(missing)}.")
    return held


def _teach(
    cursor: Cursor, collection_id: int, examples: Mapping[str, Sequence[int]], *, from_column: bool = False
) -> None:
    for name, class_id in classes.ensure(cursor, collection_id, list(examples), "taught").items():
        for some in _batches(examples[name]):
            held = collection_images.among(cursor, collection_id, some)
            _leave_taught_classes(cursor, collection_id, held)
            class_members.unmark_withdrawn(cursor, collection_id, held)
            _add(cursor, collection_id, class_id, held, examples=True, from_column=from_column)
    sweeps.discard_model(cursor, collection_id)


def _leave_taught_classes(cursor: Cursor, collection_id: int, ids: Sequence[int]) -> list[int]:
    """Returns those that were examples."""
    rows = class_members.of_images(cursor, collection_id, ids)
    class_members.remove(cursor, [Member(*row[:3]) for row in rows if row.kind == "taught"])
    return [row.image_id for row in rows if row.example]


def _add(cursor: Cursor, collection_id: int, class_id: int, ids: Sequence[int], **origin: bool) -> None:
    class_members.add(cursor, [Member(class_id, image_id) for image_id in ids], **origin)
    # A sweep notices that an image has left the collection only if it counts as seen.
    sweeps.mark_seen(cursor, collection_id, ids)


def _batches(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[start : start + _WRITTEN_AT_ONCE] for start in range(0, len(ids), _WRITTEN_AT_ONCE))
