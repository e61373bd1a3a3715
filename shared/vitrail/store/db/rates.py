"""Rates as SQL, over a table's `recent`, a count that fades with time, and `recent_at`, when it was set."""

_FADING_SECONDS = 10


def _left_since(moment: str) -> str:
    return f"exp(-least(greatest(extract(epoch FROM now() - {moment}), 0) / {_FADING_SECONDS}, 30))"


ADD_TO_RECENT = f"recent = round((recent * {_left_since('recent_at')})::numeric, 3) + %s, recent_at = now()"
"""Assignments that take the new count as their one parameter."""


def per_second(started_at: str) -> str:
    """The last divisor makes up for a count that is too young to have leveled off."""
    return f"recent * {_left_since('recent_at')} / {_FADING_SECONDS} / (1.001 - {_left_since(started_at)})"
