"""Sitemap indexes."""

import gzip
from itertools import pairwise

import pytest
from tests.support.hosts import in_turn, redirect, status
from tests.support.syncs import held, sync

from vitrail.errors import InputError


def index_of(*addresses):
    entries = "".join(f"<sitemap><loc>{address}</loc></sitemap>" for address in addresses)
    return f'<?xml version="1.0"?><sitemapindex>{entries}</sitemapindex>'.encode()


def sitemap_of(urls):
    entries = "".join(f"<url><loc>{url}.html</loc><image><loc>{url}</loc></image></url>" for url in urls)
    return f"<urlset>{entries}</urlset>".encode()


def add(system, url, **fields):
    return system.wait_for_crawl(system.api.post("/crawls", {"list_url": url, **fields})["id"])


def test_an_index_is_followed_politely(system, start_host, host):
    site = start_host({"/robots.txt": b"User-agent: *\nCrawl-delay: 0.1"})
    site.routes |= {
        "/sitemap.xml": index_of(f"{site.url}/pages.xml", f"{site.url}/a.xml?from=1&amp;to=2", "more.xml"),
        "/pages.xml": f"<urlset><url><loc>{site.url}/about</loc></url></urlset>".encode(),
        "/a.xml?from=1&to=2": in_turn(status(503), status(200, body=sitemap_of(host.urls([1, 2])))),
        "/more.xml": index_of("/sitemap.xml", "/pages.xml", "/b.xml"),
        "/b.xml": redirect("/b.xml.gz"),
        "/b.xml.gz": gzip.compress(sitemap_of(host.urls([3]))),
    }

    crawl = add(system, f"http://me:secret@{site.name}/sitemap.xml")

    assert (crawl["list_error"], crawl["lists"][0]["url_column"]) == (None, "image.loc")
    assert held(system) == host.urls([1, 2, 3])
    assert [site.paths.count(path) for path in ("/sitemap.xml", "/pages.xml")] == [1, 1]
    assert min(later.at - earlier.at for earlier, later in pairwise(site.asked[1:])) >= 0.05
    assert all("Authorization" in asked.headers for asked in site.asked if asked.path != "/robots.txt")


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        ({}, "404 Not Found"),
        ({"/b.xml": b"<!doctype html><html>Please log in</html>"}, "a web page"),
        ({"/b.xml": b"<urlset><url><loc>"}, "ends too early"),
        ({"/robots.txt": b"User-agent: *\nDisallow: /b"}, "robots.txt does not allow"),
        ({"/b.xml": index_of("/c.xml"), "/c.xml": index_of("/d.xml"), "/d.xml": index_of("/e.xml")}, "deep"),
    ],
)
def test_a_sitemap_that_fails_breaks_a_sync_off_after_the_others(system, start_host, host, second, reason):
    sync(system, host.urls([1]))
    site = start_host(
        {"/index": index_of("/b.xml", "/a.xml"), "/a.xml": sitemap_of(host.urls([2, 2])), **second}
    )

    crawl = add(system, f"{site.url}/index", collection="shop", sync=True, confirm_removal=True)

    assert reason in crawl["list_error"]
    assert (crawl["sync_state"], held(system)) == ("cancelled", host.urls([1, 2]))


def test_an_index_in_a_file_is_followed_too(system, start_host, host, tmp_path):
    site = start_host({"/a.xml": sitemap_of(host.urls([1]))})
    (tmp_path / "sitemap.xml").write_bytes(index_of(f"{site.url}/a.xml"))

    system.cli("add", tmp_path / "sitemap.xml", "--wait").check_returncode()

    assert held(system) == host.urls([1])


def test_an_index_that_gives_nothing_is_refused_with_the_reason(system, host):
    with pytest.raises(InputError, match=r"2 of the index's sitemaps.*not an http.*404"):
        system.api.post("/crawls", {"text": index_of(f"{host.url}/a.xml", "file:///a.xml").decode()})
    with pytest.raises(InputError, match="more than 50,000 sitemaps"):
        system.api.post("/crawls", {"text": index_of(*[f"{host.url}/a.xml"] * 50_001).decode()})
