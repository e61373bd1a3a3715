"""The Celery tasks. They take no work as arguments: each finds its own in PostgreSQL."""

import asyncio
import logging
import signal
import time
from collections.abc import Collection

from celery import shared_task, signals

from vitrail import broker, fetch_rules, logs
from vitrail.errors import UnavailableError, VitrailError
from vitrail.jobs import runner
from vitrail.store.jobs.jobs import GENERAL_KINDS, Kind
from vitrail_worker import trouble
from vitrail_worker.crawl import session
from vitrail_worker.process import Process, this_process

_log = logging.getLogger(__name__)

signals.setup_logging.connect(lambda **_: None, weak=False)  # Celery then leaves our log as it is.
signals.task_prerun.connect(logs.enter_task)
signals.task_postrun.connect(logs.leave_task)


@shared_task(name=broker.CRAWL_TASK)
def crawl() -> None:
    """Run one crawl session."""
    process = this_process()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    try:
        _run_session(process)
    except VitrailError as error:
        trouble.report(process.context, process.worker, error)
    except Exception as error:  # noqa: BLE001 - it may come with every session, and people must be told
        _log.exception("Crawling failed.")
        message = f"A worker failed while crawling ({type(error).__name__}). Its log has the details."
        trouble.report(process.context, process.worker, UnavailableError("worker_failed", message))
    else:
        return
    time.sleep(process.context.settings.retry_seconds)  # Or we would fetch, in a loop, what cannot be stored.


@shared_task(name=broker.JOBS_TASK)
def run_jobs() -> None:
    """Run background jobs for one time slice."""
    _run_slice(this_process(), GENERAL_KINDS)


@shared_task(name=broker.SUBJECT_TASK)
def compute_subject_keys() -> None:
    """The same for the one job that needs the model."""
    _run_slice(this_process(), [Kind.SUBJECT])


@shared_task(name=broker.PING_TASK)
def ping(reply_to: str) -> None:
    """Answer `vitrail doctor`."""
    broker.answer_ping(this_process().context, reply_to)


def _run_slice(process: Process, kinds: Collection[Kind]) -> None:
    try:
        if runner.run_jobs(process.context, process.worker, lambda: process.stopping, kinds):
            broker.wake_workers(process.context)
    except VitrailError as error:
        trouble.report(process.context, process.worker, error)


def _run_session(process: Process) -> None:
    context = process.context
    asyncio.run(session.crawl(fetch_rules.following(context), process.worker, lambda: process.stopping))
    broker.wake_workers(context)
