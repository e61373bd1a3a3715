"""Finding a job's members by their copy keys.

A matrix product is far cheaper than a walk of the search index, but the keys must first be read, and its cost
grows with the job. So the keys of a small side are held in memory, and a large one uses the index.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.context import Context
from vitrail.store.catalog.selection import Selection
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates.batches import Member, Side
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.index import keys
from vitrail.store.index.keys import Space
from vitrail.store.index.nearest import KeyIndex
from vitrail.vision.copies import Candidate
from vitrail.vision.key.pooling import Floats

MOST_IN_MEMORY = 150_000

_KEYS_FOR_A_WALK = 1_000  # Reading so many keys takes as long as one image's walks of the index.
_REACHES = 16, 100, 600  # Images of the whole index, of which only some may be members.
# How much of the index to read, against a search. Within one collection a pair can be found from either end.
_EFFORTS: dict[Side | None, float] = {"other": 1, "own": 0.5, None: 0.2}
_RECENT = 2_000
_PROBES_AT_ONCE = 32


class _Table(NamedTuple):
    ids: NDArray[np.int64]
    positions: NDArray[np.int64]
    keys: Floats

    @classmethod
    def of(cls, rows: NDArray[np.void]) -> "_Table":
        return cls(*(np.ascontiguousarray(rows[name]) for name in ("id", "position", "key")))


# The keys of one stage of one job, by side, kept from slice to slice.
_held: dict[tuple[object, ...], dict[Side | None, _Table]] = {}


def release() -> None:
    _held.clear()


def candidates(context: Context, space: Space, ids: Iterable[int]) -> dict[int, Candidate]:
    with context.database.transaction() as cursor:
        force_index_scans(cursor)
        return {candidate.id: candidate for candidate in keys.copy_candidates(cursor, space, list(set(ids)))}


def nearest(context: Context, job: JobRow, probes: Floats, side: Side, limit: int) -> list[list[int]]:
    """For each probe, the nearest members of a side. A representative stands for its copies."""
    if table := _in_memory(context, job, side):
        return _multiply(table, probes, limit)
    found: list[list[int]] = [[] for _ in probes]
    for reach in _REACHES:
        short = [row for row, ids in enumerate(found) if len(ids) < limit]
        for row, met in zip(short, _walk(context, job, probes[short], side, max(reach, limit)), strict=True):
            found[row] = _standing_for(member for member in met if getattr(member, side))[:limit]
    return found


def earlier(
    context: Context, job: JobRow, probes: Floats, positions: Sequence[int], limit: int
) -> list[list[int]]:
    """For each probe, the nearest members before its position, or their representatives."""
    if table := _in_memory(context, job, None):
        return _multiply(table, probes, limit, positions)
    far = [
        _standing_for(member for member in met if member.position < position)[:limit]
        for met, position in zip(_walk(context, job, probes, None, _REACHES[0]), positions, strict=True)
    ]
    # In a crowd of placeholders, a walk may meet only later members. Recent ones show the crowd too.
    with context.database.transaction() as cursor:
        recent = duplicate_batches.latest_keys(cursor, job, _RECENT, before=max(positions), collapsed=True)
    near = _multiply(_Table.of(recent), probes, limit, positions)
    return [[*one, *other] for one, other in zip(far, near, strict=True)]


def _in_memory(context: Context, job: JobRow, side: Side | None) -> _Table | None:
    size = {"own": job.own_images, "other": job.other_images, None: job.images}[side]
    if size > min(MOST_IN_MEMORY, _KEYS_FOR_A_WALK * max(job.new, job.step_total)):
        return None
    with context.database.transaction() as cursor:
        stage = job.id, job.stage_began_at, keys.active(cursor).copy.version
        if stage not in _held:
            release()
        tables = _held.setdefault(stage, {})
        if side not in tables:
            tables[side] = _Table.of(duplicate_batches.latest_keys(cursor, job, size, side))
    return tables[side]


def _walk(context: Context, job: JobRow, probes: Floats, side: Side | None, reach: int) -> list[list[Member]]:
    """The members near each probe, nearest first."""
    if not len(probes):
        return []
    with context.database.transaction() as cursor:
        index = KeyIndex(cursor, keys.active(cursor).copy._replace(effort=_EFFORTS[side]), Selection())
        near = index.roughly_nearest(probes, reach)
        members = duplicate_batches.members(cursor, job, list(set(chain(*near))))
    return [[members[image_id] for image_id in ids if image_id in members] for ids in near]


def _standing_for(members: Iterable[Member]) -> list[int]:
    return list(dict.fromkeys(member.representative or member.image_id for member in members))


def _multiply(table: _Table, probes: Floats, limit: int, before: Sequence[int] = ()) -> list[list[int]]:
    if not (limit := min(limit, len(table.ids))):
        return [[] for _ in probes]
    found = []
    for start in range(0, len(probes), _PROBES_AT_ONCE):
        some = slice(start, start + _PROBES_AT_ONCE)
        scores = probes[some] @ table.keys.T
        if before:
            scores[table.positions >= np.array(before[some])[:, None]] = -np.inf
        for row, best in zip(scores, np.argpartition(scores, -limit)[:, -limit:], strict=True):
            found.append(table.ids[best[row[best] > -np.inf]].tolist())
    return found
