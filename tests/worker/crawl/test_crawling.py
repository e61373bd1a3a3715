"""What becomes of each kind of URL."""

import gzip
import io

import pytest
from tests.support.crawls import counts, rows
from tests.support.hosts import in_turn, jpeg, redirect, serve_seed, status
from tests.support.stack import free_port, wait_for

from vitrail.errors import InputError


def test_every_good_url_is_indexed_with_all_its_parts(system, host):
    crawl = system.crawl(host.urls(range(300)))

    assert (crawl["state"], counts(crawl)) == ("done", (300, 0, 300, 0, 0))
    assert sorted(host.paths) == sorted(f"/{seed}.jpg" for seed in range(300))
    for table in ("images", "thumbnails", "search_keys", "copy_keys", "coefficient_keys", "urls"):
        assert system.sql(f"SELECT count(*) FROM {table}") == [(300,)]
    assert system.sql("SELECT count(*) FROM queue") == [(0,)]


def test_a_bad_url_fails_alone_with_its_cause(system, start_host):
    def cut_short(handler):
        handler.answer(200, jpeg(1)[:500], {"Content-Length": len(jpeg(1))})
        handler.close_connection = True

    def not_http(handler):
        handler.wfile.write(b"hello\r\n\r\n")
        handler.close_connection = True

    bomb = gzip.compress(bytes(2**20)) * 200
    routes = {
        "http_404": status(404),
        "http_500": status(500),
        "html_page": b"<!doctype html><title>Hello</title>",
        "not_an_image": b"plain words",
        "truncated_image": jpeg(1)[:900],
        "truncated_download": cut_short,
        "bad_response": not_http,
        "redirect_loop": redirect("/redirect_loop"),
        "bad_redirect": redirect("file:///etc/passwd"),
        "too_large": status(200, {"Content-Encoding": "gzip"}, bomb),
    }
    host = start_host({f"/{cause}": route for cause, route in routes.items()})

    crawl = system.crawl([*(f"{host.url}/{cause}" for cause in routes), *host.urls([1]), "ftp://a.example/b"])

    assert [row["cause"] for row in rows(system, crawl)] == [*routes, None, "bad_url"]
    assert counts(crawl) == (len(routes) + 1, 0, 1, len(routes), 0)
    assert crawl["unusable"] == 1
    assert [host.paths.count(path) for path in ("/http_404", "/http_500", "/truncated_image")] == [1, 4, 4]


def test_temporary_failures_are_retried(system, start_host):
    host = start_host({"/1.jpg": in_turn(status(502), status(200, body=jpeg(1)[:900]), serve_seed)})

    assert counts(system.crawl(host.urls([1]))) == (1, 0, 1, 0, 0)


def test_a_dead_host_fails_all_its_urls_together(system, host):
    dead = [f"http://127.0.0.1:{free_port()}/"] * 3000

    crawl = system.crawl([*(f"{url}{number}" for number, url in enumerate(dead)), *host.urls([1])])

    assert counts(crawl) == (3001, 0, 1, 3000, 0)
    [group] = system.api.get(f"/crawls/{crawl['id']}/problems")["groups"]
    assert (group["cause"], group["count"]) == ("connection", 3000)
    assert "refused" in group["message"]


def test_urls_reach_the_host_byte_for_byte(system, host):
    signed = "/1.jpg?sig=a%2Fb%3d&x=1,2&y=%7E+[]"
    long = "/2.jpg?" + "".join(map(str, range(2000)))

    crawl = system.crawl([host.url + signed, host.url + long, f"{host.url}/міст 1/3.jpg"])

    assert crawl["indexed"] == 3
    assert set(host.paths) == {signed, long, "/%D0%BC%D1%96%D1%81%D1%82%201/3.jpg"}


def test_rows_urls_and_images_are_counted_apart(system, host):
    urls = [f"{host.url}/a/1.jpg", f"{host.url}/b/1.jpg", f"{host.url}/a/1.jpg#again"]

    crawl = system.crawl(urls)

    assert counts(crawl) == (2, 0, 2, 0, 0)
    assert [row["outcome"] for row in rows(system, crawl)] == ["indexed"] * 3
    assert system.sql("SELECT count(*) FROM images") == [(1,)]
    assert len(host.paths) == 2


def test_an_indexed_url_is_not_fetched_again(system, host):
    system.crawl(host.urls(range(3)))

    assert system.crawl(host.urls(range(4)), collection="other")["indexed"] == 4
    assert len(host.paths) == 4


def test_a_refresh_asks_conditionally_and_replaces_only_what_changed(system, start_host):
    def tagged(handler):
        fresh = handler.headers.get("If-None-Match") == '"v1"'
        handler.answer(*((304,) if fresh else (200, jpeg(1), {"ETag": '"v1"'})))

    host = start_host({"/same": tagged, "/changes": jpeg(2), "/goes": jpeg(3)})
    urls = [host.url + path for path in host.routes]
    first = system.crawl(urls)
    same, changed, gone = (row["image_id"] for row in rows(system, first))
    host.routes |= {"/changes": jpeg(4), "/goes": status(404)}

    refreshed = system.crawl(urls, refresh=True)

    assert counts(refreshed) == (3, 0, 2, 1, 0)
    ids = [row["image_id"] for row in rows(system, refreshed)]
    assert ids == [row["image_id"] for row in rows(system, first)]
    assert (ids[0], ids[2]) == (same, gone)
    assert ids[1] != changed
    assert system.sql("SELECT count(*) FROM images") == [(3,)]
    assert [asked.headers.get("If-None-Match") for asked in host.asked if asked.path == "/same"] == [
        None,
        '"v1"',
    ]


def test_redirects_are_followed_across_hosts(system, start_host):
    target = start_host()
    source = start_host({"*": lambda handler: redirect(target.url + handler.path)(handler)})

    crawl = system.crawl(source.urls(range(150)))

    assert crawl["indexed"] == 150
    assert rows(system, crawl)[0]["url"] == source.urls([0])[0]


def test_the_pages_option_takes_a_pages_images_but_follows_no_links(system, start_host):
    page = b'<html><img src="/1.jpg"><img srcset="/2.jpg 1x, /3.jpg 2x"><img src="/other"><a href="/4.jpg">'
    host = start_host({"/page": page, "/other": b'<html><img src="/5.jpg">'})

    crawl = system.crawl([f"{host.url}/page"], pages=True)

    assert counts(crawl) == (4, 0, 2, 1, 1)
    assert sorted(host.paths) == ["/1.jpg", "/3.jpg", "/other", "/page"]


def test_a_list_can_be_given_by_its_url(system, host):
    host.routes["/list.txt"] = "\n".join(host.urls(range(5))).encode()

    crawl = system.api.post("/crawls", {"list_url": f"{host.url}/list.txt", "sample": 3})

    assert counts(system.wait_for_crawl(crawl["id"])) == (3, 0, 3, 0, 0)


def test_a_list_that_breaks_off_keeps_its_rows_and_says_so(system, host):
    whole = gzip.compress("".join(f"{host.url}/1.jpg#{n}\n" for n in range(200_000)).encode())

    crawl = system.api.upload("/crawls", [("file", "cut.txt.gz", io.BytesIO(whole[: len(whole) // 10]))])

    taken = system.sql("SELECT count(*) FROM list_rows")[0][0]
    assert taken > 10_000
    assert f"broke off after {taken:,} rows" in crawl["list_error"]
    assert counts(system.wait_for_crawl(crawl["id"])) == (1, 0, 1, 0, 0)
    assert system.sql("SELECT DISTINCT outcome FROM list_rows") == [("indexed",)]


def test_a_crawl_is_not_done_while_more_rows_may_come(system, host):
    crawl = system.api.post("/crawls", {"urls": host.urls([1]), "more": True})
    path = f"/crawls/{crawl['id']}"
    wait_for(lambda: system.api.get(path)["indexed"])

    assert system.api.get(path)["state"] == "running"
    assert system.api.post(f"{path}/close")["state"] == "done"


def test_an_empty_list_is_refused_and_leaves_no_crawl(system):
    with pytest.raises(InputError, match="no rows"):
        system.api.post("/crawls", {"urls": []})

    assert system.api.get("/crawls")["crawls"] == []


def test_the_sample_crawl_needs_no_network(system):
    crawl = system.wait_for_crawl(system.api.post("/crawls/sample")["id"])

    assert crawl["indexed"] == crawl["total"] > 50
    assert system.sql("SELECT count(*) FROM waiting_files") == [(0,)]
