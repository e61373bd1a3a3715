"""Fetching one URL, within its site's rules."""

import time
from datetime import datetime

from vitrail.context import Context
from vitrail.net import robots
from vitrail.net.browsing import cookie_header, referer_header, with_cookies
from vitrail.net.client import (
    MAX_REDIRECTS,
    Client,
    Response,
    read_body,
    redirect_target,
    require_success,
    too_many_redirects,
)
from vitrail.net.failures import Blame, FetchError, clock_time
from vitrail.net.urls import Url, parse_url
from vitrail.store.crawl import files, origins
from vitrail.store.crawl.origins import LOCAL, Origin, origin_of
from vitrail.store.crawl.queue import Entry, Postponed
from vitrail.store.crawl.results import Result
from vitrail_worker.crawl import retries
from vitrail_worker.crawl.downloads import Budget, Download, OverBudgetError
from vitrail_worker.crawl.politeness import OriginReport
from vitrail_worker.crawl.transactions import transact

_MOST_RULES_KEPT = 2000


class Fetcher:
    def __init__(self, context: Context, client: Client, budget: Budget) -> None:
        self._context = context
        self._settings = context.settings
        self._client = client
        self._budget = budget
        self._agent = robots.product_token(context.settings.user_agent)
        # Each with the time at which it was fetched.
        self._rules: dict[tuple[str, datetime | None], tuple[robots.Rules, float]] = {}
        self._met: set[str] = set()
        self._unanswered: set[tuple[int, int]] = set()
        self._maybe_down: set[str] = set()

    @property
    def unanswered(self) -> int:
        """How many URLs are the session's first on their origins, and wait for their answers to begin."""
        return len(self._unanswered)

    async def visit(
        self, entry: Entry, origin: Origin, report: OriginReport
    ) -> Download | Result | Postponed:
        """Make at most one request for the entry, and note in `report` what it showed of the origin."""
        if entry.origin == LOCAL:
            return await self._read_local(entry)
        if origin.name not in self._met:
            self._unanswered.add(entry[:2])
        try:
            return await self._visit(entry, origin, report)
        finally:
            self._unanswered.discard(entry[:2])
            if report.answered:
                self._met.add(origin.name)

    async def _visit(
        self, entry: Entry, origin: Origin, report: OriginReport
    ) -> Download | Result | Postponed:
        if entry.known and not (entry.refresh or entry.needs_file):
            return Result(entry, "indexed")
        url = parse_url(entry.location or entry.url)
        own = self._settings.own_hosts.get(url.host)
        obeying = own is None or own.robots
        try:
            rules, fetched_at = (
                await self._rules_of(entry, origin, report) if obeying else (robots.Rules(), 0)
            )
        except FetchError as error:
            report.trouble = error
            return Postponed(entry)
        delay = rules.crawl_delay
        if delay > robots.LONGEST_WAIT:
            report.crawl_delay = 0
            message = f"robots.txt asks for {delay:,.0f} seconds between requests, which is too long to wait."
            return _refused(entry, message, fetched_at)
        report.crawl_delay = delay
        if not rules.allow(url):
            return _refused(entry, "The site's robots.txt does not allow this URL.", fetched_at)
        if delay and (report.requested or delay != origin.crawl_delay):
            return Postponed(entry)
        report.requested = True
        try:
            visited = await self._request(entry, url, obeying)
        except OverBudgetError:
            return Postponed(entry, self._settings.retry_seconds)
        except FetchError as error:
            self._note_failure(error, origin, report)
            return retries.after_failure(entry, error, self._settings)
        report.answered = True
        return visited

    def _client_for(self, entry: Entry) -> Client:
        return self._client.redirected_from(parse_url(entry.url)) if entry.location else self._client

    def _note_failure(self, error: FetchError, origin: Origin, report: OriginReport) -> None:
        if error.blame not in (Blame.URL, Blame.TEMPORARY):
            report.trouble = error
        elif error.code in ("timeout", "disconnected"):
            # Fetching robots.txt again tells a bad URL from a dead host.
            self._maybe_down.add(origin.name)
            report.stalls += error.code == "timeout"
        else:
            report.answered = True

    async def _rules_of(
        self, entry: Entry, origin: Origin, report: OriginReport
    ) -> tuple[robots.Rules, float]:
        name, key = origin.name, (origin.name, entry.robots_after)
        maybe_down = name in self._maybe_down
        if key in self._rules and not maybe_down:
            return self._rules[key]
        stored = None
        if origin.answered and not maybe_down:
            stored = await transact(self._context, origins.recent_robots, name, entry.robots_after)
        if stored is None:
            report.requested = True
            report.robots = await robots.fetch_robots(self._client_for(entry), name)
            report.answered |= not origin.answered
            self._maybe_down.discard(name)
            stored = report.robots, time.time()
        if len(self._rules) >= _MOST_RULES_KEPT:
            del self._rules[next(iter(self._rules))]
        self._rules[key] = robots.Rules.parse(stored[0], self._agent), stored[1]
        return self._rules[key]

    async def _request(self, entry: Entry, url: Url, obeying: bool) -> Download | Result | Postponed:
        conditions = {"If-None-Match": entry.etag, "If-Modified-Since": entry.last_modified}
        headers = {name: value for name, value in conditions.items() if value and not entry.needs_file}
        as_browser = cookie_header(entry.cookies, url)
        if entry.referrer:
            as_browser |= referer_header(parse_url(entry.referrer), entry.referrer_policy, url)
        async with self._client_for(entry).get(url, headers | as_browser) as response:
            if target := redirect_target(url, response):
                if entry.hops >= MAX_REDIRECTS:
                    raise too_many_redirects()
                # Through the queue, so that the target's own limits and robots.txt apply.
                moved = entry._replace(origin=origin_of(target), location=target.wire, hops=entry.hops + 1)
                return Postponed(moved._replace(cookies=_cookies(entry, url, response)))
            if response.status == 304 and headers:
                return Result(entry, "indexed")
            require_success(response)
            if obeying and (tag := robots.opt_out(response.headers.getall("X-Robots-Tag", ()), self._agent)):
                return Result(entry, "skipped", "opted_out", f"The site opts out with X-Robots-Tag: {tag}.")
            return await self._download(entry, url, response)

    async def _download(self, entry: Entry, url: Url, response: Response) -> Download:
        download = Download(entry, self._budget, url)
        download.etag = _validator(response, "ETag")
        download.last_modified = _validator(response, "Last-Modified")
        if entry.pages:
            download.charset, download.cookies = response.charset, _cookies(entry, url, response)
            download.referrer_policy = ",".join(response.headers.getall("Referrer-Policy", ()))
        self._unanswered.discard(entry[:2])
        try:
            await read_body(response, self._settings.max_image_bytes, download.write)
        except BaseException:
            download.close()
            raise
        return download

    async def _read_local(self, entry: Entry) -> Download | Result:
        file = await transact(self._context, files.read, entry.crawl_id, entry.url_digest)
        if not file:
            return Result(entry, "failed", "file_gone", "The file is no longer on the server. Add it again.")
        download = Download(entry, self._budget)
        download.etag = file.fingerprint
        download.write(file.content)
        return download


def _refused(entry: Entry, reason: str, fetched_at: float) -> Result:
    until = clock_time(fetched_at + origins.ROBOTS_SECONDS)
    message = f"{reason} That file is remembered until {until}, but a retry reads it again at once."
    return Result(entry, "skipped", "robots_txt", message)


def _cookies(entry: Entry, url: Url, response: Response) -> str | None:
    return with_cookies(entry.cookies, url, response.headers.getall("Set-Cookie", ()))


def _validator(response: Response, name: str) -> str | None:
    value = response.headers.get(name, "")
    return value if 0 < len(value) <= 500 and value.isascii() and value.isprintable() else None
