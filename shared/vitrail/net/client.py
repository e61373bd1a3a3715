"""Guarded HTTP requests, one hop at a time. Callers follow redirects, to apply each host's rules."""

import asyncio
import re
import socket
import urllib.request
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from copy import copy
from typing import Any, Self
from urllib.parse import quote, urljoin

import aiohttp
from aiohttp.helpers import is_ip_address
from multidict import CIMultiDict
from yarl import URL

from vitrail.errors import InputError, UnavailableError
from vitrail.net import failures
from vitrail.net.browsing import cookie_header, with_cookies
from vitrail.net.connections import Connector
from vitrail.net.failures import Blame, FetchError
from vitrail.net.guard import check_address
from vitrail.net.proxies import proxy_for
from vitrail.net.resolver import Resolver
from vitrail.net.urls import Url, parse_url, resolved
from vitrail.settings import Settings

MAX_REDIRECTS = 10

Response = aiohttp.ClientResponse

_REDIRECTS = {301, 302, 303, 307, 308}
_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 30
_MOST_HEADERS = 2000
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")


class Client:
    """Belongs to one event loop. Use it with `async with`."""

    def __init__(self, settings: Settings, seconds: float) -> None:
        self._settings = settings
        self._seconds = seconds
        self._first: Url | None = None
        self._proxies = urllib.request.getproxies_environment()
        self._resolver = Resolver(settings)
        self._direct = self._session(
            Connector(resolver=self._resolver, use_dns_cache=False, socket_factory=self._guarded_socket)
        )
        # The operator chose the proxy, which is often private. The check is made on the target instead.
        self._proxied = self._session(Connector(resolver=aiohttp.ThreadedResolver(), ttl_dns_cache=300))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._direct.close()
        await self._proxied.close()
        await self._resolver.close()

    def redirected_from(self, first: Url) -> Self:
        """The same connections, for the requests that a redirect from `first` leads to."""
        client = copy(self)
        client._first = first
        return client

    @asynccontextmanager
    async def get(self, url: Url, headers: Mapping[str, str] | None = None) -> AsyncIterator[Response]:
        """Send one request. Whatever goes wrong, here or while the body is read, is a `FetchError`."""
        if (own := self._settings.own_hosts.get(url.host)) and self._may_send_secrets(url):
            headers = CIMultiDict(headers or {})
            headers.update({name: value.get_secret_value() for name, value in own.headers.items()})
        try:
            target = URL(resolved(url).wire, encoded=True)  # Quoting it again would break signatures.
            name = target.raw_host or ""
            session, proxy = self._direct, proxy_for(target, url.host, self._proxies)
            if proxy:
                session = self._proxied
                await self._check_proxied(name)
            elif not is_ip_address(name):
                await self._resolver.addresses(name)  # Now, so that it does not count as connecting.
            async with session.get(target, headers=headers, proxy=proxy, allow_redirects=False) as response:
                yield response
        except InputError:
            raise
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            raise failures.from_exception(error) from None

    @asynccontextmanager
    async def follow(
        self, url: Url, seconds: float, before: Callable[[Url], Awaitable[None]] | None = None
    ) -> AsyncIterator[Response]:
        """Like `get`, through any redirects, within `seconds` for them all. `before` sees each URL first."""
        client, cookies = self.redirected_from(self._first or url), None
        try:
            async with asyncio.timeout(seconds):
                for _ in range(MAX_REDIRECTS + 1):
                    if before:
                        await before(url)
                    async with client.get(url, cookie_header(cookies, url)) as response:
                        if not (target := redirect_target(url, response)):
                            yield response
                            return
                        cookies = with_cookies(cookies, url, response.headers.getall("Set-Cookie", ()))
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

    def _session(self, connector: Connector) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=connector,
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
            max_headers=_MOST_HEADERS,
        )

    def _guarded_socket(self, address_info: Any) -> socket.socket:
        family, kind, protocol, _, address = address_info
        check_address(address[0], self._settings.allow_private)
        return socket.socket(family, kind, protocol)

    async def _check_proxied(self, name: str) -> None:
        try:
            # This also turns the short forms of an address, such as 127.1, into the usual one.
            found = socket.getaddrinfo(name, None, flags=socket.AI_NUMERICHOST)
            addresses = [str(address[0]) for *_, address in found]
        except socket.gaierror:
            addresses = await self._look_up_proxied(name)
        for address in addresses:
            check_address(address, self._settings.allow_private)

    async def _look_up_proxied(self, name: str) -> list[str]:
        try:
            return [address for _, address in await self._resolver.addresses(name)]
        except FetchError:
            if self._settings.proxy_resolves:
                return []
            raise FetchError(
                "dns",
                "The host's name could not be looked up, so its address cannot be checked. If only the proxy "
                "can look names up, and it guards your private networks, set VITRAIL_PROXY_RESOLVES=true.",
                Blame.CONNECTION,
            ) from None


def _is_secure(url: Url) -> bool:
    return url.wire.startswith("https:")


def redirect_target(url: Url, response: Response) -> Url | None:
    if response.status not in _REDIRECTS or "Location" not in response.headers:
        return None
    try:
        location = urljoin(url.wire, response.headers["Location"].replace("\t", ""))
        if re.search("[\udc80-\udcff]", location):  # Not UTF-8. Browsers send such bytes back as they came.
            location = _NOT_ASCII.sub(lambda text: quote(text[0], errors="surrogateescape"), location)
        return parse_url(location)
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
