"""Keeping every class up to date with its collection. Any worker may do it, and may be killed doing it.

Indexing knows nothing of classes. Instead, a sweep compares the images that a collection holds with those
it has seen, a batch at a time, and another follows for as long as anything has changed meanwhile. So an
image is found whatever its id and however late it commits. A look at the highest ids finds most much sooner.
"""

import time
from collections.abc import Sequence

from vitrail.classes.classifier import Classifier, quota
from vitrail.classes.rules import meets
from vitrail.classes.views import as_class, coefficients_of
from vitrail.context import Context
from vitrail.errors import NotFoundError
from vitrail.store.catalog import collection_images, images
from vitrail.store.classes import classes, sweeps
from vitrail.store.classes import members as class_members
from vitrail.store.classes.members import CERTAIN, Member
from vitrail.store.db import locks
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys

BATCH = 2_000

_TURN_SECONDS = 2
# Workers commit a little out of order, so the look at the highest ids starts this far back.
_OVERLAP = BATCH // 2


def classify_images(context: Context) -> None:
    """Give each collection a turn. Without classes, or without news, this is one query."""
    with context.database.transaction() as cursor:
        due = sweeps.due(cursor)
        # While images pour in, the processor is theirs, and a sweep that finds nothing takes its time.
        patient = bool(due) and sweeps.crawls_are_running(cursor)
    for collection_id in due:
        end = time.monotonic() + _TURN_SECONDS
        while time.monotonic() < end and _take_turn(context, collection_id, patient):
            pass


def finish_change(context: Context, collection_id: int) -> None:
    """Apply changed classes to the whole collection now."""
    while True:
        with context.database.transaction() as cursor:
            classes.hold(cursor, collection_id)
            sweep = sweeps.get(cursor, collection_id)
            if not sweep or (sweep.fitted and not sweep.thorough):
                return
            _step(cursor, collection_id, sweep)


def _take_turn(context: Context, collection_id: int, patient: bool) -> bool:
    """Take a step unless someone else is at it, and say whether another should follow at once."""
    with context.database.transaction() as cursor:
        if not locks.take(cursor, locks.Lock.CLASSES, collection_id):
            return False
        try:
            classes.hold(cursor, collection_id)
        except NotFoundError:
            return False
        sweep = sweeps.get(cursor, collection_id)
        if not (sweep and sweeps.due(cursor, collection_id)):
            return False
        return _step(cursor, collection_id, sweep) or not patient


def _step(cursor: Cursor, collection_id: int, sweep: sweeps.Sweep) -> bool:
    """Do one bounded piece of work, and say whether images are known to be waiting."""
    if not sweep.fitted:
        _fit(cursor, collection_id)
        sweeps.begin(cursor, collection_id, thorough=True)
        return True
    images.block_deletes(cursor)
    if sweep.position is None:
        sweeps.begin(cursor, collection_id, thorough=False)
    position, changed = _reconcile(cursor, collection_id, sweep.position or 0, anew=sweep.thorough)
    sweeps.move(cursor, collection_id, position)
    if sweep.thorough or position is None:
        return sweep.thorough
    recent = max(sweeps.last_seen(cursor, collection_id) - _OVERLAP, position)
    beyond, arrived = _reconcile(cursor, collection_id, recent, anew=False)
    return changed or (arrived and beyond is not None)


def _fit(cursor: Cursor, collection_id: int) -> None:
    taught = [row for row in classes.listed(cursor, collection_id) if row.examples]
    sizes = [row.examples for row in taught]
    examples = class_members.examples(cursor, [row.id for row in taught], quota(sizes))
    space = keys.active(cursor).search
    known = keys.read(cursor, space, [example.image_id for example in examples])
    labels = {example.image_id: example.class_id for example in examples if example.image_id in known}
    content, results = None, []
    if len(set(labels.values())) > 1:
        fitted = Classifier.fit([known[image_id] for image_id in labels], list(labels.values()))
        content = fitted.to_bytes()
        results = list(
            zip(fitted.labels.tolist(), fitted.tested.tolist(), fitted.right.tolist(), strict=True)
        )
    # Deleting images changes the counts of classes, so their rows are written only under this lock.
    images.block_deletes(cursor)
    classes.record_validation(cursor, collection_id, results)
    sweeps.save_model(cursor, collection_id, space.version, sum(sizes), content)


def _reconcile(cursor: Cursor, collection_id: int, after: int, *, anew: bool) -> tuple[int | None, bool]:
    """Classify the next batch. Return its last id, or None at the end, and whether anything changed."""
    batches = [
        read(cursor, collection_id, after, BATCH) for read in (collection_images.ids_after, sweeps.seen_after)
    ]
    last = min((batch[-1] for batch in batches if len(batch) == BATCH), default=None)
    held, seen = ({id_ for id_ in batch if last is None or id_ <= last} for batch in batches)
    judged, left = held if anew else held - seen, seen - held
    if not (judged or left):
        return last, False

    stale, examples = set(), set()
    for row in class_members.of_images(cursor, collection_id, sorted(judged | left)):
        if row.image_id in left or not (row.example or row.kind == "rank"):
            stale.add(Member(*row[:3]))
        elif row.example:
            examples.add(row.image_id)
    members = _by_rules(cursor, collection_id, sorted(judged))
    members |= _by_classifier(cursor, collection_id, sorted(judged - examples))
    class_members.remove(cursor, stale - members)
    class_members.add(cursor, sorted(members - stale))
    sweeps.mark_seen(cursor, collection_id, sorted(held - seen))
    sweeps.forget_seen(cursor, collection_id, left)
    return last, True


def _by_rules(cursor: Cursor, collection_id: int, ids: list[int]) -> set[Member]:
    rules = {
        row.id: as_class(row).ranges or {} for row in classes.listed(cursor, collection_id) if row.ranges
    }
    return {
        Member(class_id, image_id)
        for image_id, coefficients in (coefficients_of(cursor, ids) if rules else {}).items()
        for class_id, ranges in rules.items()
        if meets(coefficients, ranges)
    }


def _by_classifier(cursor: Cursor, collection_id: int, ids: Sequence[int]) -> set[Member]:
    if not (ids and (content := sweeps.model(cursor, collection_id))):
        return set()
    known = keys.read(cursor, keys.active(cursor).search, ids)
    class_ids, chances = Classifier.from_bytes(content).predict(list(known.values()))
    percents = (chances * CERTAIN).round().astype(int)
    return set(map(Member, class_ids.tolist(), known, percents.tolist()))
