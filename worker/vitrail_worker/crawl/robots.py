"""What a site's owner asks of crawlers: robots.txt (RFC 9309) and the X-Robots-Tag header."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from protego import Protego

from vitrail.net.client import Client, require_success
from vitrail.net.failures import Blame, FetchError
from vitrail.net.page_images import OPT_OUTS
from vitrail.net.urls import Url, parse_url

_MOST_BYTES = 512 * 1024
_SECONDS = 15
_DIRECTIVES_WITH_VALUES = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
_NO_RULES_AFTER = {"redirect_loop", "bad_redirect"}


class Rules(NamedTuple):
    parsed: Protego | None
    agent: str

    @classmethod
    def parse(cls, body: str, agent: str) -> "Rules":
        return cls(Protego.parse(body) if body else None, agent)

    @property
    def crawl_delay(self) -> float:
        delay = self.parsed and self.parsed.crawl_delay(self.agent)
        return delay if delay and delay > 0 else 0

    def allow(self, url: Url) -> bool:
        return self.parsed is None or self.parsed.can_fetch(url.wire, self.agent)


def product_token(user_agent: str) -> str:
    """The name by which robots.txt and X-Robots-Tag address us."""
    return re.split(r"[/\s]", user_agent.strip())[0].lower()


async def fetch_robots(client: Client, origin: str) -> str:
    """Return the file, or nothing if the origin has none. Raises `FetchError` if it is unavailable."""
    body = bytearray()
    try:
        async with client.follow(parse_url(f"{origin}/robots.txt"), _SECONDS) as response:
            if response.status < 500 and response.status not in (200, 429):
                return ""
            require_success(response)
            while len(body) < _MOST_BYTES and (chunk := await response.content.readany()):
                body += chunk
    except FetchError as error:
        if error.code in _NO_RULES_AFTER:
            return ""
        if error.code.startswith("http_"):
            message = f"robots.txt cannot be read, so nothing may be fetched. {error.message}"
            raise FetchError("robots_unavailable", message, Blame.LOAD, error.retry_after) from None
        blame = Blame.HOST if error.blame in (Blame.HOST, Blame.URL) else Blame.CONNECTION
        raise FetchError(error.code, error.message, blame) from None
    return body[:_MOST_BYTES].decode("utf-8-sig", "replace").replace("\0", "")


def opt_out(headers: Iterable[str], agent: str) -> str | None:
    """The first X-Robots-Tag directive that tells us not to keep the file."""
    for header in headers:
        addressed = agent
        for directive in header.lower().split(","):
            name, colon, rest = (part.strip() for part in directive.partition(":"))
            if colon and (name in _DIRECTIVES_WITH_VALUES or " " in name):
                continue
            if colon:
                addressed, name = name, rest
            if addressed in (agent, "*") and (found := OPT_OUTS.intersection(name.split())):
                return min(found)
    return None
