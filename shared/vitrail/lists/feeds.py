"""Image sitemaps, and the product feeds that shops publish beside them."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from xml.etree.ElementTree import Element

from vitrail.errors import InputError
from vitrail.lists.source import Source, unreadable
from vitrail.lists.table import Record, Table
from vitrail.lists.xml_stream import elements

_ROOT = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?!\s+html)(?:[^>\[]|\[.*?\])*+>)*+"
    r"<(?:!DOCTYPE\s+|[\w.-]+:(?!/))?([\w.-]+)[\s/>]",
    re.DOTALL | re.IGNORECASE,
)
_FEED_ENTRIES = {"item", "entry", "offer", "product"}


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
        sitemaps = islice(elements(source.text(), {"sitemap"}), 5)
        first = [entry.findtext("loc", "").strip() for entry in sitemaps]
        raise InputError(
            "sitemap_index",
            f"this sitemap index only names other sitemaps; add those instead: {' '.join(first)}",
        )
    tags = {"url"} if root == "urlset" else _FEED_ENTRIES

    def records() -> Iterator[Record]:
        number = 0
        for number, entry in enumerate(elements(source.text(), tags), 1):
            value = _value(entry)
            yield number, value if isinstance(value, dict) else {entry.tag: value}
        if not number and root != "urlset":
            raise unreadable("the XML is neither a sitemap nor a feed with items")

    return Table("sitemap" if root == "urlset" else "feed", [], records)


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
