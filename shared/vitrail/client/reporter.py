"""How long calls tell of their progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext


class Reporter:
    """Shows nothing, and logs the notes. The commands replace it with one that writes to the terminal."""

    def note(self, line: object) -> None:
        import logging

        logging.getLogger("vitrail.client").info("%s", line)

    def progress(self, label: str, total: int | None = None) -> AbstractContextManager[Callable[..., None]]:
        """Gives `update(completed, total=None, detail="")`."""
        return nullcontext(lambda *_, **__: None)

    def spinner(self, label: str) -> AbstractContextManager[None]:
        return nullcontext()
