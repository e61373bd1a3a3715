"""The images that a web page shows."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import urljoin

from lxml import etree
from w3lib.encoding import html_to_unicode

from vitrail.net.browsing import REFERRER_POLICIES
from vitrail.net.urls import parse_url

MAX_IMAGES = 1_000
MAX_PAGE_BYTES = 5 * 2**20
MAX_DEPTH = 1_000

OPT_OUTS = frozenset({"noindex", "noimageindex", "noai", "noimageai", "none"})
"""The directives, in a robots `meta` or an X-Robots-Tag header, that ask us not to keep images."""

# "max-image-preview: none" is one rule, and no opt-out.
_RULE = re.compile(r"[\w-]++(?:\s*+:\s*+[\w-]++)?")
_SOCIAL = {"og:image", "og:image:url", "og:image:secure_url", "twitter:image"}
# Lazy loaders keep the real address in these, and a placeholder in the plain attribute.
_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy")
# A candidate's URL runs to the next white space, so it may hold commas.
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|([^,]*+))")
_SIZE = re.compile(r"\s*(\d{1,9}(?:\.\d{1,9})?)[wx]\b")


def page_images(
    html: bytes, page_url: str, charset: str | None, agent: str = "vitrail", policies: str = ""
) -> dict[str, str]:
    """The distinct http(s) URLs of the page's images, in its order, each with its referrer policy.

    Each picture counts once, in its largest size. A page that opts out of indexing has none.
    `charset` is the one in the Content-Type header, and `policies` is the Referrer-Policy header.
    """
    _, text = html_to_unicode(f"text/html; charset={charset or ''}", html[:MAX_PAGE_BYTES])
    page = _Page(agent, _policy(policies, ""))
    # Tags are taken as they pass: building the tree that browsers build takes quadratic time on some pages.
    with suppress(_TooDeepError):
        etree.fromstring(text.encode(errors="replace"), etree.HTMLParser(target=page, encoding="utf-8"))
    if page.opts_out:
        return {}
    base = page_url
    with suppress(ValueError):
        base = urljoin(page_url, page.base or "")

    found: dict[str, str] = {}
    for references, policy in page.pictures.items():
        for reference in references:
            with suppress(ValueError):
                found.setdefault(parse_url(urljoin(base, reference)).wire, policy or page.policy)
                break
        if len(found) == MAX_IMAGES:
            break
    return found


class _TooDeepError(Exception):
    """Ends the parsing: each stray end tag costs a search through all the open elements."""


class _Page:
    """The parser's target."""

    def __init__(self, agent: str, policy: str) -> None:
        self.policy = policy
        self.opts_out = False
        self.base: str | None = None
        self.pictures: dict[tuple[str, ...], str] = {}
        """For each picture in order, the addresses that the page gives, best first, and its own policy."""
        self._agent = agent
        self._candidates: list[tuple[float, str]] = []
        self._depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _TooDeepError
        if tag == "img":
            self._candidates += _srcset(attributes)
            largest_first = [url for _, url in sorted(self._candidates, key=lambda candidate: -candidate[0])]
            others = (attributes.get(name, "") for name in (*_LAZY, "src"))
            self._add(*largest_first, *others, policy=_policy(attributes.get("referrerpolicy", ""), ""))
            self._candidates = []
        elif tag == "picture":
            self._candidates = []
        elif tag == "source" and attributes.get("type") not in ("image/jxl", "image/svg+xml"):
            self._candidates += _srcset(attributes)
        elif tag == "base" and self.base is None and "href" in attributes:
            self.base = attributes["href"].strip()
        elif tag == "meta":
            name = (attributes.get("property") or attributes.get("name", "")).strip().lower()
            content = attributes.get("content", "")
            if name in _SOCIAL:
                self._add(content)
            elif name == "referrer":
                self.policy = _policy(content, self.policy)
            elif name in ("robots", "vitrail", self._agent) and OPT_OUTS.intersection(
                _RULE.findall(content.lower())
            ):
                self.opts_out = True

    def end(self, tag: str) -> None:
        self._depth -= 1

    def close(self) -> None:
        """The parser requires this method."""

    def _add(self, *references: str, policy: str = "") -> None:
        usable = tuple(text for text in map(str.strip, references) if text and not text.startswith("#"))
        self.pictures.setdefault(usable, policy)


def _policy(given: str, otherwise: str) -> str:
    """The last one that is known counts."""
    names = reversed(given.lower().replace(",", " ").split())
    return next((name for name in names if name in REFERRER_POLICIES), otherwise)


def _srcset(attributes: Mapping[str, str]) -> Iterator[tuple[float, str]]:
    text = next(filter(None, map(attributes.get, _SETS)), "")
    for url, descriptor in _CANDIDATE.findall(text):
        size = _SIZE.match(descriptor)
        yield float(size[1]) if size else 1.0, url.rstrip(",")
