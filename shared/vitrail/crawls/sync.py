"""Making a collection match a list.

A sync loads and fetches like any crawl. Then a background job compares it with the collection's earlier
crawls and, if nothing needs confirmation, removes their rows. So an image that is still listed, under its old
URL or a new one, is held throughout and keeps its id.
"""

from collections.abc import Callable

from pydantic import BaseModel, Field

from vitrail import broker
from vitrail.context import Context
from vitrail.crawls import control
from vitrail.crawls.models import Crawl
from vitrail.crawls.progress import get_crawl
from vitrail.crawls.sync_checks import judge
from vitrail.errors import ConflictError, InputError, UnavailableError
from vitrail.fields import Id
from vitrail.store.crawl import crawls, sync_rows, syncs
from vitrail.store.crawl.crawls import CrawlRow
from vitrail.store.crawl.syncs import Earlier, SyncRow
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import leases
from vitrail.store.jobs.leases import Lease, LeaseLostError

# Workers cannot store anything while rows are being deleted, so each transaction is kept short.
_ROWS_AT_ONCE = 2000


class Confirmation(BaseModel):
    to_remove: Id | None = Field(None, description="The number you were shown. Refused if it has grown.")


def check_before_closing(context: Context, crawl: CrawlRow) -> None:
    """Raise if the sync cannot be made, or if it is plain already that it needs confirmation."""
    with context.database.transaction() as cursor:
        for source in crawls.all_lists(cursor, crawl.id):
            if source.usable_rows == 0:
                raise InputError(
                    "no_usable_rows", f"{source.name} has no usable URL, so the sync was not made."
                )
        sync = syncs.get(cursor, crawl.id)
        if sync and not crawl.confirm_removal:
            earlier = syncs.earlier_crawls(cursor, sync)
            found, question = judge(cursor, crawl, sync, earlier, fetched=False)
            if question:
                message = f"{question} The sync was not made, and needs your confirmation."
                raise ConflictError("mass_removal", message, to_remove=found.gone)


def confirm(context: Context, crawl_id: int, request: Confirmation) -> Crawl:
    """If the removal has grown by the time it is made, the sync asks again."""
    with context.database.transaction() as cursor:
        crawl = _asking(cursor, crawl_id)
        if request.to_remove is not None and request.to_remove < (crawl.to_remove or 0):
            raise ConflictError("removal_grew", f"The removal has grown. {crawl.question}")
        syncs.confirm(cursor, crawl_id)
    broker.wake_workers(context)
    return get_crawl(context, crawl_id)


def decline(context: Context, crawl_id: int) -> Crawl:
    """The sync's rows stay beside the earlier ones, as those of any other crawl do."""
    with context.database.transaction() as cursor:
        _asking(cursor, crawl_id)
        syncs.decline(cursor, crawl_id)
    return get_crawl(context, crawl_id)


def step(context: Context, lease: Lease, time_is_up: Callable[[], bool]) -> float:
    """The job ends whenever the crawl is paused or has URLs to fetch, and is made again afterwards."""
    try:
        _step(context, lease, time_is_up)
    except (LeaseLostError, UnavailableError):
        raise
    except Exception as error:  # The job fails. Its crawl must end too, or it would be waited for in vain.
        with context.database.transaction() as cursor:
            if _if_ready(cursor, lease):
                syncs.fail(cursor, lease.subject, f"{type(error).__name__}: {error}"[:500].strip())
        raise
    return 0


def _step(context: Context, lease: Lease, time_is_up: Callable[[], bool]) -> None:
    with context.database.transaction() as cursor:
        if _locked(cursor, lease).sync_state == "failed":  # Someone has resumed the job.
            syncs.reopen(cursor, lease.subject)
            crawls.set_state(cursor, lease.subject, "running")
        if not (crawl := _if_ready(cursor, lease)) or not (sync := syncs.get(cursor, crawl.id)):
            leases.finish(cursor, lease)
            return
    if sync.state == "removing" and lease.stage == "removing":
        _remove(context, lease, sync, time_is_up)
    else:
        _compare(context, lease, crawl, sync)


def _asking(cursor: Cursor, crawl_id: int) -> CrawlRow:
    crawls.lock(cursor, crawl_id)
    crawl = crawls.get(cursor, crawl_id)
    if crawl.sync_state != "needs_confirmation":
        raise ConflictError("wrong_state", f"Crawl {crawl_id} is not a sync that waits for confirmation.")
    return crawl


def _locked(cursor: Cursor, lease: Lease) -> CrawlRow:
    crawls.lock(cursor, lease.subject)
    leases.hold(cursor, lease)  # A crawl is cancelled before it is deleted, and that ends the lease.
    return crawls.get(cursor, lease.subject)


def _if_ready(cursor: Cursor, lease: Lease) -> CrawlRow | None:
    """Lock the crawl, and return it if its sync may go on."""
    crawl = _locked(cursor, lease)
    ready = crawl.state == "running" and not crawl.pending and crawl.sync_state in ("fetching", "removing")
    return crawl if ready else None


def _compare(context: Context, lease: Lease, crawl: CrawlRow, sync: SyncRow) -> None:
    # This reads every earlier row, so it holds no lock.
    with context.database.transaction() as cursor:
        earlier = syncs.earlier_crawls(cursor, sync)
        found, question = judge(cursor, crawl, sync, earlier, fetched=True)
    with context.database.transaction() as cursor:
        now = _if_ready(cursor, lease)
        if not now or (now.total, now.indexed) != (crawl.total, crawl.indexed):
            return
        if question:
            syncs.ask(cursor, crawl.id, question, found.gone)
            leases.finish(cursor, lease)
        else:
            syncs.begin_removal(cursor, crawl.id, earlier, found.live_held, found.kept)
            leases.begin_stage(cursor, lease, "removing", sum(one.end for one in earlier))


def _remove(context: Context, lease: Lease, sync: SyncRow, time_is_up: Callable[[], bool]) -> None:
    """The job's position counts through the rows of all earlier crawls, laid end to end."""
    with context.database.transaction() as cursor:
        earlier_crawls = syncs.earlier_crawls(cursor, sync)
    if not lease.position:
        # First of all, as an earlier sync must not go on judging by rows that are being removed.
        for earlier in earlier_crawls:
            control.stop(context, earlier.crawl_id)
            with context.database.transaction() as cursor:
                syncs.mark_replaced(cursor, earlier.crawl_id, sync.crawl_id)
    start = 0
    for earlier in earlier_crawls:
        for after in range(max(lease.position - start, 0), earlier.end, _ROWS_AT_ONCE):
            batch = Earlier(earlier.crawl_id, min(after + _ROWS_AT_ONCE, earlier.end))
            with context.database.transaction() as cursor:
                sync_rows.lock(cursor, sync, batch)
                if not _is_removing(cursor, lease):
                    return
                syncs.count_removed(cursor, sync.crawl_id, sync_rows.remove(cursor, sync, batch, after))
                leases.advance(cursor, lease, batch.end - after, start + batch.end)
            if time_is_up():
                return
        start += earlier.end
    with context.database.transaction() as cursor:
        if _is_removing(cursor, lease):
            syncs.finish(cursor, sync.crawl_id)
            leases.finish(cursor, lease)


def _is_removing(cursor: Cursor, lease: Lease) -> bool:
    crawl = _if_ready(cursor, lease)
    return crawl is not None and crawl.sync_state == "removing"
