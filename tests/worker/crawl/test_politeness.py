"""What hosts see of a crawl, with two worker processes."""

import json
from itertools import pairwise

from tests.support.crawls import counts, rows
from tests.support.hosts import in_turn, jpeg, redirect, serve_seed, status
from tests.support.stack import free_port, wait_for


def test_all_workers_together_keep_to_the_limit_per_host(system, start_host):
    host = start_host(delay=0.05)

    system.api.post("/crawls", {"urls": host.urls(range(150))})
    system.crawl(host.urls(range(150, 300)))

    assert 4 <= host.most_open <= 8
    assert [asked.path for asked in host.asked].count("/robots.txt") == 1
    assert host.asked[0].path == "/robots.txt"
    assert {asked.headers["User-Agent"].split("/")[0] for asked in host.asked} == {"Vitrail"}


def test_robots_txt_is_obeyed_after_a_redirect_too(system, start_host):
    rules = b"\xef\xbb\xbfUser-agent: *\nDisallow: /private/\nAllow: /private/open/\nDisallow: /*.gif$\n"
    host = start_host({"/robots.txt": rules})
    other = start_host({"/moved": redirect(f"{host.url}/private/5.jpg")})
    paths = ["/1.jpg", "/private/2.jpg", "/private/open/3.jpg", "/4.gif"]

    crawl = system.crawl([*(host.url + path for path in paths), f"{other.url}/moved"])

    assert [row["cause"] for row in rows(system, crawl)] == [None, "robots_txt", None, *["robots_txt"] * 2]
    assert counts(crawl) == (5, 0, 2, 0, 3)
    assert sorted(host.paths) == ["/1.jpg", "/private/open/3.jpg"]


def test_crawl_delay_spaces_all_requests(system, start_host):
    host = start_host({"/robots.txt": b"User-agent: vitrail\nCrawl-delay: 0.3\n"})

    assert system.crawl(host.urls(range(4)))["indexed"] == 4
    assert min(later.at - earlier.at for earlier, later in pairwise(host.asked)) >= 0.3


def test_nothing_is_fetched_while_robots_txt_is_failing(system, start_host):
    recovering = start_host({"/robots.txt": in_turn(status(500), status(503), status(404))})
    broken = start_host({"/robots.txt": status(500)})

    crawl = system.crawl([*recovering.urls([1]), *broken.urls([1])])

    assert [asked.path for asked in recovering.asked] == ["/robots.txt"] * 3 + ["/1.jpg"]
    assert [row["cause"] for row in rows(system, crawl)] == [None, "robots_unavailable"]
    assert broken.paths == []


def test_an_opted_out_image_is_not_kept(system, start_host):
    tags = {"/a": "noimageindex", "/b": "otherbot: noindex"}
    host = start_host({path: status(200, {"X-Robots-Tag": tag}, jpeg(1)) for path, tag in tags.items()})

    crawl = system.crawl(host.url + path for path in tags)

    assert [row["cause"] for row in rows(system, crawl)] == ["opted_out", None]


def test_retry_after_pauses_the_whole_host(system, start_host):
    host = start_host(
        {"*": in_turn(*[serve_seed] * 20, status(429, {"Retry-After": 2}), serve_seed)}, delay=0.05
    )

    assert system.crawl(host.urls(range(150)))["indexed"] == 150
    refused_at = host.asked[21].at
    assert [asked for asked in host.asked if 1 < asked.at - refused_at < 1.9] == []


def test_a_host_that_asks_for_a_day_off_gets_it(system, start_host):
    host = start_host({"*": status(429, {"Retry-After": 86_400})})

    crawl = system.crawl(host.urls(range(200)))
    system.api.post(f"/crawls/{crawl['id']}/retry")

    assert counts(system.wait_for_crawl(crawl["id"])) == (200, 0, 0, 200, 0)
    assert len(host.paths) <= 8
    assert "1,440 minutes" in rows(system, crawl)[0]["message"]


def test_a_stalled_host_and_a_large_crawl_hold_nobody_up(system, start_host):
    stalled, busy = start_host(delay=600), start_host(delay=0.1)
    large = system.api.post("/crawls", {"urls": [*stalled.urls(range(50)), *busy.urls(range(20_000))]})
    wait_for(lambda: busy.paths)

    assert system.crawl(busy.urls(range(30_000, 30_005)))["indexed"] == 5
    assert system.api.post(f"/crawls/{large['id']}/cancel")["indexed"] < 2000


def test_an_owners_rules_apply_to_that_host_alone(start_stack, start_host):
    other = start_host()
    routes = {"/robots.txt": b"User-agent: *\nDisallow: /", "/out": redirect(other.urls([99])[0])}
    own = start_host(routes, delay=0.2)
    rules = {own.name: {"connections": 20, "robots": False, "headers": {"Authorization": "Bearer own"}}}
    stack = start_stack(env={"VITRAIL_OWN_HOSTS": json.dumps(rules), "VITRAIL_USER_AGENT": "Museum/2"})

    assert stack.crawl([*own.urls(range(80)), f"{own.url}/out"])["indexed"] == 81
    assert 8 < own.most_open <= 20
    assert {(a.headers["Authorization"], a.headers["User-Agent"]) for a in own.asked} == {
        ("Bearer own", "Museum/2")
    }
    assert not any("Authorization" in asked.headers for asked in other.asked)


def test_private_addresses_are_refused_by_default(start_stack, host):
    stack = start_stack(allow_private=None)

    crawl = stack.crawl([*host.urls([1]), host.urls([2])[0].replace("127.0.0.1", "localhost")])

    assert all("--allow-private" in row["message"] for row in rows(stack, crawl))
    assert counts(crawl) == (2, 0, 0, 2, 0)
    assert host.asked == []
    assert stack.wait_for_crawl(stack.api.post("/crawls/sample")["id"])["failed"] == 0


def test_a_retry_gives_a_dead_host_a_new_chance(system, start_host):
    port = free_port()
    crawl = system.crawl(f"http://127.0.0.1:{port}/{seed}.jpg" for seed in range(5))
    assert crawl["failed"] == 5
    start_host(port=port)

    system.api.post(f"/crawls/{crawl['id']}/retry")

    assert counts(system.wait_for_crawl(crawl["id"])) == (5, 0, 5, 0, 0)
