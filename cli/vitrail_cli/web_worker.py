"""gunicorn's threaded worker, changed so that slow or silent clients cannot hold it up."""

import errno
import json
import math
import select
import socket
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from gunicorn import util
from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine
from gunicorn.workers.gthread import ThreadWorker

PATIENCE_SECONDS = 30
"""How far a request may fall behind the slowest pace."""
SLOWEST_BYTES_PER_SECOND = 1000
SEND_SECONDS = 600
"""How long a client may leave a piece of an answer unread."""
LINGER_SECONDS = 5

_TOO_LARGE = {
    LimitRequestLine: (HTTPStatus(414), "The address is past its limit. Send the fields in a body."),
    LimitRequestHeaders: (HTTPStatus(431), "The headers are past their limit."),
}


class PacedSocket(socket.socket):
    """It gives up on a peer that sends too slowly. A plain timeout would not notice a byte now and then."""

    patience: float = PATIENCE_SECONDS

    def setblocking(self, flag: bool) -> None:
        self.settimeout(SEND_SECONDS if flag else 0)

    def recv(self, size: int, flags: int = 0) -> bytes:
        started, poller = time.monotonic(), select.poll()
        poller.register(self, select.POLLIN)
        if not poller.poll(1000 * max(min(self.patience, self.gettimeout() or 0), 0)):
            self.patience = 0
            # As if the peer had left, which gunicorn and Flask both handle quietly.
            raise ConnectionResetError(errno.ECONNRESET, "The client sends too slowly")
        data = super().recv(size, flags)
        earned = len(data) / SLOWEST_BYTES_PER_SECOND - (time.monotonic() - started)
        self.patience = min(self.patience + earned, PATIENCE_SECONDS)
        return data


class WebWorker(ThreadWorker):  # type: ignore[misc]  # gunicorn ships no types
    def accept(self, listener: socket.socket) -> None:
        super().accept(listener)
        # Idle connections are kept for minutes, so the oldest must make way when there is no room left.
        if self.nr_conns >= self.worker_connections and (idle := self.pending_conns or self.keepalived_conns):
            idle[0].timeout = 0

    def enqueue_req(self, conn: Any) -> None:
        if not isinstance(conn.sock, PacedSocket):
            conn.sock = PacedSocket(fileno=conn.sock.detach())
        conn.sock.patience = PATIENCE_SECONDS
        super().enqueue_req(conn)

    def handle_error(self, req: Any, client: socket.socket, addr: Any, exc: BaseException) -> None:
        """gunicorn would refuse these in HTML, and scripts expect every error in one shape."""
        if type(exc) not in _TOO_LARGE:
            super().handle_error(req, client, addr, exc)
            return
        status, message = _TOO_LARGE[type(exc)]
        body = json.dumps({"error": {"code": "too_large", "message": message}})
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\nConnection: close\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        with suppress(OSError):
            client.sendall((head + body).encode())

    def handle(self, conn: Any) -> object:
        keep = super().handle(conn)
        if not keep:
            # gunicorn waits for the peer to close in the loop that accepts connections. Do it in this thread.
            # Many clients read a refusal only once they have sent their whole upload, so let them finish.
            util.close_graceful(conn.sock, timeout=LINGER_SECONDS, max_drain=math.inf)
            conn.close = lambda graceful=False: None
        return keep
