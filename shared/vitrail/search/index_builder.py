"""The background job that builds and merges index segments. Its subject is a key space's number."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from vitrail.context import Context
from vitrail.store.crawl import crawls
from vitrail.store.db.database import Cursor
from vitrail.store.index import ivf, keys, object_keys, segments, subject_keys
from vitrail.store.index.keys import OBJECTS, Space
from vitrail.store.index.segments import Segment
from vitrail.store.jobs import jobs, leases
from vitrail.store.jobs.jobs import Kind, NewJob
from vitrail.store.jobs.leases import Lease

LARGEST = 2**20
"""The most keys in a segment. A build holds them in memory, at two bytes a dimension."""
LARGEST_OF_OBJECTS = 2**15
"""The same in images with local features, of which a build holds about 12 kB each."""
LONGEST_TAIL = 200
"""Fewer keys are scanned as quickly as a segment is searched."""


class MergePolicy(NamedTuple):
    parts: int
    """The fewest segments worth merging."""
    ratio: float
    """A segment joins smaller ones if it is at most this many times their sum."""


QUIET = MergePolicy(parts=2, ratio=3)
# While a crawl runs, keys are rewritten less often, and searches visit more segments.
BUSY = MergePolicy(parts=10, ratio=3)


def schedule_builds(context: Context) -> None:
    with context.database.transaction() as cursor:
        for space in _spaces(cursor):
            if _next_build(cursor, space):
                jobs.ensure(cursor, NewJob(Kind.INDEX, space.number, "building"))


def is_up_to_date(context: Context) -> bool:
    """No segment is waiting to be built or merged."""
    with context.database.transaction() as cursor:
        return not any(_next_build(cursor, space) for space in _spaces(cursor))


def step(context: Context, lease: Lease, _time_is_up: Callable[[], bool]) -> float:
    """Build one segment."""
    with context.database.transaction() as cursor:
        space = next((space for space in _spaces(cursor) if space.number == lease.subject), None)
        if not (space and (parts := [part.id for part in _next_build(cursor, space)])):
            leases.finish(cursor, lease)
            return 0
        build = _read_keys(cursor, space, parts)
    files = build()
    with context.database.transaction() as cursor:
        segments.replace(cursor, space, parts, files)
        leases.advance(cursor, lease, sum(len(file.ids) for file in files))
        if not _next_build(cursor, space):
            leases.finish(cursor, lease)
    return 0


def _read_keys(cursor: Cursor, space: Space, parts: list[int]) -> Callable[[], list[ivf.BuiltFile]]:
    """Returns the function that builds their files, which needs no transaction."""
    if space == OBJECTS:
        features = object_keys.in_segments(cursor, parts)
        return lambda: [object_keys.build(features)] if features else []
    ids, stored = segments.read_keys(cursor, space, parts)
    return lambda: list(ivf.build(space, ids, stored)) if len(ids) else []


def _spaces(cursor: Cursor) -> list[Space]:
    subject = subject_keys.active(cursor)
    return [*keys.in_use(cursor), OBJECTS, *([subject] if subject else [])]


def choose_merge(built: Sequence[Segment], policy: MergePolicy, largest: int | None = None) -> list[Segment]:
    """The smallest segments that are better searched as one. Sizes then rise geometrically."""
    by_size = sorted(built, key=lambda segment: segment.keys)
    for start, smallest in enumerate(by_size):
        chosen, total = [smallest], smallest.keys
        for segment in by_size[start + 1 :]:
            if segment.keys > policy.ratio * total or total + segment.keys > (largest or LARGEST):
                break
            chosen.append(segment)
            total += segment.keys
        if len(chosen) >= policy.parts:
            return chosen
    return []


def _next_build(cursor: Cursor, space: Space) -> list[Segment]:
    """The segments to replace next: the tail, one that has lost many images, or some to merge."""
    listed = segments.listed(cursor, space)
    largest = LARGEST_OF_OBJECTS if space == OBJECTS else LARGEST
    tail: list[Segment] = []
    total = 0
    for segment in listed:
        if not segment.built and (not tail or total + segment.keys <= largest):
            tail.append(segment)
            total += segment.keys
    if total >= LONGEST_TAIL:
        return tail
    if thinned := segments.thinned(cursor, space):
        return [segment for segment in listed if segment.id == thinned[0]]
    policy = BUSY if crawls.pending_urls(cursor) else QUIET
    return choose_merge([segment for segment in listed if segment.built], policy, largest)
