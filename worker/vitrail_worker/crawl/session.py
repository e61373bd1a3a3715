"""A crawl session: one Celery task, in which one process crawls for about 20 seconds.

It fetches one batch of URLs for each host permit that it holds, and describes the downloads as they arrive.
Several times a second it checks in with the scheduler and stores its results.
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
from vitrail.store.crawl import sessions
from vitrail.store.crawl.origin_queues import OriginQueue
from vitrail.store.crawl.queue import Entry, Postponed
from vitrail.store.crawl.results import Result, save
from vitrail.store.index import key_versions
from vitrail_worker import trouble
from vitrail_worker.crawl import retries, scheduling
from vitrail_worker.crawl.describing import Describer
from vitrail_worker.crawl.downloads import Download
from vitrail_worker.crawl.fair_share import BATCH_SECONDS, MAX_PERMITS, MAX_WAITING_PERMITS, next_intake
from vitrail_worker.crawl.fetching import Fetcher
from vitrail_worker.crawl.keeping import Keeper
from vitrail_worker.crawl.politeness import OriginReport
from vitrail_worker.crawl.scheduling import FetchBatch, SessionReport
from vitrail_worker.crawl.transactions import transact

_USUAL_SECONDS = 20
_SHORTEST_SECONDS = 2
_IDLE_SECONDS = 1
_GRACE_SECONDS = 3
_SHORTEST_TICK, _LONGEST_TICK = 0.02, 0.2
_STORE_EVERY = 0.4

_log = logging.getLogger(__name__)


def longest_seconds(context: Context) -> float:
    """Long enough for any download that starts early in a session to end within it."""
    return _USUAL_SECONDS + 2 * context.settings.fetch_seconds


async def crawl(context: Context, worker: str, must_stop: Callable[[], bool]) -> None:
    """Work until there is nothing to do or the time is up. What is unfinished goes back to the queue."""
    session_id = await transact(context, sessions.start, worker, context.settings.lease_seconds)
    try:
        versions = await transact(context, key_versions.in_use)
        async with Client(context.settings, context.settings.fetch_seconds) as client:
            await _Session(context, worker, session_id, client, versions).work(must_stop)
    finally:
        await transact(context, sessions.close, session_id)


class _Session:
    def __init__(
        self, context: Context, worker: str, session_id: int, client: Client, versions: list[int]
    ) -> None:
        self._context = context
        self._worker = worker
        self._id = session_id
        self._outcomes: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._describer = Describer(context.settings, versions, self._deliver)
        self._fetcher = Fetcher(context, client, self._describer.budget)
        self._keeper = Keeper(context)
        self._batches: dict[int, tuple[OriginQueue, asyncio.Task[None]]] = {}
        self._slow_after: dict[int, float] = {}
        self._halted: set[OriginQueue] = set()
        self._must_yield = False
        self._intake = MAX_PERMITS
        self._report = SessionReport()
        self._results: list[Result] = []
        self._check_in_now = asyncio.Event()
        self._opened_at = self._busy_at = self._stored_at = time.monotonic()

    async def work(self, must_stop: Callable[[], bool]) -> None:
        try:
            while not must_stop() and not self._is_over():
                await self._tick(claiming=True)
                await self._pause()
            closing_at = time.monotonic() + _GRACE_SECONDS
            while not must_stop() and not self._is_idle:
                if time.monotonic() > closing_at:
                    await self._cancel_batches()
                await self._tick(claiming=False)
                await self._pause()
        finally:
            await self._cancel_batches()
            await self._describer.close()
        await self._tick(claiming=False)
        for crawl_id, outcomes in self._outcomes.items():
            counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()))
            _log.info("Finished URLs: %s.", counts, extra={"crawl": crawl_id})

    @property
    def _is_idle(self) -> bool:
        return not self._batches and self._describer.is_idle

    def _is_over(self) -> bool:
        now = time.monotonic()
        if not self._is_idle:
            self._busy_at = now
        age = now - self._opened_at
        # Ending now would mean idling until a slow download finishes, or dropping it. So keep working.
        slow = any(now > slow_after for slow_after in self._slow_after.values())
        return (
            now - self._busy_at > _IDLE_SECONDS
            or (age > (_SHORTEST_SECONDS if self._must_yield else _USUAL_SECONDS) and not slow)
            or age > longest_seconds(self._context)
        )

    async def _pause(self) -> None:
        # A session that has just run out of URLs asks again soon: another may be about to return permits.
        idle_for = time.monotonic() - self._busy_at if self._is_idle else _LONGEST_TICK
        with suppress(TimeoutError):
            await asyncio.wait_for(
                self._check_in_now.wait(), min(max(idle_for, _SHORTEST_TICK), _LONGEST_TICK)
            )

    async def _tick(self, *, claiming: bool) -> None:
        self._check_in_now.clear()
        session_report, self._report = self._report, SessionReport()
        held = [queue for queue, _ in self._batches.values()]
        settings = self._context.settings
        self._intake = next_intake(self._intake, behind=self._describer.waits > 0)
        self._describer.waits = 0
        assignments = await transact(
            self._context,
            scheduling.check_in,
            self._id,
            session_report,
            held,
            settings,
            claiming=claiming,
            intake=self._intake,
            waiting=min(self._fetcher.unanswered, MAX_WAITING_PERMITS),
        )
        self._must_yield = assignments.must_yield
        troubled = {name for name, report in self._report.origins.items() if report.trouble}
        queues = [*held, *(batch.origin_queue for batch in assignments.batches)]
        self._halted = assignments.halted | {queue for queue in queues if queue.origin in troubled}
        for batch in assignments.batches:
            self._batches[batch.permit_id] = batch.origin_queue, asyncio.create_task(self._fetch_batch(batch))
        if assignments.failures:
            self._results += assignments.failures
            self._busy_at = time.monotonic()
            self._check_in_now.set()
        if self._results and (self._is_idle or time.monotonic() - self._stored_at > _STORE_EVERY):
            results, self._results, self._stored_at = self._results, [], time.monotonic()
            results = await self._keeper.write(results)
            await self._store(results)
            for result in results:
                self._outcomes[result.entry.crawl_id][result.outcome] += 1

    async def _store(self, results: list[Result]) -> None:
        """If PostgreSQL rejects a batch, bisect it, so that only the result at fault fails."""
        try:
            await transact(self._context, save, self._id, results)
        except (DataError, ValueError) as error:
            if half := len(results) // 2:
                await self._store(results[:half])
                await self._store(results[half:])
                return
            entry, failure = results[0].entry, retries.unexpected(error)
            _log.exception("Storing a result failed.", extra={"crawl": entry.crawl_id})
            failed = Result(entry, "failed", failure.code, failure.message)
            await transact(self._context, save, self._id, [failed])

    async def _fetch_batch(self, batch: FetchBatch) -> None:
        started_at = time.monotonic()
        waiting = list(reversed(batch.entries))
        report = OriginReport()
        try:
            while waiting and time.monotonic() - started_at < BATCH_SECONDS:
                await self._describer.wait_for_room()
                if batch.origin_queue in self._halted:
                    break
                self._slow_after[batch.permit_id] = time.monotonic() + BATCH_SECONDS
                await self._visit(waiting.pop(), batch, report)
                del self._slow_after[batch.permit_id]
                report.urls += 1
                if report.trouble or (report.crawl_delay and report.requested):
                    break
        finally:
            report.seconds = time.monotonic() - started_at
            self._end_batch(batch, report, waiting)

    async def _visit(self, entry: Entry, batch: FetchBatch, report: OriginReport) -> None:
        try:
            if entry.keep_images:
                await self._keeper.require_storage()
            visited = await self._fetcher.visit(entry, batch.origin, report)
        except UnavailableError as error:
            visited = Postponed(entry, self._context.settings.retry_seconds)
            await asyncio.to_thread(trouble.report, self._context, self._worker, error)
        except Exception as error:  # noqa: BLE001 - one URL must not end the session
            _log.exception("Fetching a URL failed.", extra={"crawl": entry.crawl_id})
            visited = retries.after_failure(entry, retries.unexpected(error), self._context.settings)
        if isinstance(visited, Download):
            self._describer.submit(visited)
            return
        if isinstance(visited, Postponed) and visited.entry.hops > entry.hops:
            report.redirected_to.add(visited.entry.origin_queue)
        self._deliver(visited)

    def _end_batch(self, batch: FetchBatch, report: OriginReport, unvisited: list[Entry]) -> None:
        del self._batches[batch.permit_id]
        self._slow_after.pop(batch.permit_id, None)
        self._report.freed_permits.append(batch.permit_id)
        self._report.postponed += map(Postponed, unvisited)
        self._report.origins[batch.origin.name].merge(report)
        if report.trouble:
            self._halted |= {
                queue for queue, _ in self._batches.values() if queue.origin == batch.origin.name
            }
        # A check-in costs as much CPU as describing an image or two, so several permits are returned
        # together.
        if report.trouble or 3 * len(self._report.freed_permits) >= len(self._batches):
            self._check_in_now.set()

    def _deliver(self, outcome: Result | Postponed) -> None:
        if isinstance(outcome, Result):
            self._results.append(outcome)
        else:
            self._report.postponed.append(outcome)
        if self._is_idle:
            self._check_in_now.set()

    async def _cancel_batches(self) -> None:
        await asyncio.sleep(0)  # A batch that has not started yet would never return its permit.
        tasks = [task for _, task in self._batches.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
