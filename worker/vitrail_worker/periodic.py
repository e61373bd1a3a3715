"""Chores that every worker does on timers of its own, so that they go on without Redis or a leader."""

import logging
import threading
from collections.abc import Callable

from vitrail import __version__, broker, fetch_rules
from vitrail.classes.rankings import rank_wanted
from vitrail.classes.sweep import classify_images
from vitrail.context import Context
from vitrail.crawls.submit import end_stalled_lists
from vitrail.crawls.sync import complete_syncs
from vitrail.duplicates.jobs import call_workers
from vitrail.errors import VitrailError
from vitrail.rekey.backfill import advance_rekey
from vitrail.search.index_builder import maintain
from vitrail.store.crawl import origin_queues, origins, sessions
from vitrail.store.monitoring import workers
from vitrail_worker import trouble

Chore = Callable[[Context], None]

_log = logging.getLogger(__name__)


def start(context: Context, name: str, processes: int, stopping: threading.Event) -> None:
    allowed = fetch_rules.rules_of(context.settings)["allow_private"]

    def announce(context: Context) -> None:
        nonlocal allowed
        rules = fetch_rules.rules_of(fetch_rules.following(context).settings)
        if added := set(rules["allow_private"]) - set(allowed):
            _log.warning("Following the web server, this worker may fetch from %s.", ", ".join(sorted(added)))
        allowed = rules["allow_private"]
        with context.database.transaction() as cursor:
            workers.announce(cursor, name, processes, __version__, rules, context.settings.lease_seconds)

    # A thread each, as an index build must not hold up the recovery of a lease.
    chores: list[tuple[Chore, float]] = [
        (announce, context.settings.lease_seconds / 4),
        (_keep_work_going, 0.5),
        (call_workers, 0.5),
        (complete_syncs, 0.5),
        (maintain, 5),
        (classify_images, 1),
        (rank_wanted, 1),
        (advance_rekey, 1),
        (_tidy, 10),
    ]
    for chore, seconds in chores:
        arguments = (chore, seconds, context, name, stopping)
        threading.Thread(target=_repeat, args=arguments, name=chore.__name__, daemon=True).start()


def _repeat(chore: Chore, seconds: float, context: Context, name: str, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            chore(context)
        except VitrailError as error:
            trouble.report(context, name, error)
        except Exception:  # noqa: BLE001 - upkeep must go on
            _log.exception("Upkeep failed in %s", chore.__name__)
        stopping.wait(seconds)


def _keep_work_going(context: Context) -> None:
    with context.database.transaction() as cursor:
        if recovered := sessions.recover_expired(cursor):
            _log.warning("Took back the work of %d worker processes that went silent.", recovered)
        due = origin_queues.any_due(cursor)
    if due:
        broker.call_idle_processes(context)


def _tidy(context: Context) -> None:
    end_stalled_lists(context)
    with context.database.transaction() as cursor:
        origins.forget_idle(cursor)
