"""Parsing and formatting that `vitrail classify` and `vitrail classes` share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from vitrail_cli.ranges import read_range


def read_ranges(texts: Iterable[str]) -> dict[str, dict[str, float]]:
    """Ranges such as `IA=100..150` and `K12=..0.02`, as the API takes them."""
    ranges: dict[str, dict[str, float]] = {}
    for text in texts:
        name, ends = read_range(text, allow_exact=False)
        given = {end: at for end, at in zip(("min", "max"), ends, strict=True) if at is not None}
        ranges.setdefault(name.upper(), {}).update(given)
    return ranges


def label_text(labels: Sequence[Mapping[str, Any]]) -> str:
    def text(label: Mapping[str, Any]) -> str:
        if label["kind"] not in ("taught", "words"):
            return str(label["name"])
        return f"{label['name']} ({'example' if label['example'] else format(label['confidence'], '.0%')})"

    return ", ".join(map(text, labels))


def accuracy_text(answer: Mapping[str, Any]) -> str:
    return f"Cross-validated accuracy: {answer['accuracy']:.1%} on {answer['tested']:,} examples."
