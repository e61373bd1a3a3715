"""How much slow work a web process does at once, so that no caller can keep pages and probes from answering.

Each kind of work has its own limit, and each token its own count. Past the limit a request waits in a short
line, and past that it gets 429.
"""

import fcntl
import tempfile
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, NamedTuple

from flask import Flask, Response, current_app, g, request

from vitrail.errors import BusyError
from vitrail.vision.decode import turns
from vitrail_web.failures import answer_failure
from vitrail_web.guards import READING_METHODS

# The tokens' limits together stay below this, with room to spare for pages and probes.
THREADS = 500


class Limit(NamedTuple):
    work: str
    at_once: int
    waiting: int
    seconds: float
    """The longest wait."""

    def refusal(self) -> BusyError:
        return BusyError("busy", f"The server is busy with other {self.work}. Try again in a moment.")


# Others set the pace of these, so a place may not come free for long, and the wait is short.
SMALL_BODIES = Limit("requests", 24, 8, 1)
UPLOADS = Limit("uploads", 8, 8, 1)
IMAGE_FETCHES = Limit("searches by URL", 4, 8, 1)
LIST_FETCHES = Limit("lists that it fetches", 4, 4, 1)
DOWNLOADS = Limit("downloads", 8, 0, 0)
# These take processor time and memory, and end by themselves.
SEARCHES = Limit("searches", 8, 96, 20)
ANALYSES = Limit("analyses", 2, 16, 20)
LARGE_IMAGES = Limit("very large images", 1, 3, 20)

_BY_BLUEPRINT = {
    **dict.fromkeys(("api.search", "pages.search", "pages.images", "pages.pictures"), SEARCHES),
    **dict.fromkeys(("api.analysis", "pages.explore"), ANALYSES),
}
_SMALL_BODY_BYTES = 64 * 1024
_LARGE_FILE_BYTES = 16 * 2**20
_POLL_SECONDS = 0.02


class _Turns:
    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self._admitted = threading.Semaphore(limit.at_once + limit.waiting)
        self._running = threading.Semaphore(limit.at_once)

    @contextmanager
    def take(self) -> Iterator[None]:
        with ExitStack() as held:
            for semaphore, seconds in ((self._admitted, 0), (self._running, self._limit.seconds)):
                if not semaphore.acquire(timeout=seconds):
                    raise self._limit.refusal()
                held.callback(semaphore.release)
            yield


class Limiter:
    """The counts of one app. It must be made before the web processes are forked."""

    def __init__(self, app: Flask) -> None:
        self._turns: dict[str | None, dict[Limit, _Turns]] = defaultdict(dict)
        self._large_images = _Turns(LARGE_IMAGES)
        # A lock on a file is given back when its process dies, which a shared semaphore is not.
        self._lock_file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the app
        weakref.finalize(self, self._lock_file.close)
        app.extensions["limiter"] = self
        app.before_request(self._begin)
        app.after_request(self._limit_download)
        app.teardown_request(lambda _: g.pop("turns", ExitStack()).close())

    def take(self, limit: Limit) -> ExitStack:
        """The turn ends when it is closed, or with the request."""
        turn = ExitStack()
        turn.enter_context(self._turns[g.role].setdefault(limit, _Turns(limit)).take())
        g.turns.push(turn)
        return turn

    def _begin(self) -> None:
        g.turns = ExitStack()
        turns.large_turn.set(self._large_turn)
        if request.method in READING_METHODS:
            start_work(())

    def _limit_download(self, response: Response) -> Response:
        """A download is sent after its request has ended, at the pace of its reader."""
        if response.is_streamed and "Content-Length" not in response.headers and response.status_code == 200:
            try:
                turn = self.take(DOWNLOADS).pop_all()
            except BusyError as error:
                response.close()
                return answer_failure(error)
            response.response = _holding(turn, response.iter_encoded())
            response.call_on_close(turn.close)  # It may be closed before it has begun.
        return response

    @contextmanager
    def _large_turn(self) -> Iterator[None]:
        """One for the whole server, whatever the token: the memory is the machine's."""
        deadline = time.monotonic() + LARGE_IMAGES.seconds
        with self._large_images.take():
            while not self._try_lock():
                if time.monotonic() > deadline:
                    raise LARGE_IMAGES.refusal()
                time.sleep(_POLL_SECONDS)
            try:
                yield
            finally:
                fcntl.lockf(self._lock_file, fcntl.LOCK_UN)
                time.sleep(_POLL_SECONDS)  # Lets another process in before this one's next thread.

    def _try_lock(self) -> bool:
        try:
            fcntl.lockf(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return False
        return True


@contextmanager
def receiving() -> Iterator[None]:
    """Read the request's body within this block."""
    chunked = "Transfer-Encoding" in request.headers
    small = not chunked and (request.content_length or 0) <= _SMALL_BODY_BYTES
    if not (chunked or request.content_length):
        yield
        return
    turn = _limiter().take(SMALL_BODIES if small else UPLOADS)
    yield
    # A large body takes memory or disk until the request ends, so it keeps its turn.
    size = request.content_length or sum(_size(file.stream) for file in request.files.values())
    if size <= _LARGE_FILE_BYTES:
        turn.close()


def start_work(fields: Collection[str]) -> None:
    """Call it once the request is read, with the names of its fields."""
    limit = _BY_BLUEPRINT.get(request.blueprint or "")
    if "list_url" in fields:
        limit = LIST_FETCHES
    elif limit and "url" in fields:
        limit = IMAGE_FETCHES
    if limit:
        _limiter().take(limit)


def _holding(turn: ExitStack, chunks: Iterator[bytes]) -> Iterator[bytes]:
    with turn:
        yield from chunks


def _limiter() -> Limiter:
    limiter: Limiter = current_app.extensions["limiter"]
    return limiter


def _size(file: IO[bytes]) -> int:
    size = file.seek(0, 2)
    file.seek(0)
    return size
