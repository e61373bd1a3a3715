"""From a downloaded body to a result, beside the event loop so that fetching goes on meanwhile."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from vitrail.errors import InputError
from vitrail.net.failures import Blame, FetchError
from vitrail.net.page_images import page_images
from vitrail.settings import Settings
from vitrail.store.images import DescribedFile
from vitrail.store.queue import Postponed
from vitrail.store.settling import Result
from vitrail.vision.describe import Description
from vitrail_worker import retries
from vitrail_worker.downloads import Budget, Download
from vitrail_worker.isolation import Isolation, describe_or_die

_BACKLOG = 48
_RESUME_BELOW = 24
_REMEMBERED = 64

_log = logging.getLogger(__name__)


class Describer:
    def __init__(
        self, settings: Settings, versions: Sequence[int], deliver: Callable[[Result | Postponed], None]
    ) -> None:
        self.budget = Budget()
        self._settings = settings
        self._versions = versions
        self._deliver = deliver
        self._thread = ThreadPoolExecutor(1, "describe")
        self._isolation = Isolation(versions, settings.describe_seconds)
        self._isolation_turn = asyncio.Lock()
        self._backlog: set[asyncio.Future[Result | Postponed]] = set()
        self._in_thread = 0
        self._progress = asyncio.Event()
        # Hosts answer many URLs with one placeholder.
        self._recent: dict[bytes, list[Description]] = {}

    @property
    def is_idle(self) -> bool:
        return not self._backlog

    async def wait_for_room(self) -> None:
        while self._in_thread >= _BACKLOG or (self.budget.is_spent and self._backlog):
            self._progress.clear()
            await self._progress.wait()

    def submit(self, download: Download) -> None:
        work: asyncio.Future[Result | Postponed]
        if download.entry.suspect:
            work = asyncio.create_task(self._describe_isolated(download))
        else:
            work = asyncio.get_running_loop().run_in_executor(self._thread, self._describe, download)
            self._in_thread += 1
        self._backlog.add(work)
        work.add_done_callback(lambda _: self._finish(work, download))

    async def close(self) -> None:
        for work in self._backlog:
            work.cancel()
        self._thread.shutdown(cancel_futures=True)
        await asyncio.gather(*self._backlog, return_exceptions=True)
        await self._isolation.close()

    def _finish(self, work: asyncio.Future[Result | Postponed], download: Download) -> None:
        download.close()
        self._backlog.remove(work)
        self._in_thread -= not download.entry.suspect
        if self._in_thread < _RESUME_BELOW:
            self._progress.set()
        if work.cancelled():
            return
        if error := work.exception():
            _log.error(
                "Describing an image failed.", exc_info=error, extra={"crawl": download.entry.crawl_id}
            )
            self._deliver(retries.after_failure(download.entry, retries.unexpected(error), self._settings))
        else:
            self._deliver(work.result())

    def _describe(self, download: Download) -> Result | Postponed:
        content = download.read()
        digest = hashlib.sha256(content).digest()
        try:
            descriptions = self._recent.pop(digest, None) or describe_or_die(
                content, self._versions, self._settings.describe_seconds
            )
        except InputError as error:
            return self._refused(download, content, error)
        self._recent[digest] = descriptions
        if len(self._recent) > _REMEMBERED:
            del self._recent[next(iter(self._recent))]
        return _indexed(download, DescribedFile(digest, len(content), *descriptions))

    async def _describe_isolated(self, download: Download) -> Result | Postponed:
        async with self._isolation_turn:
            content = download.read()
            try:
                descriptions = await self._isolation.describe(content)
            except InputError as error:
                return self._refused(download, content, error)
        return _indexed(
            download, DescribedFile(hashlib.sha256(content).digest(), len(content), *descriptions)
        )

    def _refused(self, download: Download, content: bytes, error: InputError) -> Result | Postponed:
        entry = download.entry
        if error.code == "truncated_image":
            return retries.after_failure(
                entry, FetchError(error.code, error.message, Blame.CHANCE), self._settings
            )
        if error.code == "html_page" and download.url and entry.pages:
            found = page_images(content, download.url.wire, download.charset)
            message = f"This is a web page. Images on it that joined the crawl: {len(found):,}."
            return Result(entry, "skipped", "web_page", message, page_images=found)
        if error.code == "html_page" and download.url:
            return Result(
                entry, "failed", error.code, f'{error.message} The "pages" option indexes its images.'
            )
        return Result(entry, "failed", error.code, error.message)


def _indexed(download: Download, file: DescribedFile) -> Result:
    return Result(
        download.entry, "indexed", file=file, etag=download.etag, last_modified=download.last_modified
    )
