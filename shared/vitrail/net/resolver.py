"""Looking up host names without threads, so that names whose servers never answer hold up no others.

c-ares answers nearly all, at a small part of dnspython's cost. But it waits only 250 ms for a server that is
usually quick, whatever it is told, and drops a late answer. So dnspython asks again for a slow name.
"""

import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import dns.asyncresolver
import dns.exception
import dns.nameserver
import dns.resolver
from aiodns import DNSResolver, error
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from vitrail.net.failures import Blame, FetchError
from vitrail.net.guard import check_any_address
from vitrail.settings import Settings

LOOKUP_SECONDS = 8

_KEEP_SECONDS = 300
_MOST_KEPT = 20_000
_PATIENT_SECONDS = 6
_UNKNOWN = (error.ARES_ENOTFOUND, error.ARES_ENODATA, error.ARES_EBADNAME)
_SYSTEM_THREADS = ThreadPoolExecutor(16, "names")

Address = tuple[int, str]
"""A family and an address."""


class Resolver(AbstractResolver):
    """Reads the hosts file and the system's name servers and search domains. Belongs to one event loop."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._seconds = min(LOOKUP_SECONDS, settings.fetch_seconds)
        self._dns: DNSResolver | None = None
        self._known: dict[str, tuple[float, list[Address]]] = {}

    async def addresses(self, name: str) -> list[Address]:
        """Raises a `FetchError` with the cause `dns`."""
        expires_at, found = self._known.get(name, (0, []))
        if time.monotonic() < expires_at:
            return found
        try:
            async with asyncio.timeout(self._seconds):
                found = await self._look_up(name)
        except TimeoutError:
            raise _failure(error.ARES_ETIMEOUT) from None
        if len(self._known) >= _MOST_KEPT:
            self._known.clear()
        self._known[name] = time.monotonic() + _KEEP_SECONDS, found
        return found

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await self.addresses(host)
        check_any_address([address for _, address in sorted(found)], self._settings.allow_private)
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            ResolveResult(hostname=host, host=address, port=port, family=kind, proto=0, flags=flags)
            for kind, address in found
        ]

    async def close(self) -> None:
        if self._dns:
            await self._dns.close()

    async def _look_up(self, name: str) -> list[Address]:
        servers = self._settings.dns_servers
        self._dns = self._dns or DNSResolver(servers, timeout=1, tries=1)
        try:
            answer = await self._dns.getaddrinfo(name, type=socket.SOCK_STREAM)
            return [(node.family, node.addr[0].decode()) for node in answer.nodes]
        except error.DNSError as failure:
            status = failure.args[0]
        if status == error.ARES_ETIMEOUT:
            found, status = await self._ask_patiently(name)
            if found:
                return found
        # Only the system knows the names of mDNS, a VPN or a directory, and their addresses are private.
        if self._settings.allow_private and not servers and status != error.ARES_ETIMEOUT:
            loop = asyncio.get_running_loop()
            if found := await loop.run_in_executor(_SYSTEM_THREADS, _ask_system, name):
                return found
        raise _failure(status)

    async def _ask_patiently(self, name: str) -> tuple[list[Address], int]:
        """The addresses, or else the status that c-ares would have given."""
        asking = (self._patient.resolve(name, kind, search=True) for kind in ("A", "AAAA"))
        four, six = await asyncio.gather(*asking, return_exceptions=True)
        found = [
            (int(family), record.to_text())
            for family, answer in ((socket.AF_INET, four), (socket.AF_INET6, six))
            if not isinstance(answer, BaseException)
            for record in answer
        ]
        if isinstance(four, dns.resolver.NXDOMAIN | dns.resolver.NoAnswer):
            return found, error.ARES_ENOTFOUND
        return found, error.ARES_ETIMEOUT if isinstance(four, dns.exception.Timeout) else error.ARES_ESERVFAIL

    @cached_property
    def _patient(self) -> dns.asyncresolver.Resolver:
        try:
            patient = dns.asyncresolver.Resolver()
        except dns.resolver.NoResolverConfiguration:
            patient = dns.asyncresolver.Resolver(configure=False)
        patient.timeout = patient.lifetime = _PATIENT_SECONDS
        if servers := self._settings.dns_servers:
            addresses = (URL(f"//{server}") for server in servers)
            patient.nameservers = [
                dns.nameserver.Do53Nameserver(a.host or "", a.port or 53) for a in addresses
            ]
        return patient


def _ask_system(name: str) -> list[Address]:
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return [(family, str(address[0])) for family, *_, address in found]


def _failure(status: int) -> FetchError:
    if status in _UNKNOWN:
        reason = "there is no such name"
    elif status == error.ARES_ETIMEOUT:
        reason = "no answer came in time"
    elif status == error.ARES_ECONNREFUSED:
        reason = "this machine's DNS server cannot be reached"
    else:
        reason = "its name servers fail"
    return FetchError("dns", f"The host's name could not be looked up: {reason}.", Blame.CONNECTION)
