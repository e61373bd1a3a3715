"""Pause, resume, cancel and retry."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, Field

from vitrail import broker
from vitrail.context import Context
from vitrail.crawls.models import Crawl
from vitrail.crawls.progress import get_crawl
from vitrail.errors import ConflictError
from vitrail.fields import Text
from vitrail.store.crawl import crawls, files, origin_queues, outcomes, queue, syncs
from vitrail.store.crawl.crawls import CrawlRow
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import jobs


class RetryRequest(BaseModel):
    cause: Text | None = Field(None, description="Only the rows with this cause.")
    host: Text | None = Field(None, description="Only the rows on this host.")


def pause(context: Context, crawl_id: int) -> Crawl:
    """Requests that are under way still finish."""
    with _changing(context, crawl_id, "paused", only=("running", "paused")) as (cursor, _):
        crawls.set_state(cursor, crawl_id, "paused")
    return get_crawl(context, crawl_id)


def resume(context: Context, crawl_id: int) -> Crawl:
    with _changing(context, crawl_id, "resumed", only=("running", "paused", "done")) as (cursor, crawl):
        if crawl.state == "paused":
            crawls.set_state(cursor, crawl_id, "running")
            crawls.finish_if_complete(cursor, crawl_id)
    broker.wake_workers(context)
    return get_crawl(context, crawl_id)


def cancel(context: Context, crawl_id: int) -> Crawl:
    """What is indexed stays, and the rest is skipped."""
    with _changing(context, crawl_id, "cancelled", only=("running", "paused", "cancelled")) as (cursor, _):
        _halt(cursor, crawl_id)
    _purge(context, crawl_id)
    return get_crawl(context, crawl_id)


def stop(context: Context, crawl_id: int) -> None:
    """Cancel the crawl unless it has ended."""
    with context.database.transaction() as cursor:
        crawls.lock(cursor, crawl_id)
        _halt(cursor, crawl_id)
    _purge(context, crawl_id)


def retry(context: Context, crawl_id: int, request: RetryRequest) -> Crawl:
    """Fetch again what failed or what a site refused, and take up a sync that has failed."""
    with _changing(context, crawl_id, "retried", only=("running", "paused", "done")) as (cursor, crawl):
        if crawl.replaced_by:
            raise ConflictError("wrong_state", f"Crawl {crawl.replaced_by} has replaced crawl {crawl_id}.")
        failed, skipped = (
            outcomes.requeue(cursor, crawl_id, outcome, request.cause, request.host)
            for outcome in ("failed", "skipped")
        )
        if failed or skipped or crawl.sync_error:
            counts = crawls.Counts(failed=-sum(failed.values()), skipped=-sum(skipped.values()))
            counts["pending"] = -counts.total()
            if crawl.sync_error:
                jobs.delete(cursor, jobs.Kind.SYNC, crawl_id)
            crawls.set_state(cursor, crawl_id, "paused" if crawl.state == "paused" else "running")
            syncs.reopen(cursor, crawl_id)
            crawls.recount(cursor, crawl_id, counts)
            origin_queues.activate(cursor, crawl_id, failed | skipped)
    broker.wake_workers(context)
    return get_crawl(context, crawl_id)


def _halt(cursor: Cursor, crawl_id: int) -> None:
    crawls.cancel(cursor, crawl_id)
    queue.withdraw(cursor, crawl_id)
    syncs.cancel(cursor, crawl_id)


def _purge(context: Context, crawl_id: int) -> None:
    """This can take long, so it holds no lock."""
    with context.database.transaction() as cursor:
        queue.purge(cursor, crawl_id)
        files.purge(cursor, crawl_id)


@contextmanager
def _changing(
    context: Context, crawl_id: int, verb: str, only: tuple[str, ...]
) -> Iterator[tuple[Cursor, CrawlRow]]:
    with context.database.transaction() as cursor:
        crawls.lock(cursor, crawl_id)
        crawl = crawls.get(cursor, crawl_id)
        if crawl.state not in only:
            raise ConflictError("wrong_state", f"Crawl {crawl_id} is {crawl.state} and cannot be {verb}.")
        yield cursor, crawl
