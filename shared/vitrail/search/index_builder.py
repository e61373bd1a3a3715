"""Building and merging index segments. Any worker may do it at any time, and may be killed doing it."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from vitrail.context import Context
from vitrail.store.db.database import Cursor
from vitrail.store.index import key_versions, segments
from vitrail.store.index.keys import Space, spaces
from vitrail.store.index.segments import Segment

logger = logging.getLogger(__name__)


class Pace(NamedTuple):
    tail: int
    """The number of unindexed keys that earns a segment."""
    parts: int
    """The fewest segments worth merging."""
    ratio: int
    """A segment joins the newer ones while it is at most this many times their size."""


QUIET = Pace(tail=10_000, parts=2, ratio=4)
# While images pour in, the processor is theirs, and searches put up with a longer scan.
BUSY = Pace(tail=100_000, parts=8, ratio=1)


def build_next(context: Context) -> None:
    """Take one step on each index. A step can take minutes."""
    if is_up_to_date(context):
        return
    with context.database.autocommit() as session:
        if segments.try_lock(session):
            for space in _spaces(session):
                _drop_leftovers(session, space)
                if segment := _next_build(session, space):
                    logger.info("indexing %s keys of %s", segment.keys, space.table)
                    segments.build(session, space, segment)
                    _drop_leftovers(session, space)


def is_up_to_date(context: Context) -> bool:
    """No index is waiting to be built or dropped."""
    with context.database.transaction() as cursor:
        return not any(
            segments.layout(cursor, space).leftovers or _next_build(cursor, space)
            for space in _spaces(cursor)
        )


def choose_merge(parts: Sequence[Segment], largest: int, pace: Pace) -> Segment | None:
    """The oldest run of neighbors that is better searched as one. Sizes then fall off geometrically."""
    for start, oldest in enumerate(parts):
        run, keys = [oldest], oldest.keys
        for part in parts[start + 1 :]:
            if keys + part.keys > largest:
                break
            run.append(part)
            keys += part.keys
        if len(run) >= pace.parts and oldest.keys <= pace.ratio * (keys - oldest.keys):
            return Segment(oldest.after, run[-1].last, keys)
    return None


def _spaces(cursor: Cursor) -> list[Space]:
    return [space for version in key_versions.in_use(cursor) for space in spaces(version)]


def _next_build(cursor: Cursor, space: Space) -> Segment | None:
    layout, largest = segments.layout(cursor, space), segments.largest(cursor, space)
    pace = BUSY if segments.images_pour_in(cursor) else QUIET

    # Ids have gaps, so their difference only says whether counting is worth while.
    if segments.newest_id(cursor) - layout.tail.after >= pace.tail:
        tail = segments.count(cursor, space, layout.tail, largest)
        if tail.keys >= pace.tail:
            merged = choose_merge([*layout.segments, tail], largest, pace)
            return merged if merged and merged.last == tail.last else tail
    for segment in layout.shrunken:
        left = segments.count(cursor, space, segment, segment.keys).keys
        if segments.has_shrunk(segment, left):
            return segment._replace(keys=left)
    return choose_merge(layout.segments, largest, pace)


def _drop_leftovers(session: Cursor, space: Space) -> None:
    for segment in segments.layout(session, space).leftovers:
        segments.drop(session, space, segment)
