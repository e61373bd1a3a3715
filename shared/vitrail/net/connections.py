"""Connections that verify certificates alike on every Python, and take the answers that browsers take."""

import re
import ssl
from functools import cache, partial
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler

MAX_HEAD_BYTES = 256 * 1024

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ +1")
_NOT_A_HEADER = re.compile(rb"\n(?![\w!#$%&'*+.^`|~-]++:|[ \t]|\r?\n|\Z)[^\n]*+")
_LENGTH = re.compile(rb"\ncontent-length:([^\n]*+)", re.IGNORECASE)
_CHUNKED = re.compile(rb"\ntransfer-encoding:[^\n]*chunked", re.IGNORECASE)


@cache
def tls_context() -> ssl.SSLContext:
    """Python 3.13 turned both flags on. The strict one refuses private authorities that browsers accept."""
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["http/1.1"])
    return context


class Connector(aiohttp.TCPConnector):
    def __init__(self, **options: Any) -> None:
        # Callers limit their own requests: time spent waiting for the pool would count as a time-out.
        super().__init__(limit=0, keepalive_timeout=3, ssl=tls_context(), **options)
        self._factory = partial(_LenientHandler, loop=self._loop)  # type: ignore[assignment]


def mend_head(head: bytes) -> bytes:
    """Drop what browsers overlook and aiohttp's parser refuses. Lengths that disagree stay, and fail."""
    head = _NOT_A_HEADER.sub(b"", head)
    lengths = [length.strip() for line in _LENGTH.findall(head) for length in line.split(b",")]
    if lengths and _CHUNKED.search(head):
        return _LENGTH.sub(b"", head)
    if len(lengths) > 1 and len(set(lengths)) == 1:
        return _LENGTH.sub(b"", head).replace(b"\n", b"\nContent-Length: %b\r\n" % lengths[0], 1)
    return head


class _LenientHandler(ResponseHandler):
    """Holds back each answer's head until it is whole, and gives the parser a mended one."""

    _head: bytearray | None = None

    def set_response_params(self, **options: Any) -> None:
        self._head = bytearray()
        super().set_response_params(**options)

    def data_received(self, data: bytes) -> None:
        if self._head == bytearray() and (end := _END_OF_HEAD.search(data)) and not _INTERIM.match(data):
            whole = data[: end.end()]
            if mend_head(whole) == whole:  # The usual answer is passed on without being copied.
                self._head = None
        while self._head is not None and data:
            head, searched = self._head, max(len(self._head) - 2, 0)
            head += data
            if end := _END_OF_HEAD.search(head, searched):
                self._head = bytearray() if _INTERIM.match(head) else None
                super().data_received(mend_head(bytes(head[: end.end()])))
                if not (data := bytes(head[end.end() :])):
                    return
            elif len(head) > MAX_HEAD_BYTES:
                self.set_exception(aiohttp.http.HttpProcessingError(message="The head is too long."))
                self.abort()
                return
            elif b"HTTP/".startswith(head[:5]):
                return
            else:
                self._head, data = None, bytes(head)
        super().data_received(data)
