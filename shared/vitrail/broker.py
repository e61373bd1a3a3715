"""Redis only wakes workers. The work is in PostgreSQL, so a lost or doubled message does no harm."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from celery import Celery
from kombu.exceptions import KombuError
from redis.exceptions import RedisError

from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.store.crawl import sessions
from vitrail.store.monitoring import workers

CRAWL_TASK = "vitrail.crawl"
REKEY_TASK = "vitrail.rekey"
DUPLICATES_TASK = "vitrail.duplicates"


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


def fill_queue(context: Context, task: str, wanted: int) -> None:
    """Publish until `wanted` messages wait in the task's queue, which has the task's name."""
    app = celery_app(context.broker_url)
    with _connected(context) as connection:
        for _ in range(wanted - connection.default_channel.client.llen(task)):
            app.send_task(task, queue=task, connection=connection)


def require_answer(context: Context) -> None:
    with _connected(context) as connection:
        connection.default_channel.client.ping()


def facts(context: Context) -> dict[str, Any]:
    """What Redis says of itself."""
    with _connected(context) as connection:
        return dict(connection.default_channel.client.info())


def call_idle_processes(context: Context) -> None:
    with context.database.transaction() as cursor:
        idle = workers.live_processes(cursor) - sessions.count(cursor)
    if idle > 0:
        fill_queue(context, CRAWL_TASK, idle)


def wake_workers(context: Context) -> None:
    """Call this after the commit that made work. If it fails, the workers' upkeep finds the work later."""
    with suppress(UnavailableError):
        call_idle_processes(context)


@contextmanager
def _connected(context: Context) -> Iterator[Any]:
    try:
        with celery_app(context.broker_url).connection_for_write() as connection:
            yield connection
    except (KombuError, RedisError, OSError) as error:
        message = f"Redis is not answering: {str(error).rstrip('.')}."
        raise UnavailableError("broker_away", message) from error
