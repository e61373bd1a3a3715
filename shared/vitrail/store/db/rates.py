"""Rates as SQL, from a table's `recent`, an exponentially decaying count, and `recent_at`, its time."""

_DECAY_SECONDS = 10


def _decay_since(moment: str) -> str:
    return f"exp(-least(greatest(extract(epoch FROM now() - {moment}), 0) / {_DECAY_SECONDS}, 30))"


ADD_TO_RECENT = f"recent = round((recent * {_decay_since('recent_at')})::numeric, 3) + %s, recent_at = now()"
"""Assignments that take the new count as their one parameter."""


def per_second(started_at: str) -> str:
    """The last divisor corrects the bias of a count that started only recently."""
    return f"recent * {_decay_since('recent_at')} / {_DECAY_SECONDS} / (1.001 - {_decay_since(started_at)})"
