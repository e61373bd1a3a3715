"""A window's exchange with the other workers: it hands in slots and news, and takes on more URLs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vitrail.errors import ConflictError
from vitrail.settings import Settings
from vitrail.store import locks, origins, queue, windows
from vitrail.store.bulk import reach_by_key
from vitrail.store.database import Cursor
from vitrail.store.origins import Origin, host_of
from vitrail.store.queue import Entry, Lane, Postponed
from vitrail.store.settling import Result
from vitrail_worker import allotment, politeness
from vitrail_worker.politeness import Report

_DEAD_URLS_AT_ONCE = 2000
_REDIRECTS_AHEAD = 100
_LONGEST_HOLD = 60


class Run(NamedTuple):
    """URLs to fetch one after another, on one slot."""

    slot_id: int
    lane: Lane
    origin: Origin
    entries: Sequence[Entry]


@dataclass
class News:
    freed_slots: list[int] = field(default_factory=list)
    postponed: list[Postponed] = field(default_factory=list)
    reports: defaultdict[str, Report] = field(default_factory=lambda: defaultdict(Report))

    @property
    def redirects(self) -> set[tuple[str, Lane]]:
        """Each origin that redirected, with the other origin's lane that it sent a URL to."""
        return {
            (source, target)
            for source, report in self.reports.items()
            for target in report.redirected_to
            if target.origin != source
        }


class Orders(NamedTuple):
    runs: list[Run]
    failures: list[Result]
    """URLs of dead origins, which need no request."""
    halted: set[Lane]
    """Lanes whose runs must stop, as their crawl or their origin is paused."""


def exchange(
    cursor: Cursor, window_id: int, news: News, held: Sequence[Lane], settings: Settings, *, claiming: bool
) -> Orders:
    reach_by_key(cursor)
    locks.hold(cursor, locks.Lock.SCHEDULE)
    renewal = windows.renew(cursor, window_id, settings.lease_seconds)
    if not renewal:
        raise ConflictError("lease_lost", "This window was silent for too long, and its work went to others.")
    now = renewal.now
    windows.free_slots(cursor, news.freed_slots)
    queue.postpone(cursor, window_id, news.postponed)
    lanes = queue.due_lanes(cursor, allotment.MAX_SLOTS - len(held)) if claiming else []

    named = [*lanes, *held, *(target for _, target in news.redirects)]
    known = origins.load(cursor, {lane.origin for lane in named} | news.reports.keys())
    for name, report in news.reports.items():
        known[name] = politeness.learn(known[name], report, now, settings)
    _hold_back_redirects(cursor, news, known, now, settings)
    origins.save(cursor, (known[name] for name in news.reports))

    halted = {
        lane
        for lane in held
        if lane.crawl_id not in renewal.running_crawls
        or now < max(known[lane.origin].paused_until, known[lane.origin].dead_until)
    }
    if not lanes:
        return Orders([], [], halted)
    dead = [lane for lane in lanes if now < known[lane.origin].dead_until]
    living = [lane for lane in lanes if now >= known[lane.origin].dead_until]
    taken = windows.taken_slots(cursor, {host_of(lane.origin) for lane in living})
    granted = allotment.allot(living, known, taken, held, renewal.windows, now, settings)
    wanted = {
        lane: slots * allotment.run_length(known[lane.origin]) for lane, slots in granted.items() if slots
    }
    wanted |= {lane: max(_DEAD_URLS_AT_ONCE // len(dead), 1) for lane in dead}

    claimed = defaultdict(list)
    for entry in queue.claim(cursor, window_id, wanted):
        claimed[entry.lane].append(entry)
    # Lanes that were served go behind those that found their host full.
    waits = {lane: max(known[lane.origin].paused_until - now, 0) for lane in granted}
    queue.requeue_lanes(cursor, waits | dict.fromkeys(wanted, 0.001))
    failures = [
        Result(entry, "failed", known[lane.origin].cause, known[lane.origin].message)
        for lane in dead
        for entry in claimed.pop(lane, ())
    ]
    return Orders(_form_runs(cursor, window_id, claimed, granted, known), failures, halted)


def _form_runs(
    cursor: Cursor,
    window_id: int,
    claimed: Mapping[Lane, Sequence[Entry]],
    granted: Mapping[Lane, int],
    known: Mapping[str, Origin],
) -> list[Run]:
    parts = [
        (lane, entries[first :: granted[lane]])
        for lane, entries in claimed.items()
        for first in range(min(granted[lane], len(entries)))
    ]
    slot_ids = windows.take_slots(cursor, window_id, [host_of(lane.origin) for lane, _ in parts])
    return [
        Run(slot_id, lane, known[lane.origin], entries)
        for slot_id, (lane, entries) in zip(slot_ids, parts, strict=True)
    ]


def _hold_back_redirects(
    cursor: Cursor, news: News, known: dict[str, Origin], now: float, settings: Settings
) -> None:
    """Keep a quick origin from running far ahead of a slower one it redirects to: signed targets expire."""
    waiting = queue.redirects_waiting(cursor, {target for _, target in news.redirects})
    for source, target in news.redirects:
        if waiting[target] > _REDIRECTS_AHEAD:
            slower = known[target.origin]
            each = slower.crawl_delay or slower.pace / politeness.host_limit(slower.name, settings)
            known[source] = politeness.pause(known[source], now + min(waiting[target] * each, _LONGEST_HOLD))
