"""Crawls of sites that need what a browser sends, of dead names, and of sites that change their minds."""

import re

from tests.support.crawls import counts, rows
from tests.support.hosts import in_turn, jpeg, needing, redirect, serve_seed, status
from tests.support.syncs import act

from vitrail.store.crawl import origin_queues


def test_a_pages_images_get_its_referer_and_cookies_within_one_site_and_crawl(system, start_host):
    site, other = start_host(), start_host()
    www, cdn, outside = site.named("www.shop.test"), site.named("cdn.shop.test"), other.named("other.test")
    html = f"<html><img src=/1.jpg><img src={cdn}/2.jpg><img src={outside}/3.jpg><img src=/4.jpg></html>"
    site.routes |= {
        "/old": redirect("/page?id=7"),
        "/page?id=7": status(200, {"Set-Cookie": "visit=1; Domain=shop.test"}, html.encode()),
        "/1.jpg": needing("Referer", f"{www}/page?id=7"),
        "/2.jpg": needing("Cookie", "visit=1"),
        "/4.jpg": in_turn(status(404), needing("Cookie", "visit=1")),
    }

    crawl = system.crawl([f"{www}/old"], pages=True)
    assert counts(crawl) == (5, 0, 3, 1, 1)
    assert counts(act(system, crawl, "retry")) == (5, 0, 4, 0, 1)
    system.crawl([f"{www}/5.jpg"])

    assert (other.asked[-1].headers["Referer"], other.asked[-1].headers.get("Cookie")) == (f"{www}/", None)
    assert not {"Cookie", "Referer"} & site.asked[-1].headers.keys()
    assert system.sql("TABLE referrals") == []


def test_a_redirect_may_set_a_cookie_that_it_needs(system, start_host):
    check = status(302, {"Location": "/1.jpg", "Set-Cookie": "seen=1"})
    assert system.crawl(start_host({"*": needing("Cookie", "seen=1", check)}).urls([1]))["indexed"] == 1


def test_dead_names_fail_as_dns(system, host):
    crawl = system.crawl(f"{host.named(name)}/1.jpg" for name in ("gone.test", "broken.test", "well.test"))
    assert [row["cause"] for row in rows(system, crawl)] == ["dns", "dns", None]


def test_a_large_host_does_not_wait_for_all_the_small_ones(system_database, system):
    crawl_id = system.api.post("/crawls", {"more": True})["id"]
    with system_database.transaction() as cursor:
        origin_queues.activate(cursor, crawl_id, [f"http://{number}.test" for number in range(2000)])
        origin_queues.wake(cursor, [(crawl_id, "http://large.test")])
        assert "http://large.test" in [queue.origin for queue in origin_queues.due(cursor, 256, 256)[:2]]
        cursor.execute("DELETE FROM origin_queues")


def test_a_retry_covers_what_a_site_has_stopped_refusing(system, start_host):
    opted_out = status(200, {"X-Robots-Tag": "noai"}, jpeg(2))
    host = start_host(
        {"/robots.txt": b"User-agent: *\nDisallow: /b/", "/2.jpg": in_turn(opted_out, serve_seed)}
    )
    source = start_host({"/a": redirect(f"{host.url}/b/3.jpg")})

    crawl = system.crawl([f"{host.url}/a/../b/1.jpg", f"{host.url}/2.jpg", f"{source.url}/a"])
    assert counts(crawl) == (3, 0, 0, 0, 3)
    assert re.search(r"remembered until [-\d]+ \d\d:\d\d UTC", rows(system, crawl)[0]["message"])

    del host.routes["/robots.txt"]
    assert counts(act(system, crawl, "retry", cause="robots_txt")) == (3, 0, 2, 0, 1)
    assert counts(act(system, crawl, "retry")) == (3, 0, 3, 0, 0)
