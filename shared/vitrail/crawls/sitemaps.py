"""Following a sitemap index. Its sitemaps are fetched one at a time, and then read as one list."""

import asyncio
import io
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO
from urllib.parse import urljoin

from vitrail.errors import InputError, TooLargeError
from vitrail.lists import named_sitemaps
from vitrail.lists.feeds import check_sitemap_count
from vitrail.net import robots
from vitrail.net.client import Client, read_body, require_success
from vitrail.net.failures import Blame, FetchError
from vitrail.net.urls import Url, origin_text, parse_url
from vitrail.redaction import source_name
from vitrail.settings import Settings

MAX_SITEMAP_BYTES = 128 * 2**20
MAX_DEPTH = 3

_SECONDS_EACH = 600
_TRIES = 3
_LONGEST_RETRY_WAIT = 120


class Sitemaps:
    """Keeps what it fetches in `file`, end to end."""

    def __init__(self, settings: Settings, file: BinaryIO, *, limit: int, seconds: float) -> None:
        self.missing: list[str] = []
        """Why each of the others could not be had."""
        self._settings = settings
        self._file = file
        self._limit = limit
        self._ends_at = time.monotonic() + seconds
        self._sizes: list[tuple[str, int]] = []
        self._waiting: deque[tuple[Url, Url | None, int]] = deque()
        self._seen: set[Url] = set()
        self._rules: dict[str, robots.Rules] = {}
        self._asked_at: dict[str, float] = {}
        self._given_up: dict[str, FetchError] = {}

    def fetch(self, named: Sequence[str], index_url: str | None) -> None:
        """`named` are the sitemaps in the index. One that was uploaded has no URL."""
        index = parse_url(index_url) if index_url else None
        self._seen.update([index] if index else [])
        self._add(named, index, 1)
        asyncio.run(self._fetch_all())

    def files(self) -> Iterator[tuple[str, BinaryIO]]:
        start = 0
        for name, size in self._sizes:
            self._file.seek(start)
            yield name, io.BytesIO(self._file.read(size))
            start += size

    def _add(self, named: Sequence[str], index: Url | None, depth: int) -> None:
        for text in named:
            try:
                url = _child(text, index)
            except ValueError:
                self.missing.append(f'"{source_name(text)[:200]}" is not an http(s) URL')
                continue
            if url not in self._seen:
                self._seen.add(url)
                self._waiting.append((url, index, depth))
        check_sitemap_count(len(self._seen) - 1)

    async def _fetch_all(self) -> None:
        async with Client(self._settings, _SECONDS_EACH) as client:
            while self._waiting:
                url, index, depth = self._waiting.popleft()
                name = source_name(url.wire)
                try:
                    body = await self._with_retries(client.redirected_from(index) if index else client, url)
                    named = named_sitemaps(body)
                    if named and depth == MAX_DEPTH:
                        raise InputError("too_deep", f"indexes are nested more than {MAX_DEPTH} deep")
                except InputError as error:
                    self.missing.append(f"{name}: {error.message}")
                    continue
                if named is not None:
                    self._add(named, url, depth + 1)
                    continue
                self._sizes.append((name, self._file.write(body.getvalue())))
                if self._file.tell() > self._limit:
                    raise TooLargeError("too_large", f"the sitemaps hold more than {self._limit:,} bytes")

    async def _with_retries(self, client: Client, url: Url, tries: int = 1) -> io.BytesIO:
        if origin_text(url) in self._given_up:
            raise self._given_up[origin_text(url)].with_traceback(None)
        try:
            return await self._download(client, url)
        except FetchError as error:
            wait = max(error.retry_after or 0, self._settings.retry_seconds * tries)
            if error.blame in (Blame.URL, Blame.HOST) or tries == _TRIES or wait > _LONGEST_RETRY_WAIT:
                if error.blame not in (Blame.URL, Blame.TEMPORARY):
                    self._given_up[origin_text(url)] = error
                raise
        await asyncio.sleep(wait)
        return await self._with_retries(client, url, tries + 1)

    async def _download(self, client: Client, url: Url) -> io.BytesIO:
        if (left := self._ends_at - time.monotonic()) <= 0:
            raise InputError("timeout", "the time for fetching one list ran out")
        body = io.BytesIO()
        async with client.follow(url, left, lambda hop: self._wait_for_turn(client, hop)) as response:
            require_success(response)
            await read_body(response, MAX_SITEMAP_BYTES, body.write)
        return body

    async def _wait_for_turn(self, client: Client, url: Url) -> None:
        if (own := self._settings.own_hosts.get(url.host)) and not own.robots:
            return
        origin = origin_text(url)
        if origin not in self._rules:
            body = await robots.fetch_robots(client, origin)
            self._rules[origin] = robots.Rules.parse(body, robots.product_token(self._settings.user_agent))
            self._asked_at[origin] = time.monotonic()
        rules = self._rules[origin]
        if not rules.allow(url):
            raise FetchError("robots_txt", "The site's robots.txt does not allow it.", Blame.URL)
        if time.monotonic() + rules.crawl_delay * (len(self._waiting) + 1) > self._ends_at:
            message = (
                f"robots.txt asks for {rules.crawl_delay:,.0f} seconds between requests, which is too long."
            )
            raise FetchError("robots_txt", message, Blame.HOST)
        await asyncio.sleep(self._asked_at[origin] + rules.crawl_delay - time.monotonic())
        self._asked_at[origin] = time.monotonic()


def _child(text: str, index: Url | None) -> Url:
    """On the index's own origin, a sitemap gets the index's user name and password."""
    if not index or not text:
        return parse_url(text)
    with suppress(InputError):
        url = parse_url(text)
        if origin_text(url) != origin_text(index) or not url.wire.startswith(f"{origin_text(url)}/"):
            return url
        return parse_url("/".join([*index.wire.split("/")[:3], url.wire.split("/", 3)[3]]))
    return parse_url(urljoin(index.wire, text))
