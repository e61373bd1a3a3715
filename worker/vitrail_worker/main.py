"""Starting and stopping the Celery worker."""

import os
import secrets
import socket
import threading
import warnings
from contextlib import suppress

from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from vitrail import broker
from vitrail.context import Context
from vitrail.errors import VitrailError
from vitrail.settings import Settings
from vitrail.store.db.pool import WORKER_MAIN
from vitrail.store.monitoring import workers
from vitrail.subject.model import load_model
from vitrail_worker import periodic, process, tasks
from vitrail_worker.crawl import session

_LONGEST_STEP_SECONDS = 6 * 3600


def run_worker(settings: Settings, processes: int) -> None:
    """Work until SIGTERM or SIGINT, then hand back what is unfinished."""
    context = Context(settings, WORKER_MAIN)
    name = f"{socket.gethostname()}-{secrets.token_hex(4)}"
    stopping = threading.Event()
    app = broker.celery_app(context.broker_url)
    app.set_default()
    app.conf.update(
        imports=[tasks.__name__],
        task_annotations={
            broker.CRAWL_TASK: {"time_limit": session.longest_seconds(context) + 600},
            broker.JOBS_TASK: {"time_limit": _LONGEST_STEP_SECONDS},
            broker.SUBJECT_TASK: {"time_limit": _LONGEST_STEP_SECONDS},
        },
        worker_proc_alive_timeout=120,  # A spawned child has to import everything first.
        vitrail_worker=name,
        vitrail_settings=settings,
    )
    process.prepare()
    # Celery warns of root for the sake of pickled messages, and ours are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    worker = app.Worker(
        hostname=f"vitrail@{name}",
        concurrency=processes,
        queues=_queues(settings),
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )

    def start_periodic_tasks(**_: object) -> None:
        # Celery turns these on as it starts. Each loss of Redis brings one, on late acks, which we lack.
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        periodic.start(context, name, processes, stopping)

    def stop_tasks(**_: object) -> None:
        for pid in worker.pool.info.get("processes", ()):
            with suppress(ProcessLookupError):
                os.kill(pid, process.STOP_SIGNAL)

    signals.worker_ready.connect(start_periodic_tasks)
    signals.worker_shutting_down.connect(stop_tasks)
    try:
        worker.start()
    finally:
        stopping.set()
        with suppress(VitrailError), context.database.transaction() as cursor:
            workers.retire(cursor, name)


def _queues(settings: Settings) -> list[str]:
    queues = (
        [broker.PING_TASK]
        if settings.subject_only
        else [broker.CRAWL_TASK, broker.JOBS_TASK, broker.PING_TASK]
    )
    if settings.subject_model or settings.subject_only:
        queues.append(broker.subject_queue(load_model(settings).fingerprint, dedicated=settings.subject_only))
    return queues
