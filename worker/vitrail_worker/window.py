"""A window: one process's spell of crawling.

It holds slots on hosts and fetches a run of URLs on each, and describes what has arrived meanwhile. Several
times a second it hands in finished slots, takes new ones, and stores its results.
"""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress

from psycopg2 import DataError

from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.net.client import Client
from vitrail.store import key_versions, settling, windows
from vitrail.store.queue import Entry, Lane, Postponed
from vitrail.store.settling import Result
from vitrail_worker import retries, scheduling, trouble
from vitrail_worker.allotment import RUN_SECONDS
from vitrail_worker.describing import Describer
from vitrail_worker.downloads import Download
from vitrail_worker.fetching import Fetcher
from vitrail_worker.politeness import Report
from vitrail_worker.scheduling import News, Run
from vitrail_worker.transactions import transact

_USUAL_SECONDS = 20
_IDLE_SECONDS = 1
_GRACE_SECONDS = 3
_SHORTEST_TICK, _LONGEST_TICK = 0.02, 0.2
_STORE_EVERY = 0.4

_log = logging.getLogger(__name__)


def longest_seconds(context: Context) -> float:
    """Long enough for any download that starts early in a window to end within it."""
    return _USUAL_SECONDS + 2 * context.settings.fetch_seconds


async def crawl(context: Context, worker: str, must_stop: Callable[[], bool]) -> None:
    """Work until there is nothing to do or the time is up. What is unfinished goes back to the queue."""
    window_id = await transact(context, windows.open_window, worker, context.settings.lease_seconds)
    try:
        versions = await transact(context, key_versions.in_use)
        async with Client(context.settings, context.settings.fetch_seconds) as client:
            await _Window(context, worker, window_id, client, versions).work(must_stop)
    finally:
        await transact(context, windows.close, window_id)


class _Window:
    def __init__(
        self, context: Context, worker: str, window_id: int, client: Client, versions: list[int]
    ) -> None:
        self._context = context
        self._worker = worker
        self._id = window_id
        self._outcomes: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._describer = Describer(context.settings, versions, self._deliver)
        self._fetcher = Fetcher(context, client, self._describer.budget)
        self._runs: dict[int, tuple[Lane, asyncio.Task[None]]] = {}
        self._slow_after: dict[int, float] = {}
        self._halted: set[Lane] = set()
        self._news = News()
        self._results: list[Result] = []
        self._urgent = asyncio.Event()
        self._opened_at = self._busy_at = self._stored_at = time.monotonic()

    async def work(self, must_stop: Callable[[], bool]) -> None:
        try:
            while not must_stop() and not self._is_over():
                await self._tick(claiming=True)
                await self._pause()
            closing_at = time.monotonic() + _GRACE_SECONDS
            while not must_stop() and not self._is_idle:
                if time.monotonic() > closing_at:
                    await self._cancel_runs()
                await self._tick(claiming=False)
                await self._pause()
        finally:
            await self._cancel_runs()
            await self._describer.close()
        await self._tick(claiming=False)
        for crawl_id, outcomes in self._outcomes.items():
            counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()))
            _log.info("Settled URLs: %s.", counts, extra={"crawl": crawl_id})

    @property
    def _is_idle(self) -> bool:
        return not self._runs and self._describer.is_idle

    def _is_over(self) -> bool:
        now = time.monotonic()
        if not self._is_idle:
            self._busy_at = now
        age = now - self._opened_at
        # Closing would mean waiting for a slow download or wasting it, so the window works on meanwhile.
        slow = any(now > slow_after for slow_after in self._slow_after.values())
        return (
            now - self._busy_at > _IDLE_SECONDS
            or (age > _USUAL_SECONDS and not slow)
            or age > longest_seconds(self._context)
        )

    async def _pause(self) -> None:
        # A window that has just run dry asks again soon: another may be about to hand in slots.
        dry_for = time.monotonic() - self._busy_at if self._is_idle else _LONGEST_TICK
        with suppress(TimeoutError):
            await asyncio.wait_for(self._urgent.wait(), min(max(dry_for, _SHORTEST_TICK), _LONGEST_TICK))

    async def _tick(self, *, claiming: bool) -> None:
        self._urgent.clear()
        news, self._news = self._news, News()
        held = [lane for lane, _ in self._runs.values()]
        settings = self._context.settings
        orders = await transact(
            self._context, scheduling.exchange, self._id, news, held, settings, claiming=claiming
        )
        troubled = {name for name, report in self._news.reports.items() if report.trouble}
        lanes = [*held, *(run.lane for run in orders.runs)]
        self._halted = orders.halted | {lane for lane in lanes if lane.origin in troubled}
        for run in orders.runs:
            self._runs[run.slot_id] = run.lane, asyncio.create_task(self._fetch_run(run))
        if orders.failures:
            self._results += orders.failures
            self._busy_at = time.monotonic()
            self._urgent.set()
        if self._results and (self._is_idle or time.monotonic() - self._stored_at > _STORE_EVERY):
            results, self._results, self._stored_at = self._results, [], time.monotonic()
            await self._store(results)
            for result in results:
                self._outcomes[result.entry.crawl_id][result.outcome] += 1

    async def _store(self, results: list[Result]) -> None:
        """A result that PostgreSQL cannot hold is found by halving, and fails alone."""
        try:
            await transact(self._context, settling.settle, self._id, results)
        except (DataError, ValueError) as error:
            if half := len(results) // 2:
                await self._store(results[:half])
                await self._store(results[half:])
                return
            entry, failure = results[0].entry, retries.unexpected(error)
            _log.exception("Storing a result failed.", extra={"crawl": entry.crawl_id})
            failed = Result(entry, "failed", failure.code, failure.message)
            await transact(self._context, settling.settle, self._id, [failed])

    async def _fetch_run(self, run: Run) -> None:
        started_at = time.monotonic()
        waiting = list(reversed(run.entries))
        report = Report()
        try:
            while waiting and time.monotonic() - started_at < RUN_SECONDS:
                await self._describer.wait_for_room()
                if run.lane in self._halted:
                    break
                self._slow_after[run.slot_id] = time.monotonic() + RUN_SECONDS
                await self._visit(waiting.pop(), run, report)
                del self._slow_after[run.slot_id]
                report.urls += 1
                if report.trouble or (report.crawl_delay and report.requested):
                    break
        finally:
            report.seconds = time.monotonic() - started_at
            self._end_run(run, report, waiting)

    async def _visit(self, entry: Entry, run: Run, report: Report) -> None:
        try:
            visited = await self._fetcher.visit(entry, run.origin, report)
        except UnavailableError as error:
            visited = Postponed(entry, self._context.settings.retry_seconds)
            await asyncio.to_thread(trouble.report, self._context, self._worker, error)
        except Exception as error:  # noqa: BLE001 - one URL must not end the window
            _log.exception("Fetching a URL failed.", extra={"crawl": entry.crawl_id})
            visited = retries.after_failure(entry, retries.unexpected(error), self._context.settings)
        if isinstance(visited, Download):
            self._describer.submit(visited)
            return
        if isinstance(visited, Postponed) and visited.entry.hops > entry.hops:
            report.redirected_to.add(visited.entry.lane)
        self._deliver(visited)

    def _end_run(self, run: Run, report: Report, unvisited: list[Entry]) -> None:
        del self._runs[run.slot_id]
        self._slow_after.pop(run.slot_id, None)
        self._news.freed_slots.append(run.slot_id)
        self._news.postponed += map(Postponed, unvisited)
        self._news.reports[run.origin.name].absorb(report)
        if report.trouble:
            self._halted |= {lane for lane, _ in self._runs.values() if lane.origin == run.origin.name}
        # An exchange costs as much as an image or two, so several slots are handed in together.
        if report.trouble or 3 * len(self._news.freed_slots) >= len(self._runs):
            self._urgent.set()

    def _deliver(self, outcome: Result | Postponed) -> None:
        if isinstance(outcome, Result):
            self._results.append(outcome)
        else:
            self._news.postponed.append(outcome)
        if self._is_idle:
            self._urgent.set()

    async def _cancel_runs(self) -> None:
        await asyncio.sleep(0)  # A run that has not started yet would never hand in its slot.
        tasks = [task for _, task in self._runs.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
