"""Recognize a request that came through a proxy. A server without a token must refuse it."""

import functools
import socket
import time
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import psutil
from flask import request

_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")
# These can forward a request without leaving any mark on it.
_PROGRAMS = {"nginx", "openresty", "haproxy", "envoy", "caddy", "traefik", "socat", "stunnel", "stunnel4"}

_by_connection: WeakKeyDictionary[socket.socket, bool] = WeakKeyDictionary()


def came_through_proxy() -> bool:
    if any(name.lower().startswith(_HEADERS) for name, _ in request.headers):
        return True
    # A bare `proxy_pass` adds no header, but nginx then speaks like this, and browsers and scripts do not.
    if request.environ["SERVER_PROTOCOL"] == "HTTP/1.0" and request.headers.get("Connection") == "close":
        return True
    if (connection := request.environ.get("gunicorn.socket")) is None:
        return False
    if connection not in _by_connection:
        _by_connection[connection] = _opened_by_proxy(
            connection.getpeername()[1], connection.getsockname()[1]
        )
    return _by_connection[connection]


def _opened_by_proxy(peer_port: int, our_port: int) -> bool:
    """Without a token we listen only on loopback, so the other end is a process on this machine."""
    minute = int(time.monotonic() / 60)
    hidden = set()
    for pid in psutil.pids():
        if _name(pid, minute) in _PROGRAMS:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                try:
                    ends = [
                        (one.laddr.port, one.raddr.port) for one in process.net_connections() if one.raddr
                    ]
                except psutil.AccessDenied:
                    hidden.add(process.uids().effective)
                else:
                    if (peer_port, our_port) in ends:
                        return True
    # Another user's connections cannot be listed. That user may run nothing but proxies, though.
    if not hidden or (user := _user_of(peer_port, our_port)) not in hidden:
        return False
    return all(
        each.info["name"] in _PROGRAMS
        for each in psutil.process_iter(["name", "uids"])
        if each.info["uids"] and each.info["uids"].effective == user
    )


@functools.lru_cache(2**15)
def _name(pid: int, minute: int) -> str:
    """Reading every name for every connection would be slow. `minute` renews them, as ids are reused."""
    with suppress(psutil.Error):
        return psutil.Process(pid).name()
    return ""


def _user_of(local_port: int, remote_port: int) -> int | None:
    """Linux tells anyone who owns a socket."""
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            for line in Path("/proc/net", table).read_text().splitlines()[1:]:
                _, local, remote, _, _, _, _, user, *_ = line.split()
                if (int(local[-4:], 16), int(remote[-4:], 16)) == (local_port, remote_port):
                    return int(user)
    return None
