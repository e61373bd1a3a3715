"""The task that works on duplicates jobs."""

import logging
from collections.abc import Callable

from celery import Celery

from vitrail.broker import DUPLICATES_TASK
from vitrail.context import Context
from vitrail.duplicates.jobs import call_workers
from vitrail.duplicates.work import work_a_slice
from vitrail.errors import VitrailError
from vitrail.vision.copies import warm_up

_log = logging.getLogger(__name__)


def register(app: Celery, context: Context, must_stop: Callable[[], bool]) -> None:
    def find_duplicates() -> None:
        try:
            if work_a_slice(context, must_stop):
                call_workers(context)
        except VitrailError as error:
            _log.warning("%s", error)

    warm_up()  # Before the fork, so that no slice has to load or compile a kernel.
    app.task(name=DUPLICATES_TASK)(find_duplicates)
