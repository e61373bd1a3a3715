"""Guarded HTTP requests, one hop at a time. Callers follow redirects, to apply each host's rules."""

import asyncio
import socket
import urllib.request
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from copy import copy
from ipaddress import ip_address, ip_network
from typing import Any, Self
from urllib.parse import urljoin

import aiohttp
from yarl import URL

from vitrail.errors import InputError, UnavailableError
from vitrail.net import failures
from vitrail.net.failures import Blame, FetchError
from vitrail.net.guard import check_address
from vitrail.net.urls import Url, parse_url
from vitrail.settings import Settings

MAX_REDIRECTS = 10

Response = aiohttp.ClientResponse

_REDIRECTS = {301, 302, 303, 307, 308}
_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 30


class Client:
    """Belongs to one event loop. Use it with `async with`."""

    def __init__(self, settings: Settings, seconds: float) -> None:
        self._settings = settings
        self._seconds = seconds
        self._first: Url | None = None
        self._proxies = urllib.request.getproxies_environment()
        self._direct = self._session(self._guarded_socket)
        # The operator chose the proxy, which is often private. The check is made on the target instead.
        self._proxied = self._session(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._direct.close()
        await self._proxied.close()

    def redirected_from(self, first: Url) -> Self:
        """The same connections, for the requests that a redirect from `first` leads to."""
        client = copy(self)
        client._first = first
        return client

    @asynccontextmanager
    async def get(self, url: Url, headers: Mapping[str, str] | None = None) -> AsyncIterator[Response]:
        """Send one request. Whatever goes wrong, here or while the body is read, is a `FetchError`."""
        if (own := self._settings.own_hosts.get(url.host)) and self._may_send_secrets(url):
            headers = {**(headers or {}), **{k: v.get_secret_value() for k, v in own.headers.items()}}
        try:
            target = URL(url.wire, encoded=True)  # Quoting it again would break signatures.
            session, proxy = self._direct, self._proxy_for(target, url.host)
            if proxy:
                session = self._proxied
                await self._check_proxied(target.raw_host or "")
            async with session.get(target, headers=headers, proxy=proxy, allow_redirects=False) as response:
                yield response
        except InputError:
            raise
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            raise failures.from_exception(error) from None

    @asynccontextmanager
    async def follow(self, url: Url, seconds: float) -> AsyncIterator[Response]:
        """Like `get`, through any redirects, within `seconds` for them all."""
        client = self.redirected_from(self._first or url)
        try:
            async with asyncio.timeout(seconds):
                for _ in range(MAX_REDIRECTS + 1):
                    async with client.get(url) as response:
                        if not (target := redirect_target(url, response)):
                            yield response
                            return
                    if _is_secure(url):
                        client = self.redirected_from(url)
                    url = target
        except TimeoutError as error:
            raise failures.from_exception(error) from None
        raise too_many_redirects()

    def _may_send_secrets(self, url: Url) -> bool:
        """Only the operator can choose plain http for a host's headers. A redirect cannot."""
        first = self._first or url
        return _is_secure(url) or (first.host == url.host and not _is_secure(first))

    def _session(self, socket_factory: Callable[[Any], socket.socket] | None) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            # Callers limit their own requests: time spent waiting for the pool would count as a time-out.
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=3, ttl_dns_cache=300, socket_factory=socket_factory
            ),
            headers={"User-Agent": self._settings.user_agent},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(
                total=self._seconds,
                connect=min(2 * _CONNECT_SECONDS, self._seconds / 2),
                sock_connect=_CONNECT_SECONDS,
                sock_read=_SILENCE_SECONDS,
            ),
            max_line_size=2**16,
            max_field_size=2**16,
        )

    def _guarded_socket(self, address_info: Any) -> socket.socket:
        family, kind, protocol, _, address = address_info
        check_address(address[0], self._settings.allow_private)
        return socket.socket(family, kind, protocol)

    def _proxy_for(self, target: URL, host: str) -> str | None:
        proxy = self._proxies.get(target.scheme) or self._proxies.get("all")
        if not proxy or urllib.request.proxy_bypass(host) or _is_listed(target, self._proxies.get("no", "")):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    async def _check_proxied(self, name: str) -> None:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(name, None)
        except socket.gaierror:
            if self._settings.proxy_resolves:
                return
            raise FetchError(
                "dns",
                "The host's name could not be looked up, so its address cannot be checked. If only the proxy "
                "can look names up, and it guards your private networks, set VITRAIL_PROXY_RESOLVES=true.",
                Blame.CONNECTION,
            ) from None
        for *_, address in found:
            check_address(str(address[0]), self._settings.allow_private)


def _is_secure(url: Url) -> bool:
    return url.wire.startswith("https:")


def _is_listed(target: URL, no_proxy: str) -> bool:
    """The standard library reads the names in NO_PROXY, but not its networks."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(target.raw_host or "") in ip_network(entry.strip(), strict=False):
                return True
    return False


def redirect_target(url: Url, response: Response) -> Url | None:
    if response.status not in _REDIRECTS or "Location" not in response.headers:
        return None
    try:
        return parse_url(urljoin(url.wire, response.headers["Location"]))
    except ValueError as error:
        reason = error.message if isinstance(error, InputError) else "not a URL"
        raise FetchError("bad_redirect", f"The redirect cannot be followed: {reason}.", Blame.URL) from None


def too_many_redirects() -> FetchError:
    return FetchError("redirect_loop", f"The URL redirects more than {MAX_REDIRECTS} times.", Blame.URL)


def require_success(response: Response) -> None:
    if response.status not in (200, 203):
        raise failures.from_status(response.status, response.headers.get("Retry-After"))


async def read_body(response: Response, limit: int, write: Callable[[bytes], object]) -> None:
    """Pass the body to `write`. Bytes are counted after decompression, whatever the headers claim."""
    if (response.content_length or 0) > limit:
        raise failures.too_large(limit)
    size = 0
    while chunk := await response.content.readany():
        size += len(chunk)
        if size > limit:
            raise failures.too_large(limit)
        try:
            write(chunk)
        except OSError as error:
            message = f"Downloads cannot be kept in the temporary folder: {error.strerror}. Make room there."
            raise UnavailableError("no_room", message) from None
