"""The cookies and the Referer that a browser would send on its way to one image.

No jar is shared. Cookies travel with a URL through its redirects, and from a page to its images.
"""

import json
from collections.abc import Sequence
from functools import cache

from aiohttp import CookieJar
from publicsuffixlist import PublicSuffixList
from yarl import URL

from vitrail.net.urls import Url, origin_text, resolved

MAX_COOKIE_CHARACTERS = 16_000

REFERRER_POLICIES = {
    # What another origin is told, and whether that holds from https to http too.
    "no-referrer": ("nothing", False),
    "never": ("nothing", False),
    "same-origin": ("nothing", False),
    "origin": ("origin", True),
    "strict-origin": ("origin", False),
    "origin-when-cross-origin": ("origin", True),
    "strict-origin-when-cross-origin": ("origin", False),
    "no-referrer-when-downgrade": ("address", False),
    "unsafe-url": ("address", True),
}
_LONGEST_REFERER = 4096


def with_cookies(kept: str | None, url: Url, set_cookies: Sequence[str]) -> str | None:
    """Add an answer's Set-Cookie headers to those that are kept, as JSON. Past the limit, the oldest go."""
    if not set_cookies:
        return kept
    setter = origin_text(url) + _target(url).partition("?")[0][:500]
    new = [[setter, header] for header in set_cookies[-100:] if header.isascii() and len(header) <= 4096]
    cookies = [cookie for cookie in json.loads(kept or "[]") if cookie not in new] + new
    while len(text := json.dumps(cookies)) > MAX_COOKIE_CHARACTERS:
        del cookies[0]
    return text


def cookie_header(kept: str | None, url: Url) -> dict[str, str]:
    """Call it in an event loop. A cookie never leaves the site that set it, whatever its Domain says."""
    if not kept:
        return {}
    jar, target = CookieJar(unsafe=True, quote_cookie=False), URL(resolved(url).wire, encoded=True)
    for address, header in json.loads(kept):
        if _site(setter := URL(address, encoded=True)) == _site(target):
            jar.update_cookies_from_headers([header], setter)
    pairs = "; ".join(f"{name}={cookie.coded_value}" for name, cookie in jar.filter_cookies(target).items())
    return {"Cookie": pairs} if pairs else {}


def referer_header(page: Url, policy: str, url: Url) -> dict[str, str]:
    """By default the page's own origin is told its address, and any other only its origin."""
    told, on_downgrade = REFERRER_POLICIES.get(policy, ("origin", False))
    origin = origin_text(page)
    if origin == origin_text(url):
        if policy not in ("no-referrer", "never", "origin", "strict-origin"):
            told = "address"
    elif origin.startswith("https:") and url.wire.startswith("http:") and not on_downgrade:
        told = "nothing"
    if told == "nothing":
        return {}
    address = origin + _target(page)
    return {"Referer": address if told == "address" and len(address) <= _LONGEST_REFERER else f"{origin}/"}


def _target(url: Url) -> str:
    return "/" + resolved(url).wire.split("/", 3)[3]


def _site(url: URL) -> str:
    """The name that its owner registered, such as example.co.uk."""
    host = url.raw_host or ""
    return _suffixes().privatesuffix(host) or host


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()
