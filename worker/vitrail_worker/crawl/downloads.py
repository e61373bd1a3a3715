"""Downloaded bodies that wait to be described, and the session's limit on their total size."""

from contextlib import suppress
from dataclasses import dataclass

from vitrail import disk
from vitrail.net.urls import Url
from vitrail.store.crawl.queue import Entry

_ALWAYS_IN_MEMORY = 256 * 1024
_SPOOL_ABOVE = 16 * 2**20
_START_NONE_ABOVE = 128 * 2**20
_CUT_OFF_ABOVE = 2**30
_NEVER_CUT_OFF_BELOW = 4 * 2**20


class OverBudgetError(Exception):
    """Too many large downloads are under way at once. This one must start again later."""


@dataclass
class Budget:
    held: int = 0

    @property
    def is_spent(self) -> bool:
        return self.held > _START_NONE_ABOVE


class Download:
    """One body. When the session holds many bytes, large bodies go to disk, which bounds its memory."""

    def __init__(self, entry: Entry, budget: Budget, url: Url | None = None) -> None:
        self.entry = entry
        self.url = url
        self.etag: str | None = None
        self.last_modified: str | None = None
        # These three matter only if it is a web page.
        self.charset: str | None = None
        self.cookies: str | None = None
        self.referrer_policy = ""
        self._budget = budget
        self.size = 0
        self._file = disk.SpooledFile()

    def write(self, chunk: bytes) -> None:
        if self.size > _NEVER_CUT_OFF_BELOW and self._budget.held - self.size > _CUT_OFF_ABOVE:
            raise OverBudgetError
        self.size += len(chunk)
        self._budget.held += len(chunk)
        if self.size > _ALWAYS_IN_MEMORY and self._budget.held > _SPOOL_ABOVE:
            self._file.rollover()
        self._file.write(chunk)
        self._file.flush()  # A full disk must show now, while the URL can still be put back.

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def close(self) -> None:
        self._budget.held -= self.size
        self.size = 0
        with suppress(OSError):
            self._file.close()
