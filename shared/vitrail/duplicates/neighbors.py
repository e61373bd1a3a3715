"""Finding a job's members by their copy keys.

A matrix product is far cheaper than a walk of the search index, but its cost grows with the job. So the keys
of a small job are held in memory, and a large one uses the index.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.context import Context
from vitrail.store import duplicate_work, keys
from vitrail.store.duplicate_work import Member
from vitrail.store.nearest import Finder
from vitrail.store.selection import Selection
from vitrail.vision.copy_key import Floats

MOST_IN_MEMORY = 150_000

_LAST_TURN = 2**63 - 1
_REACH = 100
_RECENT = 2_000
_PROBES_AT_ONCE = 32

# The keys of one step of one job, kept from slice to slice.
_held: dict[tuple[int, int, int], NDArray[np.void]] = {}


Side = Literal["own", "other"]


class Among(NamedTuple):
    """The members that a search may return."""

    side: Side | None = None
    before: int = _LAST_TURN

    def admits(self, member: Member) -> bool:
        return member.turn < self.before and (not self.side or getattr(member, self.side))


def release() -> None:
    _held.clear()


def nearest(
    context: Context, job: Any, probes: Floats, amongs: Sequence[Among], limit: int
) -> list[list[int]]:
    """For each probe, the nearest members that its `Among` admits. One stands for all its twins."""
    if job.images <= MOST_IN_MEMORY:
        with context.database.transaction() as cursor:
            wanted = job.id, job.epoch, keys.active(cursor).copy.version
            if wanted not in _held:
                release()
                _held[wanted] = duplicate_work.latest_keys(cursor, job, _LAST_TURN, job.images, twins=False)
        return _multiply(_held[wanted], probes, amongs, limit)

    found = [_walk(context, job, probe, among)[:limit] for probe, among in zip(probes, amongs, strict=True)]
    if job.step != "collapsing":
        return found
    # In a crowd of placeholders, a walk may meet only later turns. A crowd also shows among the recent ones.
    with context.database.transaction() as cursor:
        recent = duplicate_work.latest_keys(cursor, job, amongs[-1].before, _RECENT, twins=True)
    return [[*far, *near] for far, near in zip(found, _multiply(recent, probes, amongs, limit), strict=True)]


def _walk(context: Context, job: Any, probe: Floats, among: Among) -> list[int]:
    with context.database.transaction() as cursor:
        hits = Finder(cursor, keys.active(cursor).copy, Selection()).nearest(probe, _REACH, fill=False)
        members = duplicate_work.members(cursor, job, [hit.image_id for hit in hits])
    met = (members[hit.image_id] for hit in hits if hit.image_id in members)
    return list(dict.fromkeys(member.twin_of or member.image_id for member in met if among.admits(member)))


def _multiply(
    table: NDArray[np.void], probes: Floats, amongs: Sequence[Among], limit: int
) -> list[list[int]]:
    found: list[list[int]] = []
    turns = np.ascontiguousarray(table["turn"][::-1])
    for start in range(0, len(probes), _PROBES_AT_ONCE):
        block = slice(start, start + _PROBES_AT_ONCE)
        for scores, among in zip(probes[block] @ table["key"].T, amongs[block], strict=True):
            places = np.arange(len(table) - np.searchsorted(turns, among.before), len(table))
            if among.side:
                places = places[table[among.side][places]]
            if len(places) > limit:
                places = places[np.argpartition(scores[places], -limit)[-limit:]]
            found.append(table["id"][places].tolist())
    return found
