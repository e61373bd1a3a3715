"""Redis only wakes workers. The work is in PostgreSQL, so a lost or doubled message does no harm."""

import functools
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from celery import Celery
from kombu.exceptions import KombuError
from redis.exceptions import RedisError

from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.store.crawl import origin_queues, sessions
from vitrail.store.db import reserve
from vitrail.store.db.database import Cursor
from vitrail.store.index import subject_keys
from vitrail.store.jobs import jobs
from vitrail.store.monitoring import workers

CRAWL_TASK = "vitrail.crawl"
JOBS_TASK = "vitrail.jobs"
PING_TASK = "vitrail.ping"
SUBJECT_TASK = "vitrail.subject"


@functools.cache
def celery_app(broker_url: str) -> Celery:
    app = Celery("vitrail", broker=broker_url, set_as_current=False)
    app.conf.update(
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            "socket_timeout": 5,
            "socket_connect_timeout": 2,
            "socket_keepalive": True,
            "max_retries": 0,
        },
        task_default_queue=CRAWL_TASK,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    return app


@contextmanager
def redis(context: Context) -> Iterator[Any]:
    """A redis-py client."""
    with _connected(context) as connection:
        yield connection.default_channel.client


def require_answer(context: Context) -> None:
    with redis(context) as client:
        client.ping()


def facts(context: Context) -> dict[str, Any]:
    """The result of Redis's INFO command."""
    with redis(context) as client:
        return dict(client.info())


def ping(context: Context, seconds: int) -> bool:
    """Send a test task, and return whether a worker process ran it in time."""
    app, reply_to = celery_app(context.broker_url), f"{PING_TASK}.{secrets.token_hex(8)}"
    with _connected(context) as connection:
        app.send_task(PING_TASK, [reply_to], queue=PING_TASK, connection=connection)
        # A longer wait would run into the socket's timeout.
        return any(connection.default_channel.client.blpop([reply_to], 1) for _ in range(seconds))


def answer_ping(context: Context, reply_to: str) -> None:
    with redis(context) as client:
        client.pipeline().rpush(reply_to, "").expire(reply_to, 60).execute()


def subject_queue(fingerprint: str, *, dedicated: bool) -> str:
    """Only workers that have this model listen to it."""
    return f"{SUBJECT_TASK}.{fingerprint}{'.dedicated' if dedicated else ''}"


def dispatch(context: Context) -> None:
    """Send a task for each process that could crawl or run a job now."""
    with context.database.transaction() as cursor:
        reserve.require(cursor)
        processes = workers.live_processes(cursor, general=True)
        wanted = {
            JOBS_TASK: jobs.processes_wanted(cursor, jobs.GENERAL_KINDS, processes),
            CRAWL_TASK: processes - sessions.count(cursor) if origin_queues.any_due(cursor) else 0,
        }
        for_subject = _wanted_for_subject(cursor)
    for task, count in wanted.items():
        _fill_queue(context, task, task, count)
    for queue, count in for_subject.items():
        _fill_queue(context, SUBJECT_TASK, queue, count)


def wake_workers(context: Context) -> None:
    """Call this after committing new work. If Redis is down, the periodic dispatch finds the work later."""
    with suppress(UnavailableError):
        dispatch(context)


def _wanted_for_subject(cursor: Cursor) -> dict[str, int]:
    """During a crawl, the others leave subject keys to the workers that do nothing else, if there are any."""
    if not (model := subject_keys.active_model(cursor)):
        return {}
    dedicated, others = workers.subject_processes(cursor, model.fingerprint)
    counts = {True: dedicated, False: 0 if dedicated and sessions.count(cursor) else others}
    return {
        subject_queue(model.fingerprint, dedicated=only): jobs.processes_wanted(
            cursor, [jobs.Kind.SUBJECT], count
        )
        for only, count in counts.items()
    }


def _fill_queue(context: Context, task: str, queue: str, wanted: int) -> None:
    """Publish until `wanted` messages wait in the queue."""
    if wanted <= 0:
        return
    app = celery_app(context.broker_url)
    with _connected(context) as connection:
        for _ in range(wanted - connection.default_channel.client.llen(queue)):
            app.send_task(task, queue=queue, connection=connection)


@contextmanager
def _connected(context: Context) -> Iterator[Any]:
    try:
        with celery_app(context.broker_url).connection_for_write() as connection:
            yield connection
    except (KombuError, RedisError, OSError) as error:
        message = f"Redis is not answering: {str(error).rstrip('.')}."
        raise UnavailableError("broker_away", message) from error
