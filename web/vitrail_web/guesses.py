"""Slow down whoever guesses at a token, without locking out those who have it.

After a few wrong tokens from an address, each further one waits for its verdict, and only a few may wait
at once. A right token waits too, or a quick answer would give it away. But that happens only once: a client
that has shown a token is let in with it at once from then on.
"""

import mmap
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv6Address, IPv6Network

from flask import request

from vitrail.errors import BusyError

FREE_GUESSES = 10
FORGOTTEN_AFTER_SECONDS = 6
"""One wrong guess is forgotten in this time."""
WAIT_SECONDS = 1

_WAITING_PER_CLIENT = 4
_WAITING = 16
_SLOTS = 2**16


class Guesses:
    """Its tables are shared by the processes that are forked after it is made. It needs no other server."""

    def __init__(self) -> None:
        # Both are indexed by a hash. A collision or a race costs somebody one more wait at worst.
        self._forgotten_at = memoryview(mmap.mmap(-1, 8 * _SLOTS)).cast("d")
        self._known = memoryview(mmap.mmap(-1, 8 * _SLOTS)).cast("q")
        self._waiting: list[tuple[str, str]] = []
        self._lock = threading.Lock()

    def admit(self, role: str | None) -> None:
        """Call it with the role of the token that was sent, or None for a wrong one, before acting on it."""
        address = _network(request.remote_addr or "")
        # Anyone can send this header. So it tells the clients of a proxy apart, but earns no more guesses.
        client = address, request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
        mark = hash((client, role))
        if role and self._known[mark % _SLOTS] == mark:
            return
        slot, now = hash(address) % _SLOTS, time.monotonic()
        guesses = max(self._forgotten_at[slot] - now, 0) / FORGOTTEN_AFTER_SECONDS
        if not role:
            self._forgotten_at[slot] = now + min(guesses + 1, 2 * FREE_GUESSES) * FORGOTTEN_AFTER_SECONDS
        if guesses > FREE_GUESSES - 1:
            with self._place_in_line(client):
                time.sleep(WAIT_SECONDS)
            if not role:
                raise _too_many("This token is wrong too.")
        if role:
            self._known[mark % _SLOTS] = mark

    @contextmanager
    def _place_in_line(self, client: tuple[str, str]) -> Iterator[None]:
        with self._lock:
            if len(self._waiting) >= _WAITING or self._waiting.count(client) >= _WAITING_PER_CLIENT:
                raise _too_many("Try again in a moment.")
            self._waiting.append(client)
        try:
            yield
        finally:
            with self._lock:
                self._waiting.remove(client)


def _network(address: str) -> str:
    """One IPv6 customer has a whole /64."""
    with suppress(ValueError):
        return str(IPv6Address(address).ipv4_mapped or IPv6Network((address, 64), strict=False))
    return address


def _too_many(advice: str) -> BusyError:
    return BusyError("too_many_guesses", f"Many wrong tokens have come from this address. {advice}")
