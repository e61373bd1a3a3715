"""How a session shares its permits among origin queues. Pure, so it is tested without a network."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from vitrail.settings import Settings
from vitrail.store.crawl.origin_queues import OriginQueue
from vitrail.store.crawl.origins import LOCAL, Origin, host_of
from vitrail_worker.crawl import politeness

MAX_PERMITS = 256
BATCH_SECONDS = 1.0
"""A permit is given back after about this long, so that every queue gets its turn."""

# Slow hosts cannot fill the session: the last permits are for queues that have none, and for quick origins.
_PERMITS_FOR_ANY = 192
_PERMITS_FOR_NEWCOMERS = 224
_LARGEST_BATCH = 64
_LOCAL_PERMITS = 2


def share_permits(
    queues: Sequence[OriginQueue],
    origins: Mapping[str, Origin],
    taken: Counter[str],
    held: Sequence[OriginQueue],
    sessions: int,
    now: float,
    settings: Settings,
) -> dict[OriginQueue, int]:
    """Deal out permits one to a queue, round after round.

    `taken` counts all sessions' permits by host, and `held` has the queue of each permit of this one.
    A queue whose host has no permit to give gets 0. One that this session has no room for is left out.
    """
    taken, used = taken.copy(), len(held)
    by_origin, by_crawl = Counter(queue.origin for queue in held), Counter(queue.crawl_id for queue in held)
    granted: dict[OriginQueue, int] = {}
    while queues:
        served = []
        for queue in queues:
            origin, host = origins[queue.origin], host_of(queue.origin)
            allowed = politeness.connections(origin, now, settings)
            share = _LOCAL_PERMITS if queue.origin == LOCAL else math.ceil(allowed / sessions)
            if taken[host] >= allowed or by_origin[queue.origin] >= share:
                granted.setdefault(queue, 0)
            elif used < _room(origin, by_origin[queue.origin], by_crawl[queue.crawl_id]):
                granted[queue] = granted.get(queue, 0) + 1
                taken[host] += 1
                by_origin[queue.origin] += 1
                by_crawl[queue.crawl_id] += 1
                used += 1
                served.append(queue)
        queues = served
    return granted


def batch_size(origin: Origin) -> int:
    """How many URLs one permit gets through in its turn."""
    if not origin.pace or origin.crawl_delay or origin.setbacks:
        return 1
    return min(max(int(BATCH_SECONDS / origin.pace), 1), _LARGEST_BATCH)


def _room(origin: Origin, origin_permits: int, crawl_permits: int) -> int:
    if not crawl_permits or 0 < origin.pace < BATCH_SECONDS:
        return MAX_PERMITS
    return _PERMITS_FOR_ANY if origin_permits else _PERMITS_FOR_NEWCOMERS
