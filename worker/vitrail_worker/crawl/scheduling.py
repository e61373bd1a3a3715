"""A session's check-in: it returns permits, reports on origins, and claims more URLs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vitrail.errors import ConflictError
from vitrail.settings import Settings
from vitrail.store.crawl import origin_queues, origins, permits, queue, sessions
from vitrail.store.crawl.origin_queues import OriginQueue
from vitrail.store.crawl.origins import Origin, host_of
from vitrail.store.crawl.queue import Entry, Postponed
from vitrail.store.crawl.results import Result
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail_worker.crawl import fair_share, politeness
from vitrail_worker.crawl.politeness import OriginReport

_DEAD_URLS_AT_ONCE = 2000
_REDIRECTS_AHEAD = 100
_LONGEST_HOLD = 60


class FetchBatch(NamedTuple):
    """URLs to fetch one after another, on one permit."""

    permit_id: int
    origin_queue: OriginQueue
    origin: Origin
    entries: Sequence[Entry]


@dataclass
class SessionReport:
    freed_permits: list[int] = field(default_factory=list)
    postponed: list[Postponed] = field(default_factory=list)
    origins: defaultdict[str, OriginReport] = field(default_factory=lambda: defaultdict(OriginReport))

    @property
    def redirects(self) -> set[tuple[str, OriginQueue]]:
        """Each origin that redirected, with the other origin's queue that it sent a URL to."""
        return {
            (source, target)
            for source, report in self.origins.items()
            for target in report.redirected_to
            if target.origin != source
        }


class Assignments(NamedTuple):
    batches: list[FetchBatch]
    failures: list[Result]
    """URLs of dead origins, which need no request."""
    halted: set[OriginQueue]
    """Queues whose batches must stop, as their crawl or their origin is paused."""
    must_yield: bool
    """The session should end soon, so that its process can run an urgent job."""


def check_in(
    cursor: Cursor,
    session_id: int,
    session_report: SessionReport,
    held: Sequence[OriginQueue],
    settings: Settings,
    *,
    claiming: bool,
) -> Assignments:
    force_index_scans(cursor)
    origin_queues.lock(cursor)
    renewal = sessions.renew(cursor, session_id, settings.lease_seconds)
    if not renewal:
        raise ConflictError(
            "lease_lost", "This session was silent for too long, and its work went to others."
        )
    now = renewal.now
    permits.release(cursor, session_report.freed_permits)
    queue.postpone(cursor, session_id, session_report.postponed)
    queues = origin_queues.due(cursor, fair_share.MAX_PERMITS - len(held)) if claiming else []

    named = [*queues, *held, *(target for _, target in session_report.redirects)]
    known = origins.load(
        cursor, {origin_queue.origin for origin_queue in named} | session_report.origins.keys()
    )
    for name, report in session_report.origins.items():
        known[name] = politeness.learn(known[name], report, now, settings)
    _hold_back_redirects(cursor, session_report, known, now, settings)
    origins.save(cursor, (known[name] for name in session_report.origins))

    halted = {
        origin_queue
        for origin_queue in held
        if origin_queue.crawl_id not in renewal.running_crawls
        or now < max(known[origin_queue.origin].paused_until, known[origin_queue.origin].dead_until)
    }
    if not queues:
        return Assignments([], [], halted, renewal.must_yield)
    dead = [origin_queue for origin_queue in queues if now < known[origin_queue.origin].dead_until]
    living = [origin_queue for origin_queue in queues if now >= known[origin_queue.origin].dead_until]
    taken = permits.taken(cursor, {host_of(origin_queue.origin) for origin_queue in living})
    granted = fair_share.share_permits(living, known, taken, held, renewal.sessions, now, settings)
    wanted = {
        origin_queue: count * fair_share.batch_size(known[origin_queue.origin])
        for origin_queue, count in granted.items()
        if count
    }
    wanted |= {origin_queue: max(_DEAD_URLS_AT_ONCE // len(dead), 1) for origin_queue in dead}

    claimed = defaultdict(list)
    for entry in queue.claim(cursor, session_id, wanted):
        claimed[entry.origin_queue].append(entry)
    # Queues that were served go behind those that found their host full.
    waits = {origin_queue: max(known[origin_queue.origin].paused_until - now, 0) for origin_queue in granted}
    origin_queues.reschedule(cursor, waits | dict.fromkeys(wanted, 0.001))
    failures = [
        Result(entry, "failed", known[origin_queue.origin].cause, known[origin_queue.origin].message)
        for origin_queue in dead
        for entry in claimed.pop(origin_queue, ())
    ]
    batches = _form_batches(cursor, session_id, claimed, granted, known)
    return Assignments(batches, failures, halted, renewal.must_yield)


def _form_batches(
    cursor: Cursor,
    session_id: int,
    claimed: Mapping[OriginQueue, Sequence[Entry]],
    granted: Mapping[OriginQueue, int],
    known: Mapping[str, Origin],
) -> list[FetchBatch]:
    parts = [
        (origin_queue, entries[first :: granted[origin_queue]])
        for origin_queue, entries in claimed.items()
        for first in range(min(granted[origin_queue], len(entries)))
    ]
    permit_ids = permits.take(cursor, session_id, [host_of(origin_queue.origin) for origin_queue, _ in parts])
    return [
        FetchBatch(permit_id, origin_queue, known[origin_queue.origin], entries)
        for permit_id, (origin_queue, entries) in zip(permit_ids, parts, strict=True)
    ]


def _hold_back_redirects(
    cursor: Cursor, session_report: SessionReport, known: dict[str, Origin], now: float, settings: Settings
) -> None:
    """Pause an origin that redirects faster than its target can be fetched, since signed targets expire."""
    waiting = origin_queues.redirects_waiting(cursor, {target for _, target in session_report.redirects})
    for source, target in session_report.redirects:
        if waiting[target] > _REDIRECTS_AHEAD:
            slower = known[target.origin]
            each = slower.crawl_delay or slower.pace / politeness.host_limit(slower.name, settings)
            known[source] = politeness.pause(known[source], now + min(waiting[target] * each, _LONGEST_HOLD))
