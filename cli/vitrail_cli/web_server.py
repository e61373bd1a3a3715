"""The Flask app under gunicorn."""

import os
import resource
import socket
import threading
from typing import TYPE_CHECKING, Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.http import message

from vitrail.settings import Settings
from vitrail.store.db import disk_watch
from vitrail.store.db.pool import MOST_WEB_PROCESSES
from vitrail_cli.web_worker import WebWorker
from vitrail_web.limits import THREADS

if TYPE_CHECKING:
    from flask import Flask

MAX_REQUEST_LINE = 64 * 1024
# Longer than load balancers keep an idle connection. If we close first, their next request on it is a 502.
KEEPALIVE_SECONDS = 620
OPEN_FILES = 4096


class _IntoOurLog(Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True


def _allow_open_files() -> None:
    """A process holds up to 1,000 connections, which the usual soft limits leave no room for."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < OPEN_FILES else OPEN_FILES, hard))


def _watch_disk(worker: Any) -> None:
    """After the fork, which a thread would not survive."""
    disk_watch.start(worker.wsgi.extensions["vitrail"].database, threading.Event())


class WebServer(BaseApplication):  # type: ignore[misc]  # gunicorn ships no types
    def __init__(self, settings: Settings, listener: socket.socket) -> None:
        self._settings = settings
        self._listener = listener
        _allow_open_files()
        super().__init__()

    def load_config(self) -> None:
        # A search's address may hold a long signed URL. gunicorn's settings offer only 8 kB or no limit.
        message.MAX_REQUEST_LINE = MAX_REQUEST_LINE
        options = {
            "bind": f"fd://{self._listener.detach()}",
            "limit_request_line": MAX_REQUEST_LINE,
            "limit_request_field_size": MAX_REQUEST_LINE,  # the Referer repeats that address
            # With two processes or more, reading a huge list does not hold up every search.
            "workers": min(max(os.cpu_count() or 1, 2), MOST_WEB_PROCESSES),
            "worker_class": WebWorker,
            # Threads start on demand. One that waits costs little, and `limits` bounds those that work.
            "threads": THREADS,
            "keepalive": KEEPALIVE_SECONDS,
            "timeout": 0,
            "graceful_timeout": 2,
            "preload_app": True,
            "post_worker_init": _watch_disk,
            "control_socket_disable": True,
            "loglevel": "warning",
            "logger_class": _IntoOurLog,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> "Flask":
        from vitrail_web.app import create_app, warm_up

        app = create_app(self._settings)
        warm_up()
        return app
