import socket
from types import SimpleNamespace

import aiohttp
import pytest
from tests.support.hosts import jpeg, redirect, status

from vitrail.net.download import download
from vitrail.net.failures import Blame, FetchError, from_exception, from_status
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
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    proxy = start_host({"*": jpeg(7)})
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setattr(socket, "getaddrinfo", unknown)

    with pytest.raises(FetchError, match="VITRAIL_PROXY_RESOLVES"):
        download("http://pictures.test/1.jpg", Settings())
    assert proxy.asked == []
    assert download("http://pictures.test/1.jpg", Settings(proxy_resolves=True)) == jpeg(7)


def test_a_failed_name_look_up_may_pass():
    error = aiohttp.ClientConnectorDNSError(SimpleNamespace(), socket.gaierror(-2, "unknown"))

    assert (from_exception(error).code, from_exception(error).blame) == ("dns", Blame.CONNECTION)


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
