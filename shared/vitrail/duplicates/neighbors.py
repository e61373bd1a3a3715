"""Finding a job's members by their copy keys.

A matrix product is far cheaper than a walk of the search index, but its cost grows with the job. So the keys
of a small job are held in memory, and a large one uses the index.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.context import Context
from vitrail.store.catalog.selection import Selection
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates.batches import LAST_POSITION, Member
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.index import keys
from vitrail.store.index.nearest import KeyIndex
from vitrail.vision.key.pooling import Floats

MOST_IN_MEMORY = 150_000

_REACH = 100
_EFFORT = 0.2  # Less than a search's, as a job searches for every image and can find a pair from either end.
_RECENT = 2_000
_PROBES_AT_ONCE = 32

# The keys of one step of one job, kept from slice to slice.
_held: dict[tuple[object, ...], NDArray[np.void]] = {}


Side = Literal["own", "other"]


class NeighborQuery(NamedTuple):
    """A probe, by its place in a list, and the members that it may return. Queries can share a probe."""

    probe: int
    side: Side | None = None
    before: int = LAST_POSITION

    def admits(self, member: Member) -> bool:
        return member.position < self.before and (not self.side or getattr(member, self.side))


def release() -> None:
    _held.clear()


def nearest(
    context: Context, job: JobRow, probes: Floats, queries: Sequence[NeighborQuery], limit: int
) -> list[list[int]]:
    """For each query, the nearest members that it admits. A representative stands for its copies."""
    if job.images <= MOST_IN_MEMORY:
        with context.database.transaction() as cursor:
            cache_key = job.id, job.stage_began_at, keys.active(cursor).copy.version
            if cache_key not in _held:
                release()
                _held[cache_key] = duplicate_batches.latest_keys(cursor, job, job.images, collapsed=False)
        return _multiply(_held[cache_key], probes, queries, limit)

    met = _walk(context, job, probes)
    found = [_admitted(met[query.probe], query)[:limit] for query in queries]
    if job.step != "collapsing":
        return found
    # In a crowd of placeholders, a walk may meet only later members. Recent ones show the crowd too.
    with context.database.transaction() as cursor:
        recent = duplicate_batches.latest_keys(
            cursor, job, _RECENT, before=queries[-1].before, collapsed=True
        )
    return [[*far, *near] for far, near in zip(found, _multiply(recent, probes, queries, limit), strict=True)]


def _walk(context: Context, job: JobRow, probes: Floats) -> list[list[Member]]:
    """The members near each probe, nearest first."""
    with context.database.transaction() as cursor:
        index = KeyIndex(cursor, keys.active(cursor).copy._replace(effort=_EFFORT), Selection())
        near = index.roughly_nearest(probes, _REACH)
        members = duplicate_batches.members(cursor, job, list(set(chain(*near))))
    return [[members[image_id] for image_id in ids if image_id in members] for ids in near]


def _admitted(members: Sequence[Member], query: NeighborQuery) -> list[int]:
    return list(
        dict.fromkeys(member.representative or member.image_id for member in members if query.admits(member))
    )


def _multiply(
    table: NDArray[np.void], probes: Floats, queries: Sequence[NeighborQuery], limit: int
) -> list[list[int]]:
    found: list[list[int]] = [[] for _ in queries]
    positions = np.ascontiguousarray(table["position"][::-1])
    for start in range(0, len(probes), _PROBES_AT_ONCE):
        block = probes[start : start + _PROBES_AT_ONCE] @ table["key"].T
        for query, ids in zip(queries, found, strict=True):
            if not 0 <= query.probe - start < len(block):
                continue
            places = np.arange(len(table) - np.searchsorted(positions, query.before), len(table))
            if query.side:
                places = places[table[query.side][places]]
            if len(places) > limit:
                places = places[np.argpartition(block[query.probe - start][places], -limit)[-limit:]]
            ids += table["id"][places].tolist()
    return found
