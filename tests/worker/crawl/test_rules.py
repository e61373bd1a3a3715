"""The pure rules of politeness and fairness."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vitrail.net.failures import Blame, FetchError, from_status
from vitrail.net.robots import opt_out
from vitrail.settings import Settings
from vitrail.store.crawl.origin_queues import OriginQueue
from vitrail.store.crawl.origins import Origin, host_of
from vitrail_worker.crawl.fair_share import MAX_PERMITS, batch_size, next_intake, share_permits
from vitrail_worker.crawl.politeness import OriginReport, apply_report, connections

SETTINGS = Settings()
NOW = 1e9
HEALTHY = Origin("http://a.example", answered=True)

origin_names = st.builds("{}://{}.example".format, st.sampled_from(["http", "https"]), st.integers(0, 60))
queues = st.builds(OriginQueue, st.integers(1, 4), origin_names)


@given(st.lists(st.lists(queues, unique=True), min_size=1, max_size=4))
def test_sessions_never_take_more_than_a_hosts_limit_or_their_own(asked_by_session):
    taken = Counter()
    for asked in asked_by_session:
        origins = {queue.origin: Origin(queue.origin, answered=True) for queue in asked}
        granted = share_permits(asked, origins, taken, [], len(asked_by_session), NOW, SETTINGS)
        assert sum(granted.values()) <= MAX_PERMITS
        for queue, permits in granted.items():
            taken[host_of(queue.origin)] += permits
    assert max(taken.values(), default=0) <= 8


def test_slow_hosts_leave_room_for_a_quick_one_and_for_a_new_crawl():
    slow = [OriginQueue(1, f"http://{number}.example") for number in range(500)]
    origins = {queue.origin: Origin(queue.origin, answered=True, pace=30) for queue in slow}
    held = list(Counter(share_permits(slow, origins, Counter(), [], 1, NOW, SETTINGS)).elements())
    quick, new = OriginQueue(1, "http://quick.example"), OriginQueue(2, "http://new.example")
    origins |= {quick.origin: Origin(quick.origin, answered=True, pace=0.01), new.origin: Origin(new.origin)}

    assert share_permits([*slow, quick, new], origins, Counter(), held, 1, NOW, SETTINGS) == {
        quick: 8,
        new: 1,
    }


def test_a_429_halves_the_connections_and_they_grow_back():
    origin = apply_report(HEALTHY, OriginReport(trouble=from_status(429, "30")), NOW, SETTINGS)
    assert [connections(origin, NOW + seconds, SETTINGS) for seconds in (29, 31)] == [0, 1]

    origin = apply_report(origin, OriginReport(answered=True), NOW + 31, SETTINGS)
    assert [connections(origin, NOW + seconds, SETTINGS) for seconds in (31, 39, 600)] == [4, 6, 8]


@pytest.mark.parametrize(("answered", "seconds"), [(False, 14), (True, 120)])
def test_a_host_that_once_answered_is_given_up_later(answered, seconds):
    origin, now = HEALTHY._replace(answered=answered), NOW
    while not origin.dead_until:
        now = max(now, origin.paused_until)
        origin = apply_report(
            origin, OriginReport(trouble=FetchError("dns", "No name.", Blame.CONNECTION)), now, SETTINGS
        )

    assert (now - NOW, origin.cause) == (seconds, "dns")


def test_the_time_that_probes_hang_counts_toward_giving_up():
    report = OriginReport(trouble=FetchError("dns", "No answer.", Blame.CONNECTION), urls=1, seconds=8)
    once = apply_report(Origin("http://a.example"), report, NOW, SETTINGS)
    twice = apply_report(once, report, once.paused_until + 8, SETTINGS)

    assert (once.cause, twice.cause) == (None, "dns")


def test_a_long_wait_is_reported_with_its_end():
    origin = apply_report(HEALTHY, OriginReport(trouble=from_status(429, "3600")), NOW, SETTINGS)
    assert "before 2001-09-09 02:47 UTC" in origin.message


def test_requests_that_wait_for_an_answer_leave_room_for_others():
    held, new = ([OriginQueue(1, f"http://{kind}{number}.example") for number in range(300)] for kind in "ab")
    origins = {queue.origin: Origin(queue.origin) for queue in new}

    assert share_permits(new, origins, Counter(), held, 1, NOW, SETTINGS) == {}
    assert len(share_permits(new, origins, Counter(), held, 1, NOW, SETTINGS, waiting=300)) == 224


def test_new_hosts_are_taken_more_slowly_while_describing_is_behind_but_never_not_at_all():
    intakes = [40]
    for behind in [False, *[True] * 5, False]:
        intakes.append(next_intake(intakes[-1], behind=behind))
    assert intakes[1:] == [48, 36, 27, 20, 16, 16, 24]


def test_a_host_whose_every_download_hangs_is_given_up():
    stalled = apply_report(HEALTHY, OriginReport(stalls=39), NOW, SETTINGS)
    recovered = apply_report(stalled, OriginReport(answered=True), NOW, SETTINGS)

    assert [
        apply_report(origin, OriginReport(stalls=1), NOW, SETTINGS).cause for origin in (stalled, recovered)
    ] == [
        "timeout",
        None,
    ]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("noindex", "noindex"),
        ("nofollow, NoAI", "noai"),
        ("max-image-preview: none", None),
        ("max-snippet: 20, noimageindex", "noimageindex"),
        ("googlebot: nofollow, noindex", None),
        ("googlebot: noindex, Vitrail: none", "none"),
        ("unavailable_after: Sun, 25 Jun 2090 15:00:00 GMT, noindex", "noindex"),
        ("Vitrail/0.1: noai", "noai"),
        ("all", None),
    ],
)
def test_x_robots_tag(header, expected):
    assert opt_out([header], "vitrail") == expected


def test_batches_on_a_quick_origin_start_short_and_grow():
    origin, lengths = Origin("https://quick.example"), []
    for _ in range(7):
        lengths.append(batch_size(origin))
        origin = apply_report(origin, OriginReport(answered=True, urls=1, seconds=0), NOW, SETTINGS)
    assert lengths == [1, 4, 7, 15, 31, 63, 64]
