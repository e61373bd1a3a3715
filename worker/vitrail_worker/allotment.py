"""How a window shares its connections among lanes. Pure, so that fairness can be tested without a network."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from vitrail.settings import Settings
from vitrail.store.origins import LOCAL, Origin, host_of
from vitrail.store.queue import Lane
from vitrail_worker import politeness

MAX_SLOTS = 256
RUN_SECONDS = 1.0
"""A slot is given back after about this long, so that every lane gets its turn."""

# Slow hosts cannot fill the window: the last slots are for lanes that have none, and for quick origins.
_SLOTS_FOR_ANY = 192
_SLOTS_FOR_NEWCOMERS = 224
_LONGEST_RUN = 64
_LOCAL_SLOTS = 2


def allot(
    lanes: Sequence[Lane],
    origins: Mapping[str, Origin],
    taken: Counter[str],
    held: Sequence[Lane],
    windows: int,
    now: float,
    settings: Settings,
) -> dict[Lane, int]:
    """Deal out slots one to a lane, round after round.

    `taken` counts all windows' slots by host, and `held` has the lane of each slot of this one. A lane whose
    host has no slot to give gets 0. One that only this window had no room for is left out.
    """
    taken, used = taken.copy(), len(held)
    by_origin, by_crawl = Counter(lane.origin for lane in held), Counter(lane.crawl_id for lane in held)
    granted: dict[Lane, int] = {}
    while lanes:
        served = []
        for lane in lanes:
            origin, host = origins[lane.origin], host_of(lane.origin)
            allowed = politeness.connections(origin, now, settings)
            share = _LOCAL_SLOTS if lane.origin == LOCAL else math.ceil(allowed / windows)
            if taken[host] >= allowed or by_origin[lane.origin] >= share:
                granted.setdefault(lane, 0)
            elif used < _room(origin, by_origin[lane.origin], by_crawl[lane.crawl_id]):
                granted[lane] = granted.get(lane, 0) + 1
                taken[host] += 1
                by_origin[lane.origin] += 1
                by_crawl[lane.crawl_id] += 1
                used += 1
                served.append(lane)
        lanes = served
    return granted


def run_length(origin: Origin) -> int:
    """How many URLs one slot gets through in its turn."""
    if not origin.pace or origin.crawl_delay or origin.setbacks:
        return 1
    return min(max(int(RUN_SECONDS / origin.pace), 1), _LONGEST_RUN)


def _room(origin: Origin, origin_slots: int, crawl_slots: int) -> int:
    if not crawl_slots or 0 < origin.pace < RUN_SECONDS:
        return MAX_SLOTS
    return _SLOTS_FOR_ANY if origin_slots else _SLOTS_FOR_NEWCOMERS
