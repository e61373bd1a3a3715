"""Reporting a problem that stops this worker, in the log and on the pages."""

import logging
import time
from contextlib import suppress

from vitrail.context import Context
from vitrail.errors import UnavailableError, VitrailError
from vitrail.store.monitoring import workers

_REPEAT_SECONDS = 60

_log = logging.getLogger(__name__)
_logged_at: dict[str, float] = {}


def report(context: Context, worker: str, error: VitrailError) -> None:
    """The pages show it for the length of a lease, so call this again while it lasts."""
    now = time.monotonic()
    if now - _logged_at.get(error.code, -_REPEAT_SECONDS) >= _REPEAT_SECONDS:
        _logged_at[error.code] = now
        _log.warning("%s", error)
    # A PostgreSQL outage is not stored: if the write worked, the outage would be over.
    if isinstance(error, UnavailableError) and error.code != "database_away":
        with suppress(UnavailableError), context.database.transaction() as cursor:
            workers.note_trouble(cursor, worker, error.message, context.settings.lease_seconds)
