"""Template filters: numbers, times and long text as people read them."""

import json
from collections.abc import Callable
from datetime import datetime
from urllib.parse import unquote

import humanize
from markupsafe import Markup, escape

from vitrail.net.urls import parse_url
from vitrail.search.models import Overlap
from vitrail.wording import counted

_SHOWN_CHARACTERS = 300
# An overlap is an estimate. Below these, in degrees and in fractions of a side, no edit is reported.
_LEAST_TURN = 2
_MARGIN = 0.03


def figure(number: float) -> str:
    """Whole above 1,000, and four significant digits below."""
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def ago(when: datetime) -> str:
    elapsed = datetime.now(when.tzinfo) - when
    return "just now" if elapsed.total_seconds() < 60 else humanize.naturaltime(elapsed)


def shorten(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"


def file_name(url: str) -> str:
    """The last part of a URL's path, which is usually what people know an image by."""
    path = url.partition("?")[0].rstrip("/").removeprefix("sample:")
    return shorten(unquote(path.rpartition("/")[2]))


def with_code(text: str) -> Markup:
    """Escape `text`, and set what stands between backticks as code."""
    pieces = enumerate(text.split("`"))
    return Markup().join(
        Markup("<code>%s</code>") % piece if at % 2 else escape(piece) for at, piece in pieces
    )


def edits(overlap: Overlap) -> list[str]:
    """How a copy differs from the query, in words."""
    found = ["Mirrored"] if overlap.mirrored else []
    if abs(turn := (round(overlap.rotation) + 179) % 360 - 179) >= _LEAST_TURN:
        found.append(f"Turned {turn}°")
    sides = list(zip(*overlap.corners, strict=True))
    if any(min(side) < -_MARGIN or max(side) > 1 + _MARGIN for side in sides):
        found.append("Part of the query")
    elif any(min(side) > _MARGIN or max(side) < 1 - _MARGIN for side in sides):
        found.append("Holds the query")
    return found


def flag_label(flag: str) -> str:
    return flag.replace("_", " ").capitalize()


def is_web_url(value: object) -> bool:
    return isinstance(value, str) and value.lower().startswith(("http://", "https://"))


FILTERS: dict[str, Callable[..., object]] = {
    "ago": ago,
    "counted": counted,
    "duration": humanize.naturaldelta,
    "edits": edits,
    "figure": figure,
    "file_name": file_name,
    "flag_label": flag_label,
    "host": lambda url: parse_url(url).host,
    "shorten": shorten,
    "size": humanize.naturalsize,
    "with_code": with_code,
}
