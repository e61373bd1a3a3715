"""The base of the client and of its groups of methods: a connection, and ways to wait for the workers."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from vitrail.client.connection import Connection
from vitrail.client.record import Record
from vitrail.client.reporter import Reporter
from vitrail.errors import UnavailableError

Answer = TypeVar("Answer", bound=Record)

_POLL_SECONDS = 0.25
_SECONDS_TO_COME_BACK = 120


class Part:
    """A group of the client's methods."""

    def __init__(self, api: Connection, reporter: Reporter) -> None:
        self.api, self.reporter = api, reporter

    def _follow(
        self, path: str, work: Answer, goes_on: Callable[[Answer], bool], timeout: float | None
    ) -> Iterator[Answer]:
        """Poll `path` and yield each state while the work goes on. A restart of the server is tolerated."""
        began_at = answered_at = time.monotonic()
        while goes_on(work):
            if timeout is not None and time.monotonic() - began_at > timeout:
                raise TimeoutError(f"{path} has not ended after {timeout:g} seconds. The work goes on.")
            time.sleep(_POLL_SECONDS)
            try:
                work = type(work)(self.api.get(path))
            except UnavailableError:
                if time.monotonic() - answered_at > _SECONDS_TO_COME_BACK:
                    raise
                continue
            answered_at = time.monotonic()
            yield work

    def _when_ready(self, ask: Callable[[], Answer], is_ready: Callable[[Answer], bool]) -> Answer:
        """Ask until the answer is ready. Workers prepare it when the collection is large."""
        if is_ready(answer := ask()):
            return answer
        with self.reporter.spinner("Waiting for the workers"):
            while not is_ready(answer := ask()):
                if not self.api.get("/status")["workers"]:
                    raise UnavailableError(
                        "no_workers", "The rest is up to the workers, and none is running."
                    )
                time.sleep(_POLL_SECONDS)
        return answer


def is_unfinished(crawl_or_job: Record) -> bool:
    return crawl_or_job["state"] in ("running", "paused")
