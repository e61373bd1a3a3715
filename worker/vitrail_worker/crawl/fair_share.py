"""How a session shares its permits among origin queues. Pure, so it is tested without a network."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from vitrail.settings import Settings
from vitrail.store.crawl.origin_queues import OriginQueue
from vitrail.store.crawl.origins import LOCAL, Origin, host_of
from vitrail_worker.crawl import politeness

MAX_PERMITS = 256
MAX_WAITING_PERMITS = 768
"""On top of those, for first requests that wait for an answer. They take no bandwidth."""
BATCH_SECONDS = 1.0
"""A permit is given back after about this long, so that every queue gets its turn."""

# So that slow hosts cannot fill a session, its last permits are reserved for fast origins, and for origins
# and crawls that have none yet.
_PERMITS_FOR_SLOW_ORIGINS = 192
_PERMITS_FOR_NEW_ORIGINS = 224
_LARGEST_BATCH = 64
_LOCAL_PERMITS = 2
_LEAST_INTAKE, _INTAKE_STEP = 16, 8


def share_permits(
    queues: Sequence[OriginQueue],
    origins: Mapping[str, Origin],
    taken: Counter[str],
    held: Sequence[OriginQueue],
    sessions: int,
    now: float,
    settings: Settings,
    waiting: int = 0,
) -> dict[OriginQueue, int]:
    """Grant permits round robin, one to each queue in each round.

    `taken` counts the permits of all sessions by host. `held` has a queue for each permit of this session,
    and `waiting` of those do not count against its limit.
    A queue whose host has no permit to give gets 0. One that this session has no room for is left out.
    """
    taken, used = taken.copy(), len(held) - waiting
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
            elif used < _session_limit(origin, by_origin[queue.origin], by_crawl[queue.crawl_id]):
                granted[queue] = granted.get(queue, 0) + 1
                taken[host] += 1
                by_origin[queue.origin] += 1
                by_crawl[queue.crawl_id] += 1
                used += 1
                served.append(queue)
        queues = served
    return granted


def next_intake(intake: int, *, behind: bool) -> int:
    """How many new queues of a crawl the next check-in may start.

    Fewer while describing is `behind`. Or the session's permits would all stand in line for the processor,
    and a large host, which has only a few of them, would be left to be fetched last and slowly.
    """
    return max(intake * 3 // 4, _LEAST_INTAKE) if behind else min(intake + _INTAKE_STEP, MAX_PERMITS)


def batch_size(origin: Origin) -> int:
    """How many URLs can be fetched from this origin, one after another, in BATCH_SECONDS."""
    if not origin.pace or origin.crawl_delay or origin.setbacks:
        return 1
    return min(max(int(BATCH_SECONDS / origin.pace), 1), _LARGEST_BATCH)


def _session_limit(origin: Origin, origin_permits: int, crawl_permits: int) -> int:
    if not crawl_permits or 0 < origin.pace < BATCH_SECONDS:
        return MAX_PERMITS
    return _PERMITS_FOR_SLOW_ORIGINS if origin_permits else _PERMITS_FOR_NEW_ORIGINS
