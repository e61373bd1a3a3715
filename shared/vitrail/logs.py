"""One log for a server process: ours, Celery's and gunicorn's, with secrets taken out."""

import json
import logging
import sys
import threading
from datetime import UTC, datetime

from vitrail.redaction import hide_passwords_and_signatures
from vitrail.settings import Settings

# Hiding a short secret wherever its letters occur would garble the log, and so give it away.
_SHORTEST_SECRET = 8

# A worker process runs one task at a time, in several threads.
_task: dict[str, str] = {}


class Formatter(logging.Formatter):
    """A record may name its crawl, with `extra={"crawl": id}`."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._as_json = settings.log_format == "json"
        long_enough = (secret for secret in settings.secrets() if len(secret) >= _SHORTEST_SECRET)
        self._secrets = sorted(long_enough, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        ids = _task | ({"crawl": record.crawl} if hasattr(record, "crawl") else {})
        texts = {"message": self._hide(record.getMessage().strip())}
        if record.exc_info:
            texts["traceback"] = self._hide(self.formatException(record.exc_info))
        if self._as_json:
            head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            return json.dumps(head | ids | texts)
        labels = "".join(f" {name}={value}" for name, value in ids.items())
        # Later lines are indented, so that text from outside cannot pose as a record.
        return f"{time} {record.levelname}{labels} " + "\n    ".join("\n".join(texts.values()).splitlines())

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return hide_passwords_and_signatures(text)


def configure(settings: Settings) -> None:
    """Log to standard error. Libraries add only their warnings, whatever the level."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(settings))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    for package in ("vitrail", "vitrail_web", "vitrail_worker"):
        logging.getLogger(package).setLevel(level)
    logging.captureWarnings(True)
    log = logging.getLogger(__name__)
    sys.excepthook = lambda _kind, error, _traceback: log.critical("The process failed.", exc_info=error)
    threading.excepthook = lambda failure: log.error("A thread failed.", exc_info=failure.exc_value)


def enter_task(task_id: str, **_: object) -> None:
    _task["task"] = task_id


def leave_task(**_: object) -> None:
    _task.clear()
