"""The images that a web page shows."""

import codecs
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from vitrail.net.urls import parse_url

MAX_IMAGES = 1_000
MAX_PAGE_BYTES = 5 * 2**20

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_OPT_OUT = re.compile(r"(?:^|[\s,;])(?:noindex|noimageindex|noai|noimageai|none)(?:$|[\s,;])", re.IGNORECASE)
_RULE_WITH_VALUE = re.compile(r"[\w-]+\s*:\s*[\w-]+")
_SOCIAL = {"og:image", "og:image:url", "og:image:secure_url", "twitter:image"}
# Lazy loaders keep the real address in these, and a placeholder in the plain attribute.
_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy")
# A candidate's URL runs to the next white space, so it may hold commas.
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|([^,]*+))")
_SIZE = re.compile(r"\s*(\d{1,9}(?:\.\d{1,9})?)[wx]\b")


def page_images(html: bytes, page_url: str, charset: str | None) -> list[str]:
    """The distinct http(s) URLs of the page's images, in its order and ready to be sent.

    Each picture counts once, in its largest size. A page that opts out of indexing has none.
    `charset` is the one in the Content-Type header.
    """
    html = html[:MAX_PAGE_BYTES]
    # Put first, the header's charset overrides the page's own but not a byte-order mark, as in a browser.
    if charset and re.fullmatch(r"[\w-]+", charset, re.ASCII) and not html.startswith(_MARKS):
        html = f'<meta charset="{charset}">'.encode() + html
    page = LexborHTMLParser(html, encoding=True)
    if any(map(_opts_out, page.css("meta[name][content]"))):
        return []
    base = page_url
    if node := page.css_first("base[href]"):
        with suppress(ValueError):
            base = urljoin(page_url, (node.attributes["href"] or "").strip())

    found: dict[str, None] = {}
    for node in page.css("img, meta[content]"):
        for reference in _references(node):
            # Browsers drop line breaks from an address, and so does urljoin.
            with suppress(ValueError):
                found[parse_url(urljoin(base, reference)).wire] = None
                break
        if len(found) == MAX_IMAGES:
            break
    return list(found)


def _opts_out(meta: LexborNode) -> bool:
    attributes = meta.attributes
    # "max-image-preview: none" is no opt-out.
    rules = _RULE_WITH_VALUE.sub("", (attributes["content"] or "")[:1000])
    return (attributes["name"] or "").strip().lower() in ("robots", "vitrail") and bool(
        _OPT_OUT.search(rules)
    )


def _references(node: LexborNode) -> Iterator[str]:
    """The addresses that an element gives for its picture, best first."""
    attributes = node.attributes
    if node.tag == "meta":
        is_image = (attributes.get("property") or attributes.get("name") or "").lower() in _SOCIAL
        references = [attributes["content"]] if is_image else []
    else:
        candidates = [
            candidate for element in (attributes, *_sources(node)) for candidate in _srcset(element)
        ]
        largest_first = [url for _, url in sorted(candidates, key=lambda candidate: -candidate[0])]
        references = [*largest_first, *(attributes.get(name) for name in (*_LAZY, "src"))]
    return (text for reference in references if (text := (reference or "").strip()) and text[0] != "#")


def _sources(image: LexborNode) -> Iterator[Mapping[str, str | None]]:
    """The `source` elements of the picture that `image` is in, which stand just before it."""
    node = image.prev if image.parent and image.parent.tag == "picture" else None
    while node and node.tag != "img":
        if node.tag == "source" and node.attributes.get("type") not in ("image/jxl", "image/svg+xml"):
            yield node.attributes
        node = node.prev


def _srcset(attributes: Mapping[str, str | None]) -> Iterator[tuple[float, str]]:
    text = next(filter(None, map(attributes.get, _SETS)), "")
    for url, descriptor in _CANDIDATE.findall(text):
        size = _SIZE.match(descriptor)
        yield float(size[1]) if size else 1.0, url.rstrip(",")
