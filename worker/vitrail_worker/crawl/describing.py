"""From a downloaded body to a result."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from vitrail.errors import InputError
from vitrail.net.failures import Blame, FetchError
from vitrail.net.page_images import page_images
from vitrail.net.robots import product_token
from vitrail.settings import Settings
from vitrail.store.catalog.indexing import DescribedFile
from vitrail.store.crawl.queue import Postponed
from vitrail.store.crawl.referrals import Page
from vitrail.store.crawl.results import Result
from vitrail_worker.crawl import retries
from vitrail_worker.crawl.downloads import Budget, Download
from vitrail_worker.crawl.isolation import Described, Isolation, describe_or_die

# No other worker can take over this backlog, so it is limited in seconds of work as well as in number.
_BACKLOG, _BACKLOG_SECONDS = 48, 0.15
_BURST_SECONDS = 0.05
_SMALL_BYTES = 512 * 1024
_CACHED_DESCRIPTIONS = 64

_log = logging.getLogger(__name__)


class Describer:
    """Describes one image at a time. An image that may have caused a crash goes to a separate process."""

    def __init__(
        self, settings: Settings, versions: Sequence[int], deliver: Callable[[Result | Postponed], None]
    ) -> None:
        self.budget = Budget()
        self._settings = settings
        self._versions = versions
        self._deliver = deliver
        self._thread = ThreadPoolExecutor(1, "describe")
        self._isolation = Isolation(versions, settings.describe_seconds)
        self._backlog: set[Download] = set()
        self._ordinary: asyncio.Queue[Download] = asyncio.Queue()
        self._suspects: asyncio.Queue[Download] = asyncio.Queue()
        self._tasks = [
            asyncio.create_task(self._work(self._ordinary, self._describe_here)),
            asyncio.create_task(self._work(self._suspects, self._describe_isolated)),
        ]
        self._progress = asyncio.Event()
        self.waits = 0
        """How many downloads have had to wait for room. The session sets it back."""
        self._seconds_each = _BACKLOG_SECONDS / 8
        # A cache by digest, because hosts answer many URLs with the same placeholder image.
        self._recent: dict[tuple[bytes, int | None], Described] = {}

    @property
    def is_idle(self) -> bool:
        return not self._backlog

    @property
    def has_room(self) -> bool:
        return not (self._backlog_is_full() or (self.budget.is_spent and self._backlog))

    async def wait_for_room(self) -> None:
        self.waits += not self.has_room
        while not self.has_room:
            self._progress.clear()
            await self._progress.wait()

    def submit(self, download: Download) -> None:
        self._backlog.add(download)
        (self._suspects if download.entry.suspect else self._ordinary).put_nowait(download)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._thread.shutdown()
        await self._isolation.close()
        for download in self._backlog:
            download.close()

    def _backlog_is_full(self) -> bool:
        waiting = self._ordinary.qsize()
        return waiting >= _BACKLOG or waiting * self._seconds_each > _BACKLOG_SECONDS

    async def _work(
        self, waiting: asyncio.Queue[Download], describe: Callable[[Download], Awaitable[Result | Postponed]]
    ) -> None:
        burst_ends = 0.0
        while True:
            download = await waiting.get()
            if time.monotonic() > burst_ends:
                await self._wait_for_several(waiting)
                burst_ends = time.monotonic() + _BURST_SECONDS
            try:
                outcome = await describe(download)
            except Exception as error:  # noqa: BLE001 - one image must not end the session
                _log.exception("Describing an image failed.", extra={"crawl": download.entry.crawl_id})
                outcome = retries.after_failure(download.entry, retries.unexpected(error), self._settings)
            download.close()
            self._backlog.remove(download)
            self._deliver(outcome)
            if self.has_room:
                self._progress.set()
            if waiting.empty():
                burst_ends = 0

    async def _wait_for_several(self, waiting: asyncio.Queue[Download]) -> None:
        """Wait for several downloads. Describing them in a row keeps the kernels in the CPU cache."""
        gathered = -1
        await asyncio.sleep(0)
        while gathered < waiting.qsize() < _BACKLOG // 2:
            gathered = waiting.qsize()
            await asyncio.sleep(0.001)

    async def _describe_here(self, download: Download) -> Result | Postponed:
        """Only a large image is worth handing to a thread, where it does not stall the downloads."""
        started_at = time.monotonic()
        if download.size <= _SMALL_BYTES:
            outcome = self._describe(download)
        else:
            outcome = await asyncio.get_running_loop().run_in_executor(self._thread, self._describe, download)
        self._seconds_each += (time.monotonic() - started_at - self._seconds_each) / 4
        return outcome

    def _describe(self, download: Download) -> Result | Postponed:
        content = download.read()
        digest, keep = hashlib.sha256(content).digest(), download.entry.keep_images
        try:
            described = self._recent.pop((digest, keep), None) or describe_or_die(
                content, self._versions, self._settings.describe_seconds, keep
            )
        except InputError as error:
            return self._refused(download, content, error)
        if not described.copy or len(described.copy.content) <= _SMALL_BYTES:
            self._recent[digest, keep] = described
        if len(self._recent) > _CACHED_DESCRIPTIONS:
            del self._recent[next(iter(self._recent))]
        return _indexed(download, digest, described)

    async def _describe_isolated(self, download: Download) -> Result | Postponed:
        content = download.read()
        try:
            described = await self._isolation.describe(content, download.entry.keep_images)
        except InputError as error:
            return self._refused(download, content, error)
        return _indexed(download, hashlib.sha256(content).digest(), described)

    def _refused(self, download: Download, content: bytes, error: InputError) -> Result | Postponed:
        entry = download.entry
        if error.code == "truncated_image":
            return retries.after_failure(
                entry, FetchError(error.code, error.message, Blame.TEMPORARY), self._settings
            )
        if error.code == "html_page" and download.url and entry.pages:
            url, agent = download.url.wire, product_token(self._settings.user_agent)
            found = page_images(content, url, download.charset, agent, download.referrer_policy)
            page = Page(url, download.cookies, found) if found else None
            message = f"This is a web page. Images on it that joined the crawl: {len(found):,}."
            return Result(entry, "skipped", "web_page", message, page=page)
        if error.code == "html_page" and download.url:
            return Result(
                entry, "failed", error.code, f'{error.message} The "pages" option indexes its images.'
            )
        return Result(entry, "failed", error.code, error.message)


def _indexed(download: Download, digest: bytes, described: Described) -> Result:
    return Result(
        download.entry,
        "indexed",
        file=DescribedFile(digest, download.size, *described.descriptions),
        etag=download.etag,
        last_modified=download.last_modified,
        copy=described.copy,
    )
