import asyncio

import pytest

from vitrail.net.browsing import MAX_COOKIE_CHARACTERS, cookie_header, referer_header, with_cookies
from vitrail.net.page_images import page_images
from vitrail.net.urls import parse_url

PAGE = parse_url("https://me:secret@www.shop.co.uk/a/page?key=1")


def sent(kept, url):
    async def ask():
        return cookie_header(kept, parse_url(url)).get("Cookie")

    return asyncio.run(ask())


@pytest.mark.parametrize(
    ("header", "url", "expected"),
    [
        ("a=1", "https://www.shop.co.uk/a/1.jpg", "a=1"),
        ("a=1", "https://www.shop.co.uk/b/1.jpg", None),
        ("a=x/y+z==; Path=/", "https://www.shop.co.uk/b", "a=x/y+z=="),
        ("a=1; Path=/", "https://cdn.shop.co.uk/", None),
        ("a=1; Path=/; Domain=.shop.co.uk", "https://cdn.shop.co.uk/", "a=1"),
        ("a=1; Path=/; Domain=co.uk", "https://other.co.uk/", None),
        ("a=1; Path=/; Secure", "http://www.shop.co.uk/", None),
        ("a=1; Path=/; Expires=Thu, 01 Jan 2015 00:00:00 GMT", "https://www.shop.co.uk/", None),
    ],
)
def test_where_a_cookie_goes(header, url, expected):
    assert sent(with_cookies(None, PAGE, [header]), url) == expected


def test_the_newest_cookies_count_and_their_size_is_limited():
    kept = with_cookies(None, PAGE, [f"n{number}={'x' * 4000}" for number in range(50)])
    kept = with_cookies(with_cookies(kept, PAGE, ["a=1"]), PAGE, ["a=2"])

    assert len(kept) <= MAX_COOKIE_CHARACTERS
    assert "secret" not in kept
    assert [pair for pair in sent(kept, PAGE.wire).split("; ") if pair.startswith("a=")] == ["a=2"]


@pytest.mark.parametrize(
    ("policy", "url", "expected"),
    [
        ("", "https://www.shop.co.uk/1.jpg", "https://www.shop.co.uk/a/page?key=1"),
        ("", "https://cdn.example/1.jpg", "https://www.shop.co.uk/"),
        ("", "http://www.shop.co.uk/1.jpg", None),
        ("no-referrer", "https://www.shop.co.uk/1.jpg", None),
        ("same-origin", "https://cdn.example/1.jpg", None),
        ("origin", "https://www.shop.co.uk/1.jpg", "https://www.shop.co.uk/"),
    ],
)
def test_the_referer(policy, url, expected):
    assert referer_header(PAGE, policy, parse_url(url)).get("Referer") == expected


def test_an_images_policy_comes_before_the_pages_and_that_before_the_headers():
    def policies(html):
        return list(page_images(html, PAGE.wire, None, policies="origin, unknown").values())

    assert policies(b"<img src=a><img src=b referrerpolicy=no-referrer>") == ["origin", "no-referrer"]
    assert policies(b"<meta name=referrer content=same-origin><img src=a>") == ["same-origin"]
