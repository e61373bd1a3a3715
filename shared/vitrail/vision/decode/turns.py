"""How many images are decoded at once. A large one can take a gigabyte, so it takes a turn of its own."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

_ORDINARY_TURNS = threading.BoundedSemaphore(2)
_LARGE_TURN = threading.Lock()
# An image is large from this share of the size limit for its kind.
_LARGE_SHARE = 0.25

large_turn: ContextVar[Callable[[], AbstractContextManager[object]]] = ContextVar(
    "large_turn", default=lambda: _LARGE_TURN
)
"""The web server replaces it by a turn that all its processes share, and that may raise `BusyError`."""

_ordinary_turn: ContextVar[ExitStack | None] = ContextVar("ordinary_turn", default=None)


@contextmanager
def decoding() -> Iterator[None]:
    with ExitStack() as turn:
        turn.enter_context(_ORDINARY_TURNS)
        before = _ordinary_turn.set(turn)
        try:
            yield
        finally:
            _ordinary_turn.reset(before)


def make_room(pixels: int, limit: int) -> None:
    """Call it within `decoding`, once the size is known and before any pixel is read."""
    if pixels > _LARGE_SHARE * limit and (turn := _ordinary_turn.get()):
        _ordinary_turn.set(None)
        turn.close()  # Smaller images need not wait behind this one.
        turn.enter_context(large_turn.get()())
