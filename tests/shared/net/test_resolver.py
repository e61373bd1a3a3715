import asyncio
import socket

import pytest
from tests.support.hosts import jpeg

from vitrail.net import resolver
from vitrail.net.client import Client
from vitrail.net.download import download
from vitrail.net.failures import Blame, FetchError
from vitrail.net.urls import parse_url
from vitrail.settings import Settings


def loopback(**others):
    return Settings(allow_private="127.0.0.1/32", **others)


def causes(host, rounds, settings):
    """Fetch each round's names at once. Gives the status or the cause for those of the last."""

    async def one(client, name):
        try:
            async with client.get(parse_url(host.named(name) + "/robots.txt")) as response:
                return response.status
        except FetchError as error:
            return error.code

    async def run():
        async with Client(settings, settings.fetch_seconds) as client:
            return [await asyncio.gather(*(one(client, name) for name in names)) for names in rounds][-1]

    return asyncio.run(run())


def test_names_that_hang_fail_as_dns_and_hold_up_no_others(host):
    """The slow name takes longer than connecting may, after the server has shown that it is usually quick."""
    hanging, healthy = ([f"{kind}-{number}.test" for number in range(150)] for kind in ("hang", "well"))
    rounds = [healthy[:10], [*hanging, *healthy[10:30], "slow.test"]]

    assert causes(host, rounds, loopback(fetch_seconds=4)) == ["dns"] * 150 + [404] * 21


@pytest.mark.parametrize(("name", "reason"), [("gone.test", "no such name"), ("broken.test", "servers fail")])
def test_a_dead_name_says_why_and_may_be_probed_again(host, name, reason):
    with pytest.raises(FetchError, match=reason) as caught:
        download(f"{host.named(name)}/1.jpg", loopback())
    assert (caught.value.code, caught.value.blame) == ("dns", Blame.CONNECTION)


def test_a_name_is_looked_up_once(host, name_server):
    causes(host, [["once.test"], ["once.test"] * 8], loopback())
    assert name_server.asked.count("once.test") == 2  # For IPv4 and for IPv6.


def test_the_address_that_a_name_leads_to_is_checked(host):
    with pytest.raises(FetchError, match=r"--allow-private 127\.0\.0\.2/32"):
        download(f"{host.named('at-2.test')}/1.jpg", loopback())


def test_a_name_with_several_private_addresses_says_so(host):
    with pytest.raises(FetchError, match=r"--allow-private 127\.0\.0\.1/32"):
        download(f"{host.named('localhost')}/1.jpg", Settings())


def test_the_hosts_file_and_search_domains_are_used(host, name_server, monkeypatch):
    monkeypatch.setenv("LOCALDOMAIN", "svc.cluster.test")
    monkeypatch.setenv("RES_OPTIONS", "ndots:5")

    assert causes(host, [["localhost", "pictures", "pictures.shop"]], loopback()) == [404] * 3
    assert {"pictures.svc.cluster.test", "pictures.shop.svc.cluster.test"} <= set(name_server.asked)
    assert "localhost" not in name_server.asked


def test_the_system_is_asked_for_a_name_that_dns_lacks(host, name_server, monkeypatch):
    """A test can set up neither mDNS nor the machine's DNS server, so both are stood in for."""
    dns = resolver.DNSResolver
    monkeypatch.setattr(resolver, "DNSResolver", lambda _, **options: dns([name_server.address], **options))
    monkeypatch.setattr(resolver, "_ask_system", lambda _: [(socket.AF_INET, "127.0.0.1")])

    assert download(f"{host.named('nas.local')}/1.jpg", loopback(dns_servers=[])) == jpeg(1)
    assert causes(host, [["nas.local"]], Settings(dns_servers=[])) == ["dns"]
