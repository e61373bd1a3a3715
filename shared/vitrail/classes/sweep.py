"""The job that keeps a collection's classes up to date.

Indexing knows nothing of classes. Instead, a sweep compares the images that a collection holds with those
it has seen, a batch at a time, and another follows for as long as anything has changed meanwhile. So an
image is found whatever its id and however late it commits. Each step also checks the highest ids, which finds
most new images much sooner. An image whose subject key comes later is judged again then.
"""

from collections.abc import Callable

from vitrail.classes import learning, words
from vitrail.classes.rules import meets
from vitrail.classes.views import as_class, coefficients_of
from vitrail.context import Context
from vitrail.store.catalog import collection_images, image_counts, images
from vitrail.store.classes import classes, sweeps
from vitrail.store.classes import members as class_members
from vitrail.store.classes.members import Member
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import jobs, leases
from vitrail.store.jobs.jobs import Kind, NewJob
from vitrail.store.jobs.leases import Lease

BATCH = 2_000

# Workers commit a little out of order, so the check of the highest ids starts this far back.
_OVERLAP = BATCH // 2
# Crawls come first, so while one runs, a sweep that finds nothing to do waits this long between batches.
_SECONDS_DURING_CRAWLS = 3


def job(collection_id: int, delay: float = 0) -> NewJob:
    return NewJob(Kind.CLASSES, collection_id, "starting", collection_id, urgent=True, delay=delay)


def schedule_sweeps(context: Context) -> None:
    """Start a job for each collection that has classes and has changed."""
    with context.database.transaction() as cursor:
        for collection_id in sweeps.due(cursor):
            jobs.ensure(cursor, job(collection_id, _delay(cursor)))


def finish_change(context: Context, collection_id: int) -> None:
    """Apply changed classes to a small collection now, in place of its job."""
    with context.database.transaction() as cursor:
        classes.hold(cursor, collection_id)
        if sweep := sweeps.get(cursor, collection_id):
            _begin(cursor, collection_id, sweep)
            position: int | None = 0
            while position is not None:
                position, _ = _reconcile(cursor, collection_id, position, anew=True)
            sweeps.end(cursor, collection_id)
        jobs.delete(cursor, Kind.CLASSES, collection_id)


def step(context: Context, lease: Lease, _time_is_up: Callable[[], bool]) -> float:
    """Fit the classifier if need be, or classify one batch."""
    collection_id = lease.subject
    with context.database.transaction() as cursor:
        classes.hold(cursor, collection_id)
        if not (sweep := sweeps.get(cursor, collection_id)):
            leases.finish(cursor, lease)
            return 0
        if lease.stage == "starting" or not sweep.fitted:
            _begin(cursor, collection_id, sweep)
            leases.begin_stage(cursor, lease, "classifying", image_counts.get(cursor, collection_id))
            return 0
        images.block_deletes(cursor)
        position, changed = _reconcile(cursor, collection_id, lease.position, anew=sweep.thorough)
        if position is None:
            sweeps.end(cursor, collection_id)
            leases.finish(cursor, lease)
            return 0
        more_waiting = sweep.thorough or _classify_newest(cursor, collection_id, position) or changed
        leases.advance(cursor, lease, BATCH, position)
        return 0 if more_waiting else _delay(cursor)


def _delay(cursor: Cursor) -> float:
    return _SECONDS_DURING_CRAWLS if sweeps.crawls_are_running(cursor) else 0


def _begin(cursor: Cursor, collection_id: int, sweep: sweeps.Sweep) -> None:
    if refit := not sweep.fitted or sweeps.examples_gained_keys(cursor, collection_id):
        learning.fit(cursor, collection_id)
    images.block_deletes(cursor)
    sweeps.begin(cursor, collection_id, thorough=sweep.thorough or refit)


def _classify_newest(cursor: Cursor, collection_id: int, position: int) -> bool:
    """Take a batch at the highest ids, where most new images are, and say whether more are waiting there."""
    recent = max(sweeps.last_seen(cursor, collection_id) - _OVERLAP, position)
    beyond, arrived = _reconcile(cursor, collection_id, recent, anew=False)
    return arrived and beyond is not None


def _reconcile(cursor: Cursor, collection_id: int, after: int, *, anew: bool) -> tuple[int | None, bool]:
    """Classify the next batch. Return its last id, or None at the end, and whether anything changed."""
    batches = [
        read(cursor, collection_id, after, BATCH) for read in (collection_images.ids_after, sweeps.seen_after)
    ]
    last = min((batch[-1] for batch in batches if len(batch) == BATCH), default=None)
    held, seen = ({id_ for id_ in batch if last is None or id_ <= last} for batch in batches)
    judged, left = held if anew else held - seen, seen - held
    sweeps.mark_seen(cursor, collection_id, sorted(held - seen))
    # Marked before their keys are read, so that a key that comes in between is not taken as used.
    judged = judged | sweeps.mark_newly_keyed(cursor, collection_id, held)
    if not (judged or left):
        return last, False

    stale, examples = set(), set()
    for row in class_members.of_images(cursor, collection_id, sorted(judged | left)):
        if row.image_id in left or not (row.example or row.kind == "rank"):
            stale.add(Member(*row[:3]))
        elif row.example:
            examples.add(row.image_id)
    members = _by_rules(cursor, collection_id, sorted(judged))
    members |= learning.classify(cursor, collection_id, sorted(judged - examples))
    members |= words.classify(cursor, collection_id, sorted(judged))
    class_members.remove(cursor, stale - members)
    class_members.add(cursor, sorted(members - stale))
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
