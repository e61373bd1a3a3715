"""The addresses that the web server listens on."""

import errno
import os
import socket

from vitrail.client.connection import is_loopback
from vitrail.errors import ConflictError, InputError


def require_safe(host: str, has_token: bool) -> None:
    if not has_token and not is_loopback(host):
        raise InputError(
            "token_needed",
            f"Listening on '{host}' would let other machines read and change everything. "
            "Set VITRAIL_TOKEN to a long secret first, or keep --host 127.0.0.1.",
        )


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConflictError(
                "port_taken",
                f"Port {port} is already in use. Stop what uses it, or pick another with --port.",
            ) from None
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise InputError("cannot_listen", f"Cannot listen on {host}, port {port}: {reason}.") from None


def local_url(host: str, port: int) -> str:
    """Where this machine reaches a server that listens on `host`."""
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
