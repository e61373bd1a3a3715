"""Writing the copies that a crawl keeps, before their results are stored."""

import asyncio
import time
from collections.abc import Sequence

from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.kept import files
from vitrail.store.catalog import kept_images
from vitrail.store.catalog.kept_images import KeptImage
from vitrail.store.crawl.results import Result
from vitrail_worker.crawl.transactions import transact


class Keeper:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._checking = asyncio.Lock()
        self._check_at = 0.0
        self._failure: UnavailableError | None = None

    async def require_storage(self) -> None:
        """Raises `UnavailableError`. No host is asked for an image that could not be kept."""
        async with self._checking:
            if time.monotonic() >= self._check_at:
                try:
                    await asyncio.to_thread(lambda: files.try_writing(files.shared_storage(self._context)))
                    self._failure, self._check_at = None, float("inf")
                except UnavailableError as error:
                    self._note(error)
        if self._failure:
            raise UnavailableError(self._failure.code, self._failure.message)

    async def write(self, results: Sequence[Result]) -> list[Result]:
        """The results, each with its file if it needed one. Raises `UnavailableError`."""
        # One file for each image, at the largest size that was asked for.
        copies = sorted(
            (r.copy.size, at, r.file.digest, r.copy) for at, r in enumerate(results) if r.copy and r.file
        )
        if not copies:
            return list(results)
        new, contents = {}, {}
        for _, at, digest, copy in {one[2]: one for one in copies}.values():
            file = KeptImage(files.new_name(copy.ending), len(copy.content), copy.size)
            new[at], contents[file.name] = (digest, file), copy.content
        needed = await transact(self._context, kept_images.announce, list(new.values()))
        storage = files.storage_of(self._context)
        try:
            await asyncio.to_thread(storage.each, lambda name: storage.write(name, contents[name]), needed)
        except UnavailableError as error:
            self._note(error)
            await transact(self._context, kept_images.give_up, list(needed))
            raise
        written = {at: file for at, (_, file) in new.items() if file.name in needed}
        return [result._replace(copy=None, kept=written.get(at)) for at, result in enumerate(results)]

    def _note(self, failure: UnavailableError) -> None:
        self._failure, self._check_at = failure, time.monotonic() + self._context.settings.retry_seconds
