import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vitrail.errors import InputError
from vitrail.net.urls import parse_url, without_password

SIGNED = "https://a.example/%7e/../x%2f,(1)[2]|?sig=a%2Fb%3d+c&&e=100%&u='x'"


@pytest.mark.parametrize(
    ("text", "wire", "host"),
    [
        (SIGNED, SIGNED, "a.example"),
        (f" {SIGNED}#top\n", SIGNED, "a.example"),
        ("HTTPS://A.Example:443/Up.JPG", "https://a.example/Up.JPG", "a.example"),
        ("http://a.example:443", "http://a.example:443/", "a.example:443"),
        ("http://a.example:?x=1", "http://a.example/?x=1", "a.example"),
        (
            'http://a.example/é "x".jpg?q=<é>',
            "http://a.example/%C3%A9%20%22x%22.jpg?q=%3C%C3%A9%3E",
            "a.example",
        ),
        ("http://Faß.example/", "http://xn--fa-hia.example/", "xn--fa-hia.example"),
        ("http://me:p@ss%21@my_host/", "http://me:p%40ss%21@my_host/", "my_host"),
        ("http://[0:0::1]:8080/a", "http://[::1]:8080/a", "[::1]:8080"),
        ("http://127.0.0.1:08080/a", "http://127.0.0.1:8080/a", "127.0.0.1:8080"),
    ],
)
def test_the_form_that_is_sent(text, wire, host):
    assert parse_url(text) == (wire, host)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "empty"),
        ("a.example/b.jpg", "does not start"),
        ("a.example:80/b.jpg", "does not start"),
        ("data:image/png;base64,AAAA", "not data:"),
        ("http:///a", "no host"),
        ("http://a b/", "valid name"),
        (f"http://{'a' * 64}.example/", "valid name"),
        ("http://\u202e.example/", "international"),
        ("http://[::1/", "IPv6"),
        ("http://a.example:99999/", "port"),
        ("http://a.example/a\r\nb", "control"),
        ("http://a.example/\0", "control"),
        ("http://a.example/\udc80", "not text"),
        pytest.param("http://a.example/" + "a" * 16_000, "longer", id="long"),
        pytest.param("http://a.example/" + "é" * 3_000, "escaped", id="long once escaped"),
    ],
)
def test_refusals_name_the_cause(text, reason):
    with pytest.raises(InputError, match=reason) as caught:
        parse_url(text)
    assert caught.value.code == "bad_url"


@settings(derandomize=True, max_examples=500)
@given(st.sampled_from(["http://", "https://a.example", "https://a.example/"]), st.text("aZ9./:@[]%?#\\ é\t"))
def test_parsing_is_stable_and_both_ways_agree(start, rest):
    try:
        url = parse_url(start + rest)
    except InputError:
        return
    assert url.wire.isascii()
    # The leading space keeps a URL off the quick way.
    assert parse_url(url.wire) == parse_url(f" {start}{rest}") == url


def test_only_the_password_goes():
    assert without_password("from http://me:p@ss@a.example/x") == "from http://me:***@a.example/x"
    assert without_password("redis://:secret@host") == "redis://:***@host"
    assert without_password("http://a.example:80/b@2x.png") == "http://a.example:80/b@2x.png"
