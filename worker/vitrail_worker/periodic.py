"""Short tasks that every worker repeats on timers of its own. They need no leader."""

import logging
import threading
from collections.abc import Callable

from vitrail import __version__, broker, fetch_rules
from vitrail.catalog.flagging import schedule_flags
from vitrail.catalog.status import refresh_counts
from vitrail.classes.sweep import schedule_sweeps
from vitrail.context import Context
from vitrail.crawls.submit import end_stalled_lists
from vitrail.duplicates import scratch
from vitrail.duplicates.jobs import update_watched
from vitrail.errors import VitrailError
from vitrail.kept.cleanup import schedule_cleanup
from vitrail.overview.passes import schedule_overviews
from vitrail.search.index_builder import schedule_builds
from vitrail.search.object_features import schedule_objects
from vitrail.store.crawl import origins, sessions
from vitrail.store.datasets import datasets
from vitrail.store.db import disk_watch
from vitrail.store.index import queries
from vitrail.store.monitoring import workers
from vitrail.subject.job import schedule_subject_keys
from vitrail.subject.model import load_model
from vitrail_worker import trouble

Task = Callable[[Context], None]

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
            if context.settings.subject_model:
                fingerprint = load_model(context.settings).fingerprint
                workers.announce_subject(cursor, name, fingerprint, only=context.settings.subject_only)

    disk_watch.start(context.database, stopping)
    # A thread each, so that a slow task holds up no other. While they are quick, they share one connection.
    schedule: list[tuple[Task, float]] = [
        (announce, context.settings.lease_seconds / 4),
        (_recover_and_dispatch, 0.5),
        (schedule_sweeps, 1),
        (update_watched, 1),
        (refresh_counts, 5),
        (schedule_flags, 5),
        (schedule_overviews, 10),
        (schedule_builds, 2),
        (schedule_objects, 2),
        (schedule_cleanup, 1),
        (schedule_subject_keys, 2),
        (_expire, 10),
        (scratch.delete_expired, 10),
    ]
    for task, seconds in schedule:
        arguments = (task, seconds, context, name, stopping)
        threading.Thread(target=_repeat, args=arguments, name=task.__name__, daemon=True).start()


def _repeat(task: Task, seconds: float, context: Context, name: str, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            task(context)
        except VitrailError as error:
            trouble.report(context, name, error)
        except Exception:  # noqa: BLE001 - the task must run again
            _log.exception("The periodic task %s failed.", task.__name__)
        stopping.wait(seconds)


def _recover_and_dispatch(context: Context) -> None:
    with context.database.transaction() as cursor:
        if recovered := sessions.recover_expired(cursor):
            _log.warning("Took back the work of %d worker processes that went silent.", recovered)
    broker.dispatch(context)


def _expire(context: Context) -> None:
    end_stalled_lists(context)
    with context.database.transaction() as cursor:
        origins.forget_idle(cursor)
        queries.expire(cursor)
        datasets.expire(cursor)
