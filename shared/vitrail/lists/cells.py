"""Find the URLs in a cell, and tell from their look what they point to."""

import json
import re
from contextlib import suppress

from vitrail.lists.table import Link

# Code fences count: lists get copied from chats and READMEs.
from vitrail.vision.decode.formats import SUFFIXES

COMMENT_STARTS = ("#", "```")

_BLANKS = " \t\r\n\0\xa0\u2007\u202f\u3000\u200b\u200e\u200f\u2060\ufeff"
_PLACEHOLDERS = {"", "-", "n/a", "#n/a", "na", "nan", "none", "null", "\\n", "[]"}
_IMAGE_SUFFIX = rf"\.(?:{'|'.join(SUFFIXES)}|jp2|svg)"

is_url = re.compile(r"https?://", re.IGNORECASE).match
ends_like_image = re.compile(rf"{_IMAGE_SUFFIX}\Z", re.IGNORECASE).search
# A wiki's page about a picture is named after the file.
has_image_suffix = re.compile(
    rf"(?![^?]*/wiki/[^/:]+:).*{_IMAGE_SUFFIX}(?:\Z|[?#&:!@;]|/revision/)|.*=(?:jpe?g|png|webp)\b",
    re.IGNORECASE,
).match
hints_at_image = re.compile(
    r"[/.-](?:images?|imgs?|thumbs?|thumbnails?|cdn|static|media)\d*[/.?-]",
    re.IGNORECASE,
).search
has_other_suffix = re.compile(
    r"://[^/]*/[^?]*\.(?:html?|pdf|json|xml|txt|zip|mp[34]|mov|webm|wav|glb)(?:\Z|[?#])", re.IGNORECASE
).search

_BETWEEN_URLS = re.compile(r"(?<![\s,;|])[\s,;|]++(?=https?://)", re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*\u2022]|\d+[.)])\s++(?=https?://)", re.IGNORECASE)
_WRAPPER = re.compile(r"""["'\[{]|!\[|<http|=(?:_xlfn\.)?(?:IMAGE|HYPERLINK)\(""", re.IGNORECASE)
_WRAPPED = re.compile(
    r""""(https?://[^"]++)"(?!\s*&)|'(https?://[^']++)'|<(https?://[^<>]++)>"""
    r"|\((https?://(?:[^\s()]|\([^\s()]*+\))++)\)",
    re.IGNORECASE,
)


def trim(text: str) -> str:
    return text.strip(_BLANKS)


def is_placeholder(text: str) -> bool:
    """Whether the trimmed `text` is one of the ways that exports write "nothing"."""
    return text.lower() in _PLACEHOLDERS


def urls_in(cell: str) -> list[str]:
    """The URLs that a cell consists of, bare or wrapped. A URL in the middle of a sentence is not one."""
    text = trim(cell)
    if is_url(text):
        return _BETWEEN_URLS.split(text.rstrip(",;|")) if "://" in text[8:] else [text]
    if isinstance(cell, Link):
        return urls_in(cell.target)
    if "http" not in text:
        return []
    if bullet := _BULLET.match(text):
        return urls_in(text[bullet.end() :])
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            # Undoes escapes such as \/ and \u0026.
            text = json.dumps(json.loads(text), ensure_ascii=False)
    # Airtable writes attachments as "name.jpg (URL)".
    if _WRAPPER.match(text) or (text.endswith(")") and ends_like_image(text.partition(" (http")[0])):
        return ["".join(groups) for groups in _WRAPPED.findall(text)]
    return []
