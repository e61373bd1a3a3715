"""How many requests an origin may get, and how its responses change that. These are pure functions."""

from dataclasses import dataclass, field

from vitrail.net.failures import Blame, FetchError, clock_time
from vitrail.net.robots import LONGEST_WAIT
from vitrail.settings import Settings
from vitrail.store.crawl.origin_queues import OriginQueue
from vitrail.store.crawl.origins import ASKED_TO_WAIT, LOCAL, Origin, host_of

# The least seconds per URL assumed for a new origin. Its first batches are then small, which leaves URLs
# for other workers if the images turn out slow to describe.
_FIRST_PACE = 0.25
_SETBACKS_BEFORE_DEAD = 3
_STALLS_BEFORE_DEAD = 40
# These are multiples of the setting `retry_seconds`.
_LONGEST_BACKOFF = 15
_GIVE_UP_AFTER_IF_NEVER_ANSWERED = 7
_GIVE_UP_AFTER = 60
_DEAD_FOR = 5
_RECOVERY_PER_CONNECTION = 2
_LONG_PROBE = 3


@dataclass
class OriginReport:
    """What a session has learned about an origin since its last check-in."""

    answered: bool = False
    trouble: FetchError | None = None
    crawl_delay: float | None = None
    requested: bool = False
    stalls: int = 0
    urls: int = 0
    seconds: float = 0
    redirected_to: set[OriginQueue] = field(default_factory=set)
    robots: str | None = None
    """Its robots.txt, if that was fetched."""

    def merge(self, other: "OriginReport") -> None:
        self.answered |= other.answered
        self.requested |= other.requested
        self.stalls += other.stalls
        self.urls += other.urls
        self.seconds += other.seconds
        self.redirected_to |= other.redirected_to
        if other.crawl_delay is not None:
            self.crawl_delay = other.crawl_delay
        if other.robots is not None:
            self.robots = other.robots
        troubles = filter(None, (self.trouble, other.trouble))
        self.trouble = max(troubles, key=lambda trouble: trouble.retry_after or 0, default=None)


def backoff(setbacks: int, settings: Settings) -> float:
    return settings.retry_seconds * min(1 << min(setbacks - 1, 16), _LONGEST_BACKOFF)


def host_limit(origin: str, settings: Settings) -> int:
    own = settings.own_hosts.get(host_of(origin))
    return (own and own.connections) or settings.host_connections


def connections(origin: Origin, now: float, settings: Settings) -> int:
    """How many requests all workers together may have open."""
    if origin.name == LOCAL:
        return 1024
    if now < origin.paused_until:
        return 0
    # One request finds out what robots.txt asks for, or whether the trouble is over.
    if not origin.answered or origin.setbacks or origin.crawl_delay:
        return 1
    recovered = (now - origin.slowed_at) / (_RECOVERY_PER_CONNECTION * settings.retry_seconds)
    return min(origin.connections + max(int(recovered), 0), host_limit(origin.name, settings))


def apply_report(origin: Origin, report: OriginReport, now: float, settings: Settings) -> Origin:
    if report.urls:
        pace = max(report.seconds / report.urls, 1e-4)
        origin = origin._replace(pace=(origin.pace + pace) / 2 if origin.pace else max(pace, _FIRST_PACE))
    if report.crawl_delay is not None:
        origin = origin._replace(crawl_delay=report.crawl_delay)
    if report.answered:
        origin = origin._replace(answered=True, setbacks=0, failing_since=0, stalls=0)
    elif report.stalls:
        origin = _stall(origin, report.stalls, now, settings)
    if report.trouble:
        origin = _back_off(origin, report.trouble, report.seconds, now, settings)
    if report.requested and origin.crawl_delay:
        origin = pause(origin, now + origin.crawl_delay)
    return origin


def pause(origin: Origin, until: float) -> Origin:
    return origin._replace(paused_until=max(origin.paused_until, until))


def _stall(origin: Origin, stalls: int, now: float, settings: Settings) -> Origin:
    """Count timeouts, to detect a host that serves its robots.txt but lets every download hang."""
    origin = origin._replace(stalls=origin.stalls + stalls)
    if origin.stalls < _STALLS_BEFORE_DEAD:
        return origin
    message = f"The last {origin.stalls:,} downloads from this host all timed out."
    return origin._replace(
        dead_until=now + _DEAD_FOR * settings.retry_seconds, cause="timeout", message=message
    )


def _back_off(origin: Origin, trouble: FetchError, seconds: float, now: float, settings: Settings) -> Origin:
    asked = trouble.retry_after or 0
    if asked > LONGEST_WAIT:
        message = (
            f"{trouble.message} It asks us to wait {asked / 60:,.0f} minutes, so it gets no request "
            f"before {clock_time(now + asked)}. Retry after that."
        )
        return origin._replace(dead_until=now + asked, cause=ASKED_TO_WAIT, message=message)
    if now < origin.paused_until:  # Another request of the same burst has already been counted.
        return pause(origin, now + asked)
    if now - origin.paused_until > LONGEST_WAIT:
        origin = origin._replace(setbacks=0, failing_since=0)
    # A probe that ran into its time limit was a long wait in itself.
    waited = seconds if not origin.answered and trouble.blame is Blame.CONNECTION else 0
    origin = origin._replace(setbacks=origin.setbacks + 1, failing_since=origin.failing_since or now - waited)
    if _should_give_up(origin, trouble, waited, now, settings):
        dead_until = now + max(_DEAD_FOR * settings.retry_seconds, asked)
        return origin._replace(
            dead_until=dead_until, paused_until=now, cause=trouble.code, message=trouble.message
        )
    paused_until = now + max(asked, backoff(1 if asked else origin.setbacks, settings))
    allowed = connections(origin._replace(setbacks=0), now, settings)
    return origin._replace(
        paused_until=paused_until, slowed_at=paused_until, connections=max(allowed // 2, 1)
    )


def _should_give_up(
    origin: Origin, trouble: FetchError, waited: float, now: float, settings: Settings
) -> bool:
    if trouble.blame is Blame.HOST:
        return True
    seen_alive = origin.answered or trouble.blame is Blame.LOAD
    limit = (_GIVE_UP_AFTER if seen_alive else _GIVE_UP_AFTER_IF_NEVER_ANSWERED) * settings.retry_seconds
    enough = _SETBACKS_BEFORE_DEAD - (waited > _LONG_PROBE * settings.retry_seconds)
    return origin.setbacks >= enough and now - origin.failing_since >= limit
