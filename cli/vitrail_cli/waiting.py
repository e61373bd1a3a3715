"""Polling the server until the workers are done."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from vitrail.errors import UnavailableError
from vitrail_cli.answers import Crawl, DuplicatesJob
from vitrail_cli.client import Client
from vitrail_cli.output import spinner

Answer = TypeVar("Answer")

_POLL_SECONDS = 0.25
_SECONDS_TO_COME_BACK = 120


def follow(client: Client, path: str, work: Answer, goes_on: Callable[[Answer], bool]) -> Iterator[Answer]:
    """Poll `path` and yield each state while the work goes on. A restart of the server is tolerated."""
    answered_at = time.monotonic()
    while goes_on(work):
        time.sleep(_POLL_SECONDS)
        try:
            work = client.get(path)
        except UnavailableError:
            if time.monotonic() - answered_at > _SECONDS_TO_COME_BACK:
                raise
            continue
        answered_at = time.monotonic()
        yield work


def is_unfinished(crawl_or_job: Crawl | DuplicatesJob) -> bool:
    return crawl_or_job["state"] in ("running", "paused")


def wait_for_workers(client: Client, ask: Callable[[], Answer], is_ready: Callable[[Answer], bool]) -> Answer:
    """Ask until the answer is ready. Workers prepare it when the collection is large."""
    if is_ready(answer := ask()):
        return answer
    with spinner("Waiting for the workers"):
        while not is_ready(answer := ask()):
            if not client.get("/status")["workers"]:
                raise UnavailableError("no_workers", "The rest is up to the workers, and none is running.")
            time.sleep(_POLL_SECONDS)
    return answer
