"""Which earlier searches a rerun must repeat.

Searching is not symmetric: a photo finds the collage that holds it, but the collage need not find the photo.
So a rerun finds what a fresh run finds only if old images also look among the new ones. Each member keeps its
probes and, for each, the score of the last candidate that it took. It searches again if a new key beats that.
"""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from vitrail.context import Context
from vitrail.duplicates import neighbors
from vitrail.store.db.database import Cursor
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.duplicates import searches as stored_searches
from vitrail.store.duplicates.batches import Side
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.searches import EarlierSearch
from vitrail.store.index import keys
from vitrail.store.jobs import leases
from vitrail.store.jobs.leases import Lease
from vitrail.vision.copies import parts_of
from vitrail.vision.key.pooling import Floats

SIDES: tuple[Side, ...] = ("own", "other")
"""The rows of a search's thresholds."""

_MOST_NEW_KEYS = 50_000  # Checking a search against more costs as much as repeating it.
_SEARCHES_AT_ONCE = 500
_SEARCHES_FOR_AN_IMAGE = 1_000  # Checking so many costs as much as finding and checking those near one image.
_NEW_AT_ONCE, _NEAR = 16, 30
_ROUNDING = 1e-4

_Batch = tuple[list[EarlierSearch], int, int]
"""Searches to check, the progress that they stand for, and the position after them."""


def pack(probes: Floats) -> bytes:
    """A byte a dimension. Searching with the unpacked probes keeps the thresholds exact."""
    largest = np.abs(probes).max(axis=1, keepdims=True)
    return bytes(np.round(127 * probes / largest).astype(np.int8).tobytes())


def unpack(packed: bytes, dimensions: int) -> Floats:
    probes = np.frombuffer(packed, np.int8).reshape(-1, dimensions).astype(np.float32)
    return np.asarray(probes / np.linalg.norm(probes, axis=1, keepdims=True))


def count_to_revisit(cursor: Cursor, job: JobRow) -> int:
    job = duplicate_jobs.get(cursor, job.id)
    return job.new if _few_are_new(job) else job.images


def revisit(context: Context, lease: Lease, job: JobRow, time_is_up: Callable[[], bool]) -> bool:
    """Queue the next searches to repeat. Returns whether all have been looked at."""
    with context.database.transaction() as cursor:
        version = keys.active(cursor).copy.version
        new = duplicate_batches.latest_keys(cursor, job, _MOST_NEW_KEYS, after=job.searched_through)
    by_side = [new["key"][new[side]] for side in SIDES]
    too_many = len(new) == _MOST_NEW_KEYS
    if _few_are_new(job) and not too_many:
        batches = _near(context, job, new[new["position"] > lease.position][::-1])
    else:
        batches = _all(context, job, lease.position)
    for earlier, count, position in batches if len(new) else ():
        outdated = [one.image_id for one in earlier if too_many or _would_differ(one, version, by_side)]
        with context.database.transaction() as cursor:
            duplicate_jobs.lock_for_step(cursor, lease)
            stored_searches.repeat(cursor, job, outdated)
            leases.advance(cursor, lease, count, position)
        if time_is_up():
            return False
    return True


def _few_are_new(job: JobRow) -> bool:
    return job.new * _SEARCHES_FOR_AN_IMAGE < job.images


def _all(context: Context, job: JobRow, position: int) -> Iterator[_Batch]:
    while True:
        with context.database.transaction() as cursor:
            earlier = stored_searches.earlier(cursor, job, position, _SEARCHES_AT_ONCE)
        if not earlier:
            return
        position = earlier[-1].position
        yield earlier, len(earlier), position


def _near(context: Context, job: JobRow, new: NDArray[np.void]) -> Iterator[_Batch]:
    """Only the searches of images near the new ones, so that the cost does not grow with the job."""
    for start in range(0, len(new), _NEW_AT_ONCE):
        some = new[start : start + _NEW_AT_ONCE]
        probes = np.concatenate([parts_of(key) for key in some["key"]])
        sides = SIDES if job.against_id else SIDES[:1]
        near = [ids for side in sides for ids in neighbors.nearest(context, job, probes, side, _NEAR)]
        with context.database.transaction() as cursor:
            earlier = stored_searches.of_images(cursor, job, list(set(chain(*near))))
        yield earlier, len(some), int(some["position"][-1])


def _would_differ(search: EarlierSearch, version: int, new_keys: list[NDArray[np.float32]]) -> bool:
    if search.probes is None or search.thresholds is None or search.version != version:
        return True
    probes = unpack(search.probes, new_keys[0].shape[1])
    thresholds = np.frombuffer(search.thresholds, np.float32).reshape(len(SIDES), len(probes))
    return any(
        (of_side @ probes.T >= least - _ROUNDING).any()
        for of_side, least in zip(new_keys, thresholds, strict=True)
    )
