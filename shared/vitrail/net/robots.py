"""What a site's owner asks of crawlers: robots.txt (RFC 9309) and the X-Robots-Tag header."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from protego import Protego

from vitrail.net.client import Client, require_success
from vitrail.net.failures import Blame, FetchError
from vitrail.net.page_images import OPT_OUTS
from vitrail.net.urls import Url, parse_url, resolved

LONGEST_WAIT = 900
"""Seconds. A site that asks for a longer wait is left alone, so that the crawl can end."""

_MOST_BYTES = 512 * 1024
_SECONDS = 15
_DIRECTIVES_WITH_VALUES = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
_NO_RULES_AFTER = {"redirect_loop", "bad_redirect"}
_PRODUCT = r"[a-z0-9_-]+"
_AGENT_LINE = re.compile(rf"\s*user[- ]?agent\b\s*:?\s*(\*(?![^\s#])|{_PRODUCT}|)", re.IGNORECASE)
_US, _OTHERS = "us", "others"


class Rules(NamedTuple):
    parsed: Protego | None = None

    @classmethod
    def parse(cls, body: str, agent: str) -> "Rules":
        """Protego would match any start of our name, so each group is first marked as ours or not."""
        names = {"*": "*", agent: _US}
        lines = (
            f"User-agent: {names.get(named[1].lower(), _OTHERS)}"
            if (named := _AGENT_LINE.match(line))
            else line
            for line in body.splitlines()
        )
        return cls(Protego.parse("\n".join(lines)) if body else None)

    @property
    def crawl_delay(self) -> float:
        delay = self.parsed and self.parsed.crawl_delay(_US)
        return delay if delay and delay > 0 else 0

    def allow(self, url: Url) -> bool:
        return self.parsed is None or self.parsed.can_fetch(resolved(url).wire, _US)


def product_token(user_agent: str) -> str:
    """The name by which robots.txt and X-Robots-Tag address us. `Mozilla` is only a customary opening."""
    text = user_agent.strip().lower()
    named = re.search(
        rf"\bcompatible;\s*({_PRODUCT})" if text.startswith("mozilla") else f"({_PRODUCT})", text
    )
    return named[1] if named else "vitrail"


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
                addressed, name = name.partition("/")[0], rest
            if addressed in (agent, "*") and (found := OPT_OUTS.intersection(name.split())):
                return min(found)
    return None
