"""Chores that every worker does on timers of its own, so that they go on without Redis or a leader."""

import logging
import threading
from collections.abc import Callable


from vitrail import broker
from vitrail.context import Context
from vitrail.crawls.submit import end_stalled_lists
from vitrail.crawls.sync import complete_syncs
from vitrail.duplicates.jobs import call_workers
from vitrail.errors import VitrailError
from vitrail.search.upkeep import maintain
from vitrail.store import origins, queue, windows

Chore = Callable[[Context], None]

_log = logging.getLogger(__name__)


def start(context: Context, name: str, processes: int, stopping: threading.Event) -> None:
    def announce(context: Context) -> None:
        with context.database.transaction() as cursor:
            windows.announce_worker(cursor, name, processes, context.settings.lease_seconds)

    # A thread each, as an index build must not hold up the recovery of a lease.
    chores: list[tuple[Chore, float]] = [
        (announce, context.settings.lease_seconds / 4),
        (_keep_work_going, 0.5),
        (call_workers, 0.5),
        (complete_syncs, 0.5),
        (maintain, 5),
        (_tidy, 10),
    ]
    for chore, seconds in chores:
        arguments = (chore, seconds, context, stopping)
        threading.Thread(target=_repeat, args=arguments, name=chore.__name__, daemon=True).start()


def _repeat(chore: Chore, seconds: float, context: Context, stopping: threading.Event) -> None:
    complaint = None
    while not stopping.is_set():
        try:
            chore(context)
            complaint = None
        except VitrailError as error:
            if error.code != complaint:
                _log.warning("%s", error)
            complaint = error.code
        except Exception:  # noqa: BLE001 - upkeep must go on
            _log.exception("Upkeep failed in %s", chore.__name__)
        stopping.wait(seconds)


def _keep_work_going(context: Context) -> None:
    with context.database.transaction() as cursor:
        if recovered := windows.recover_expired(cursor):
            _log.warning("Took back the work of %d worker processes that went silent.", recovered)
        due = queue.any_due(cursor)
    if due:
        broker.call_idle_processes(context)


def _tidy(context: Context) -> None:
    end_stalled_lists(context)
    with context.database.transaction() as cursor:
        origins.forget_idle(cursor)
