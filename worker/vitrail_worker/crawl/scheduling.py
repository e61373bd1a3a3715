"""A session's check-in: it returns permits, reports on origins, and claims more URLs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vitrail.errors import ConflictError
from vitrail.settings import Settings
from vitrail.store.crawl import origin_queues, origins, permits, sessions
from vitrail.store.crawl import queue as url_queue
from vitrail.store.crawl.origin_queues import OriginQueue
from vitrail.store.crawl.origins import Origin, host_of
from vitrail.store.crawl.queue import Entry, Postponed
from vitrail.store.crawl.results import Result
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail_worker.crawl import fair_share, politeness
from vitrail_worker.crawl.politeness import OriginReport

_DEAD_URLS_AT_ONCE = 2000
_MAX_WAITING_REDIRECTS = 100
_MAX_PAUSE_SECONDS = 60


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
        """Redirects between origins, as pairs of the source origin and the target's queue."""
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
    intake: int = fair_share.MAX_PERMITS,
    waiting: int = 0,
) -> Assignments:
    """Each crawl may start `intake` new queues. `waiting` of the `held` permits do not count as used."""
    force_index_scans(cursor)
    origin_queues.lock(cursor)
    renewal = sessions.renew(cursor, session_id, settings.lease_seconds)
    if not renewal:
        raise ConflictError(
            "lease_lost", "This session was silent for too long, and its work went to others."
        )
    now = renewal.now
    permits.release(cursor, session_report.freed_permits)
    url_queue.postpone(cursor, session_id, session_report.postponed)
    room = max(fair_share.MAX_PERMITS + waiting - len(held), 0)
    queues = origin_queues.due(cursor, room, min(intake, room)) if claiming else []

    named = [*queues, *held, *(target for _, target in session_report.redirects)]
    known = origins.load(cursor, {queue.origin for queue in named} | session_report.origins.keys())
    for name, report in session_report.origins.items():
        known[name] = politeness.apply_report(known[name], report, now, settings)
    _hold_back_redirects(cursor, session_report, known, now, settings)
    origins.save(cursor, (known[name] for name in session_report.origins))
    reports = session_report.origins.items()
    origins.save_robots(
        cursor, {name: report.robots for name, report in reports if report.robots is not None}
    )

    halted = {
        queue
        for queue in held
        if queue.crawl_id not in renewal.running_crawls
        or now < max(known[queue.origin].paused_until, known[queue.origin].dead_until)
    }
    if not queues:
        return Assignments([], [], halted, renewal.must_yield)
    dead = [queue for queue in queues if now < known[queue.origin].dead_until]
    alive = [queue for queue in queues if now >= known[queue.origin].dead_until]
    taken = permits.taken(cursor, {host_of(queue.origin) for queue in alive})
    granted = fair_share.share_permits(alive, known, taken, held, renewal.sessions, now, settings, waiting)
    wanted = {
        queue: count * fair_share.batch_size(known[queue.origin]) for queue, count in granted.items() if count
    }
    wanted |= {queue: max(_DEAD_URLS_AT_ONCE // len(dead), 1) for queue in dead}

    claimed = defaultdict(list)
    for entry in url_queue.claim(cursor, session_id, wanted):
        claimed[entry.origin_queue].append(entry)
    # Queues that got permits go behind those whose host had none left.
    waits = {queue: max(known[queue.origin].paused_until - now, 0) for queue in granted}
    origin_queues.reschedule(cursor, waits | dict.fromkeys(wanted, 0.001))
    failures = [
        Result(entry, "failed", known[queue.origin].cause, known[queue.origin].message)
        for queue in dead
        for entry in claimed.pop(queue, ())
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
        (queue, entries[first :: granted[queue]])
        for queue, entries in claimed.items()
        for first in range(min(granted[queue], len(entries)))
    ]
    permit_ids = permits.take(cursor, session_id, [host_of(queue.origin) for queue, _ in parts])
    return [
        FetchBatch(permit_id, queue, known[queue.origin], entries)
        for permit_id, (queue, entries) in zip(permit_ids, parts, strict=True)
    ]


def _hold_back_redirects(
    cursor: Cursor, session_report: SessionReport, known: dict[str, Origin], now: float, settings: Settings
) -> None:
    """Pause an origin that redirects faster than its target can be fetched, since signed targets expire."""
    waiting = origin_queues.redirects_waiting(cursor, {target for _, target in session_report.redirects})
    for source, target in session_report.redirects:
        if waiting[target] > _MAX_WAITING_REDIRECTS:
            slower = known[target.origin]
            seconds = slower.crawl_delay or slower.pace / politeness.host_limit(slower.name, settings)
            pause = min(waiting[target] * seconds, _MAX_PAUSE_SECONDS)
            known[source] = politeness.pause(known[source], now + pause)
