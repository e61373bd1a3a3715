"""Which earlier searches a rerun must repeat.

Searching is not symmetric: a photo finds the collage that holds it, but the collage need not find the photo.
So a rerun finds what a fresh run finds only if old images also look among the new ones. Each member keeps its
probes and, for each, the score of the last candidate that it took. It searches again if a new key beats that.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from vitrail.context import Context
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.duplicates import searches as stored_searches
from vitrail.store.duplicates.batches import Side
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.searches import EarlierSearch
from vitrail.store.index import keys
from vitrail.store.jobs import leases
from vitrail.store.jobs.leases import Lease
from vitrail.vision.key.pooling import Floats

SIDES: tuple[Side, ...] = ("own", "other")
"""The rows of a search's thresholds."""

_MOST_NEW_KEYS = 50_000  # Checking a search against more costs as much as repeating it.
_SEARCHES_AT_ONCE = 500
_ROUNDING = 1e-4


def pack(probes: Floats) -> bytes:
    """A byte a dimension. Searching with the unpacked probes keeps the thresholds exact."""
    largest = np.abs(probes).max(axis=1, keepdims=True)
    return bytes(np.round(127 * probes / largest).astype(np.int8).tobytes())


def unpack(packed: bytes, dimensions: int) -> Floats:
    probes = np.frombuffer(packed, np.int8).reshape(-1, dimensions).astype(np.float32)
    return np.asarray(probes / np.linalg.norm(probes, axis=1, keepdims=True))


def revisit(context: Context, lease: Lease, job: JobRow, time_is_up: Callable[[], bool]) -> bool:
    """Queue the next searches to repeat. Returns whether all have been looked at."""
    with context.database.transaction() as cursor:
        version = keys.active(cursor).copy.version
        new = duplicate_batches.latest_keys(cursor, job, _MOST_NEW_KEYS, after=job.searched_through)
    by_side = [new["key"][new[side]] for side in SIDES]
    position = lease.position
    while len(new):
        with context.database.transaction() as cursor:
            earlier = stored_searches.earlier(cursor, job, position, _SEARCHES_AT_ONCE)
        if not earlier:
            break
        too_many = len(new) == _MOST_NEW_KEYS
        outdated = [one.image_id for one in earlier if too_many or _would_differ(one, version, by_side)]
        position = earlier[-1].position
        with context.database.transaction() as cursor:
            duplicate_jobs.lock_for_step(cursor, lease)
            stored_searches.repeat(cursor, job, outdated)
            leases.advance(cursor, lease, len(earlier), position)
        if time_is_up():
            return False
    return True


def _would_differ(search: EarlierSearch, version: int, new_keys: list[NDArray[np.float32]]) -> bool:
    if search.probes is None or search.thresholds is None or search.version != version:
        return True
    probes = unpack(search.probes, new_keys[0].shape[1])
    thresholds = np.frombuffer(search.thresholds, np.float32).reshape(len(SIDES), len(probes))
    return any(
        (of_side @ probes.T >= least - _ROUNDING).any()
        for of_side, least in zip(new_keys, thresholds, strict=True)
    )
