"""Loopback web hosts that serve generated images, behave badly on request, and record what they are asked."""

import functools
import io
import threading
import time
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image


@functools.cache
def jpeg(seed):
    """A small picture of colored blocks, different for each seed."""
    blocks = np.random.default_rng(seed).integers(0, 240, (6, 8, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(blocks).resize((160, 120), Image.Resampling.NEAREST).save(file, "JPEG")
    return file.getvalue()


class Asked(NamedTuple):
    path: str
    headers: dict
    at: float


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status=200, body=b"", headers=None):
        self.server.host.end_request(self)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.server.host.serve(self)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class Host:
    """`routes` maps a path to bytes, or to a function of the `Handler`. /N.jpg serves `jpeg(N)`."""

    def __init__(self, routes=None, *, delay=0, port=0, tls=None):
        self.routes = dict(routes or {})
        self.delay = delay
        self.asked = []
        self.most_open = 0
        self.closed = threading.Event()
        self._open = set()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", port), Handler)
        self._server.host = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.name = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.name}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def named(self, name):
        """Its URL under a name that the tests' DNS server gives."""
        return self.url.replace("127.0.0.1", name)

    def urls(self, seeds):
        return [f"{self.url}/{seed}.jpg" for seed in seeds]

    @property
    def paths(self):
        """What was asked for, apart from robots.txt."""
        return [asked.path for asked in self.asked if asked.path != "/robots.txt"]

    def serve(self, handler):
        with self._lock:
            self.asked.append(Asked(handler.path, dict(handler.headers), time.monotonic()))
            self._open.add(handler)
            self.most_open = max(self.most_open, len(self._open))
        try:
            self.closed.wait(self.delay)
            route = self.routes.get(handler.path) or self.routes.get("*")
            if handler.path == "/robots.txt" and handler.path not in self.routes:
                handler.answer(404)
            elif callable(route):
                route(handler)
            elif route is not None:
                handler.answer(200, route)
            else:
                serve_seed(handler)
        finally:
            self.end_request(handler)

    def end_request(self, handler):
        with self._lock:
            self._open.discard(handler)

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


def serve_seed(handler):
    seed = handler.path.rpartition("/")[2].partition("?")[0].removesuffix(".jpg")
    if seed.isdigit():
        handler.answer(200, jpeg(int(seed)))
    else:
        handler.answer(404)


def status(code, headers=None, body=b""):
    return lambda handler: handler.answer(code, body, headers)


def redirect(location):
    return status(302, {"Location": location})


def needing(header, value, otherwise=None):
    """Serve the image only to a request with this header."""
    refuse = otherwise or status(403)
    return lambda handler: (serve_seed if handler.headers[header] == value else refuse)(handler)


def in_turn(*routes):
    """Answer with each route once, and with the last from then on."""
    waiting = list(routes)
    return lambda handler: (waiting.pop(0) if len(waiting) > 1 else waiting[0])(handler)


@pytest.fixture
def start_host():
    with ExitStack() as hosts:
        yield lambda *arguments, **options: hosts.enter_context(closing(Host(*arguments, **options)))


@pytest.fixture
def host(start_host):
    return start_host()
