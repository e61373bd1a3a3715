"""When a URL gets another try."""

from vitrail.net.failures import Blame, FetchError
from vitrail.net.urls import parse_url
from vitrail.settings import Settings
from vitrail.store.crawl.origins import LOCAL, origin_of
from vitrail.store.crawl.queue import Entry, Postponed
from vitrail.store.crawl.results import Result
from vitrail_worker.crawl import politeness

_ATTEMPTS = {Blame.URL: 1, Blame.CHANCE: 4, Blame.LOAD: 6}
# How stores answer a signed redirect that has expired while it waited.
_EXPIRED = {"http_400", "http_401", "http_403", "http_410"}


def after_failure(entry: Entry, error: FetchError, settings: Settings) -> Result | Postponed:
    if error.blame not in _ATTEMPTS:  # Not this URL's fault. It waits for the verdict on its host.
        return Postponed(entry)
    attempts = entry.attempts + 1
    most = 2 if entry.location and error.code in _EXPIRED else _ATTEMPTS[error.blame]
    if attempts >= most or entry.origin == LOCAL:
        tried = f" Tried {attempts} times." if attempts > 1 else ""
        return Result(entry, "failed", error.code, error.message + tried)
    afresh = entry._replace(attempts=attempts, origin=origin_of(parse_url(entry.url)), location=None, hops=0)
    return Postponed(afresh, politeness.backoff(attempts, settings))


def unexpected(error: BaseException) -> FetchError:
    """A fault of ours costs one URL, not its session."""
    message = f"Vitrail failed on this URL ({type(error).__name__}). The worker's log has the details."
    return FetchError("internal_error", message, Blame.CHANCE)
