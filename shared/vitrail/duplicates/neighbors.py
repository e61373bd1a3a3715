"""Finding a job's members by their copy keys.

A matrix product is far cheaper than a walk of the search index, but its cost grows with the job. So the keys
of a small job are held in memory, and a large one uses the index.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.context import Context
from vitrail.store import duplicate_work, keys
from vitrail.store.duplicate_work import Member
from vitrail.store.nearest import Finder
from vitrail.store.selection import Selection
from vitrail.vision.pooling import Floats

MOST_IN_MEMORY = 150_000

_LAST_TURN = 2**63 - 1
_REACH = 100
_EFFORT = 0.4  # Half a search's: a job walks the index for every image, and can find a pair from either end.
_RECENT = 2_000
_PROBES_AT_ONCE = 32

# The keys of one step of one job, kept from slice to slice.
_held: dict[tuple[int, int, int], NDArray[np.void]] = {}


Side = Literal["own", "other"]


class Wish(NamedTuple):
    """A probe, by its place in a list, and the members that it may return. Wishes can share a probe."""

    probe: int
    side: Side | None = None
    before: int = _LAST_TURN

    def admits(self, member: Member) -> bool:
        return member.turn < self.before and (not self.side or getattr(member, self.side))


def release() -> None:
    _held.clear()


def nearest(
    context: Context, job: Any, probes: Floats, wishes: Sequence[Wish], limit: int
) -> list[list[int]]:
    """For each wish, the nearest members that it admits. One stands for all its twins."""
    if job.images <= MOST_IN_MEMORY:
        with context.database.transaction() as cursor:
            wanted = job.id, job.epoch, keys.active(cursor).copy.version
            if wanted not in _held:
                release()
                _held[wanted] = duplicate_work.latest_keys(cursor, job, _LAST_TURN, job.images, twins=False)
        return _multiply(_held[wanted], probes, wishes, limit)

    met = _walk(context, job, probes)
    found = [_admitted(met[wish.probe], wish)[:limit] for wish in wishes]
    if job.step != "collapsing":
        return found
    # In a crowd of placeholders, a walk may meet only later turns. A crowd also shows among the recent ones.
    with context.database.transaction() as cursor:
        recent = duplicate_work.latest_keys(cursor, job, wishes[-1].before, _RECENT, twins=True)
    return [[*far, *near] for far, near in zip(found, _multiply(recent, probes, wishes, limit), strict=True)]


def _walk(context: Context, job: Any, probes: Floats) -> list[list[Member]]:
    """The members near each probe, nearest first."""
    with context.database.transaction() as cursor:
        finder = Finder(cursor, keys.active(cursor).copy._replace(effort=_EFFORT), Selection())
        near = [[hit.image_id for hit in finder.nearest(probe, _REACH, fill=False)] for probe in probes]
        members = duplicate_work.members(cursor, job, list(set(chain(*near))))
    return [[members[image_id] for image_id in ids if image_id in members] for ids in near]


def _admitted(members: Sequence[Member], wish: Wish) -> list[int]:
    return list(dict.fromkeys(member.twin_of or member.image_id for member in members if wish.admits(member)))


def _multiply(table: NDArray[np.void], probes: Floats, wishes: Sequence[Wish], limit: int) -> list[list[int]]:
    found: list[list[int]] = [[] for _ in wishes]
    turns = np.ascontiguousarray(table["turn"][::-1])
    for start in range(0, len(probes), _PROBES_AT_ONCE):
        block = probes[start : start + _PROBES_AT_ONCE] @ table["key"].T
        for wish, ids in zip(wishes, found, strict=True):
            if not 0 <= wish.probe - start < len(block):
                continue
            places = np.arange(len(table) - np.searchsorted(turns, wish.before), len(table))
            if wish.side:
                places = places[table[wish.side][places]]
            if len(places) > limit:
                places = places[np.argpartition(block[wish.probe - start][places], -limit)[-limit:]]
            ids += table["id"][places].tolist()
    return found
