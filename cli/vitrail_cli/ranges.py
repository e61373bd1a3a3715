"""Ranges as people type them: `NAME=LOW..HIGH`."""

import click


def read_range(text: str, *, allow_exact: bool = True) -> tuple[str, tuple[float | None, float | None]]:
    """Either end may be left out. With `allow_exact`, a single number is both ends."""
    name, _, limits = text.partition("=")
    ends = [limits, limits] if allow_exact and limits.strip() and ".." not in limits else limits.split("..")
    try:
        low, high = (float(end) if end.strip() else None for end in ends)
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not a range. Write NAME=LOW..HIGH, NAME=LOW.. or NAME=..HIGH."
        ) from None
    return name.strip(), (low, high)
