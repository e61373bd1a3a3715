"""The Flask app under gunicorn."""

import os
import socket
from typing import TYPE_CHECKING

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.http import message

from vitrail.settings import Settings

if TYPE_CHECKING:
    from flask import Flask

MAX_REQUEST_LINE = 64 * 1024


class _IntoOurLog(Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True


class WebServer(BaseApplication):  # type: ignore[misc]  # gunicorn ships no types
    def __init__(self, settings: Settings, listener: socket.socket) -> None:
        self._settings = settings
        self._listener = listener
        super().__init__()

    def load_config(self) -> None:
        # A search's address may hold a long signed URL. gunicorn's settings offer only 8 kB or no limit.
        message.MAX_REQUEST_LINE = MAX_REQUEST_LINE
        options = {
            "bind": f"fd://{self._listener.detach()}",
            "limit_request_line": MAX_REQUEST_LINE,
            "limit_request_field_size": MAX_REQUEST_LINE,  # the Referer repeats that address
            # With two processes or more, reading a huge list does not hold up every search.
            "workers": min(max(os.cpu_count() or 1, 2), 4),
            "worker_class": "gthread",
            "threads": 8,  # each may hold a connection to PostgreSQL, which allows 100 by default
            "timeout": 0,
            "graceful_timeout": 2,
            "preload_app": True,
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
