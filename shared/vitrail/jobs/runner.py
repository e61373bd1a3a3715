"""Running background jobs. Many processes may do this at once, and any may die."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.jobs.kinds import STEPS
from vitrail.store.jobs import leases
from vitrail.store.jobs.jobs import GENERAL_KINDS, Kind
from vitrail.store.jobs.leases import Lease, LeaseLostError

# A new crawl may wait for two time slices: the one running and the one that its process has reserved.
SLICE_SECONDS = 1.5

_log = logging.getLogger(__name__)


def run_jobs(
    context: Context, worker: str, must_stop: Callable[[], bool], kinds: Collection[Kind] = GENERAL_KINDS
) -> bool:
    """Take steps for one time slice, and return whether there were any."""
    ends_at = time.monotonic() + SLICE_SECONDS

    def time_is_up() -> bool:
        return must_stop() or time.monotonic() > ends_at

    last_job = None  # It is preferred, as this process may have its data in memory.
    while not time_is_up():
        with context.database.transaction() as cursor:
            lease = leases.claim(cursor, worker, kinds, context.settings.lease_seconds, last_job)
        if not lease:
            break
        with suppress(LeaseLostError):
            _take_step(context, lease, time_is_up)
        last_job = lease.job_id
    return last_job is not None


def _take_step(context: Context, lease: Lease, time_is_up: Callable[[], bool]) -> None:
    try:
        with _renewing(context, lease):
            delay = STEPS[lease.kind](context, lease, time_is_up)
    except (LeaseLostError, UnavailableError):
        raise  # Not the job's fault. After an outage, the lease expires and the step is taken again.
    except Exception as error:  # noqa: BLE001 - it would come again with every step, forever
        with context.database.transaction() as cursor:
            leases.fail(cursor, lease, f"{type(error).__name__}: {error}"[:500])
        _log.exception("The %s job %d failed.", lease.kind, lease.job_id)
        delay = 0
    with context.database.transaction() as cursor:
        leases.release(cursor, lease, delay)


@contextmanager
def _renewing(context: Context, lease: Lease) -> Iterator[None]:
    """Keep the lease for as long as this process lives and the block runs."""
    seconds, ended = context.settings.lease_seconds, threading.Event()

    def renew() -> None:
        while not ended.wait(seconds / 4):
            with suppress(UnavailableError), context.database.transaction() as cursor:
                leases.renew(cursor, lease, seconds)

    thread = threading.Thread(target=renew, name="lease")
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
