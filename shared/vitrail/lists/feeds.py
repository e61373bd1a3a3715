"""Image sitemaps, and the product feeds that shops publish beside them."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any
from xml.etree.ElementTree import Element

from vitrail.errors import TooLargeError
from vitrail.lists.rows import SitemapIndexError
from vitrail.lists.source import Source, unreadable
from vitrail.lists.table import Record, Table
from vitrail.lists.xml_stream import elements
from vitrail.net.urls import MAX_URL_LENGTH

MAX_SITEMAPS = 50_000
"""In one index, as the protocol says, and in all the indexes that it leads to."""

_ROOT = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?!\s+html)(?:[^>\[]|\[.*?\])*+>)*+"
    r"<(?:!DOCTYPE\s+|[\w.-]+:(?!/))?([\w.-]+)[\s/>]",
    re.DOTALL | re.IGNORECASE,
)
_FEED_ENTRIES = {"item", "entry", "offer", "product"}
# Google Merchant's, and Yandex Market's.
_FEED_IMAGES = [("image_link",), ("picture",)]


def xml_root(start: str) -> str | None:
    """The name of the root element, if the text starts as XML or HTML does."""
    root = _ROOT.match(start)
    name = root[1].lower() if root else None
    is_document = name in ("urlset", "sitemapindex", "rss", "feed", "html") or start.lstrip().startswith(
        "<?xml"
    )
    return (name or "xml") if is_document else None


def read_feed(source: Source, root: str) -> Table:
    if root == "html":
        raise unreadable("the file is a web page, not a list; give the address of the list file itself")
    if root == "sitemapindex":
        raise SitemapIndexError(indexed_sitemaps(source))
    if root == "urlset":
        return sitemap_table(lambda: sitemap_entries(source))

    def records() -> Iterator[Record]:
        number = 0
        for number, entry in enumerate(elements(source.text(), _FEED_ENTRIES), 1):
            yield number, _record(entry)
        if not number:
            raise unreadable("the XML is neither a sitemap nor a feed with items")

    return Table("feed", [], records, image_fields=_FEED_IMAGES)


def sitemap_table(entries: Callable[[], Iterator[dict[str, Any]]]) -> Table:
    return Table("sitemap", [], lambda: enumerate(entries(), 1), image_fields=[("image", "loc")])


def sitemap_entries(source: Source) -> Iterator[dict[str, Any]]:
    return map(_record, elements(source.text(), {"url"}))


def indexed_sitemaps(source: Source) -> list[str]:
    entries = islice(elements(source.text(), {"sitemap"}), MAX_SITEMAPS + 1)
    sitemaps = [entry.findtext("loc", "").strip()[: MAX_URL_LENGTH + 1] for entry in entries]
    check_sitemap_count(len(sitemaps))
    return sitemaps


def check_sitemap_count(count: int) -> None:
    if count > MAX_SITEMAPS:
        raise TooLargeError("too_many_sitemaps", f"the index names more than {MAX_SITEMAPS:,} sitemaps")


def _record(entry: Element) -> dict[str, Any]:
    value = _value(entry)
    return value if isinstance(value, dict) else {entry.tag: value}


def _value(element: Element) -> Any:
    """Text alone stays text. Children and attributes become members, and repeated ones an array."""
    text = (element.text or "").strip()
    members = {name: [value] for name, value in element.attrib.items() if not name.startswith("xmlns")}
    if not members and not len(element):
        return text
    if text:
        members["value"] = [text]
    for child in element:
        members.setdefault(child.tag, []).append(_value(child))
    return {name: values if len(values) > 1 else values[0] for name, values in members.items()}
