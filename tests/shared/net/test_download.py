import socket
import time

import pytest
from tests.support.hosts import jpeg, needing, redirect, status

from vitrail.net.download import download
from vitrail.net.failures import FetchError, from_status
from vitrail.settings import Settings

LOOPBACK = Settings(allow_private="127.0.0.1/32")


def test_redirects_are_followed_and_credentials_stay_on_their_host(start_host):
    target = start_host()
    source = start_host({"/a": redirect("/b"), "/b": redirect(target.urls([1])[0])})

    assert download(f"http://me:secret@{source.name}/a", LOOPBACK) == jpeg(1)
    assert ["Authorization" in asked.headers for asked in source.asked + target.asked] == [True, True, False]


def test_the_guard_checks_the_target_of_a_redirect(start_host):
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as listener:
        source = start_host({"/a": redirect(f"http://[::1]:{listener.getsockname()[1]}/")})

        with pytest.raises(FetchError, match="--allow-private ::1/128"):
            download(f"{source.url}/a", LOOPBACK)


def test_a_large_file_is_refused_by_its_header(start_host):
    host = start_host({"/a": status(200, {"Content-Length": 2**40})})

    with pytest.raises(FetchError, match="larger than the limit"):
        download(f"{host.url}/a", LOOPBACK)


def test_a_proxy_is_used_but_opens_no_private_address(start_host, monkeypatch):
    proxy, host = start_host({"*": jpeg(7)}), start_host()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")

    assert download(host.urls([1])[0], LOOPBACK) == jpeg(7)
    with pytest.raises(FetchError, match="--allow-private"):
        download(host.urls([1])[0], Settings())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert download(host.urls([1])[0], LOOPBACK) == jpeg(1)
    assert proxy.paths == host.urls([1])


def test_a_name_that_only_the_proxy_resolves_needs_the_operators_word(start_host, monkeypatch):
    proxy = start_host({"*": jpeg(7)})
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")

    with pytest.raises(FetchError, match="VITRAIL_PROXY_RESOLVES"):
        download("http://gone.test/1.jpg", Settings())
    assert proxy.asked == []
    assert download("http://gone.test/1.jpg", Settings(proxy_resolves=True)) == jpeg(7)


@pytest.mark.parametrize("name", ["pictures.test", "127.1", "0x7f.1"])
def test_a_proxy_opens_no_private_address_under_another_name(start_host, monkeypatch, name):
    proxy = start_host()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")

    with pytest.raises(FetchError, match="--allow-private"):
        download(f"http://{name}/1.jpg", Settings(proxy_resolves=True))


def test_a_socks_proxy_is_refused_by_name(start_host, monkeypatch):
    proxy, host = start_host(), start_host()
    monkeypatch.setenv("http_proxy", "")
    monkeypatch.setenv("all_proxy", f"socks5://me:secret@{proxy.name}")
    monkeypatch.setenv("no_proxy", "")

    with pytest.raises(FetchError, match="ALL_PROXY names a socks5:// proxy"):
        download(host.urls([1])[0], LOOPBACK)
    assert proxy.asked == host.asked == []


def test_a_redirects_cookie_is_sent_on(start_host):
    check = status(302, {"Location": "/1.jpg", "Set-Cookie": "seen=1"})
    assert download(start_host({"*": needing("Cookie", "seen=1", check)}).urls([1])[0], LOOPBACK) == jpeg(1)


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("/a/../1.jpg", "/1.jpg"),
        ("/a//./%2e%2E/.b/1.jpg?c/../1.jpg", "/a/.b/1.jpg?c/../1.jpg"),
        ("/../1.jpg", "/1.jpg"),
    ],
)
def test_dot_segments_are_resolved(host, given, sent):
    download(host.url + given, LOOPBACK)
    assert host.paths == [sent]


@pytest.mark.parametrize(
    "form", ["%a %b %e %H:%M:%S %Y", "%A, %d-%b-%y %H:%M:%S GMT", "%a, %d %b %Y %T -0000"]
)
def test_a_retry_after_date_is_in_gmt_wherever_we_are(form):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        seconds = from_status(429, time.strftime(form, time.gmtime(time.time() + 60))).retry_after
    time.tzset()
    assert 30 < seconds <= 60


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("9" * 400, 86_400), ("Sat, 01 Jan 2000 00:00:00 GMT", 0), ("soon", None), (None, None)],
)
def test_retry_after(header, seconds):
    assert from_status(429, header).retry_after == seconds


@pytest.mark.parametrize("no_proxy", ["127.0.0.1", "intranet.test, 127.0.0.0/8", "*"])
def test_no_proxy_takes_names_and_networks(start_host, monkeypatch, no_proxy):
    proxy, host = start_host(), start_host()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", no_proxy)
    download(f"{host.url}/1.jpg", Settings(allow_private="127.0.0.0/8"))
    assert (proxy.paths, host.paths) == ([], ["/1.jpg"])
