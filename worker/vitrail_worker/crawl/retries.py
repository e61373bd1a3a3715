"""When a URL gets another try."""

from vitrail.net.failures import Blame, FetchError
from vitrail.net.urls import parse_url
from vitrail.settings import Settings
from vitrail.store.crawl.origins import LOCAL, origin_of
from vitrail.store.crawl.queue import Entry, Postponed
from vitrail.store.crawl.results import Result
from vitrail_worker.crawl import politeness

_ATTEMPTS = {Blame.URL: 1, Blame.TEMPORARY: 4, Blame.LOAD: 6}
# What object stores answer when a signed redirect target has expired in the queue.
_EXPIRED = {"http_400", "http_401", "http_403", "http_410"}


def after_failure(entry: Entry, error: FetchError, settings: Settings) -> Result | Postponed:
    if error.blame not in _ATTEMPTS:  # The host is at fault. The URL waits until it recovers or is given up.
        return Postponed(entry)
    attempts = entry.attempts + 1
    most = 2 if entry.location and error.code in _EXPIRED else _ATTEMPTS[error.blame]
    if attempts >= most or entry.origin == LOCAL:
        tried = f" Tried {attempts} times." if attempts > 1 else ""
        return Result(entry, "failed", error.code, error.message + tried)
    afresh = entry._replace(attempts=attempts, origin=origin_of(parse_url(entry.url)), location=None, hops=0)
    return Postponed(afresh, politeness.backoff(attempts, settings))


def unexpected(error: BaseException) -> FetchError:
    """Turn a bug of ours into the failure of one URL, so that the session goes on."""
    message = f"Vitrail failed on this URL ({type(error).__name__}). The worker's log has the details."
    return FetchError("internal_error", message, Blame.TEMPORARY)
