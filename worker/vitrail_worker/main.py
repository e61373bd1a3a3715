"""The Celery worker."""

import asyncio
import ctypes
import gc
import logging
import multiprocessing
import os
import platform
import resource
import secrets
import signal
import socket
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from vitrail import broker, disk, fetch_rules, logs
from vitrail.context import Context
from vitrail.errors import UnavailableError, VitrailError
from vitrail.rekey.backfill import describe_thumbnails
from vitrail.settings import Settings
from vitrail.store.crawl import origin_queues
from vitrail.store.monitoring import workers
from vitrail.vision.describe import warm_up
from vitrail_worker import duplicates, periodic, trouble
from vitrail_worker.crawl import session

_OPEN_FILES = 10_240
_NAME_LOOKUPS_AT_ONCE = 64

_log = logging.getLogger(__name__)


def run_worker(settings: Settings, processes: int) -> None:
    """Work until SIGTERM or SIGINT, then hand back what is unfinished."""
    context = Context(settings)
    name = f"{socket.gethostname()}-{secrets.token_hex(4)}"
    app = broker.celery_app(context.broker_url)
    stopping = threading.Event()
    # In shared memory, because Celery does not tell running tasks that it is waiting for them.
    tasks_must_stop = multiprocessing.RawValue(ctypes.c_bool)

    def crawl() -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        try:
            _run_session(context, name, lambda: tasks_must_stop.value or disk.is_full(settings))
        except VitrailError as error:
            trouble.report(context, name, error)
        except Exception as error:  # noqa: BLE001 - it may come with every session, and people must be told
            _log.exception("Crawling failed.")
            message = f"A worker failed while crawling ({type(error).__name__}). Its log has the details."
            trouble.report(context, name, UnavailableError("worker_failed", message))
        else:
            return
        time.sleep(settings.retry_seconds)  # Or we would fetch, in a loop, what cannot be stored.

    def rekey() -> None:
        with suppress(UnavailableError):  # Upkeep reports the outage, and asks again afterwards.
            if describe_thumbnails(context):
                broker.fill_queue(context, broker.REKEY_TASK, processes)

    def start_upkeep(**_: object) -> None:
        # Celery turns these on as it starts. Each loss of Redis brings one, on late acks, which we lack.
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        periodic.start(context, name, processes, stopping)

    def stop(**_: object) -> None:
        tasks_must_stop.value = True

    app.task(name=broker.CRAWL_TASK, time_limit=session.longest_seconds(context) + 600)(crawl)
    app.task(name=broker.REKEY_TASK, time_limit=600)(rekey)
    duplicates.register(app, context, lambda: tasks_must_stop.value)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Celery then leaves our log as it is.
    signals.task_prerun.connect(logs.enter_task)
    signals.task_postrun.connect(logs.leave_task)
    signals.worker_ready.connect(start_upkeep)
    signals.worker_shutting_down.connect(stop)
    _prepare_process()
    try:
        app.Worker(
            hostname=f"vitrail@{name}",
            concurrency=processes,
            queues=[broker.CRAWL_TASK, broker.DUPLICATES_TASK, broker.REKEY_TASK],
            quiet=True,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        ).start()
    finally:
        stopping.set()
        with suppress(VitrailError), context.database.transaction() as cursor:
            workers.retire(cursor, name)


def _run_session(context: Context, name: str, must_stop: Callable[[], bool]) -> None:
    disk.require_room(context.settings)
    with asyncio.Runner() as runner:
        runner.get_loop().set_default_executor(ThreadPoolExecutor(_NAME_LOOKUPS_AT_ONCE))
        runner.run(session.crawl(fetch_rules.following(context), name, must_stop))
    with context.database.transaction() as cursor:
        due = origin_queues.any_due(cursor)
    if due:
        broker.wake_workers(context)


def _prepare_process() -> None:
    """Do once, before the fork, what every child needs."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (min(_OPEN_FILES, hard) if hard >= 0 else _OPEN_FILES, hard)
        )
    _keep_freed_memory()
    warm_up()
    os.nice(5)  # Searches on the same machine come first.
    # Celery warns of root for the sake of pickled messages, and ours are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    gc.freeze()


def _keep_freed_memory() -> None:
    """Or glibc hands each image's buffers back to the kernel, and faults them in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 16 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 8 * 2**20)
