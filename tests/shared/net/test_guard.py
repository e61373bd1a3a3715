"""The rule for addresses, tried without dialing any."""

from ipaddress import IPv4Address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vitrail.net.guard import RefusedAddressError, check_address


def passes(address, *allowed):
    try:
        check_address(address, [ip_network(network) for network in allowed])
    except RefusedAddressError:
        return False
    return True


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.64.0.1"),
        *(
            "192.0.0.192",
            "198.18.0.1",
            "224.0.0.1",
            "255.255.255.255",
            "::",
            "::1",
            "::7f00:1",
            "fe80::1%eth0",
        ),
        *("fec0::1", "fd00::1", "ff02::1", "2001:db8::1", "2001::1", "64:ff9b:1::1"),
    ],
)
def test_non_public_addresses_are_refused(address):
    assert not passes(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1"])
def test_public_addresses_pass(address):
    assert passes(address)


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_inside_ipv6_is_judged_as_itself(address: IPv4Address):
    high, low = divmod(int(address), 2**16)
    for wrapped in (f"::ffff:{address}", f"64:ff9b::{address}", f"2002:{high:x}:{low:x}::"):
        assert passes(wrapped) == passes(str(address))


def test_an_allowed_network_opens_only_itself():
    assert passes("10.0.0.7", "10.0.0.0/24")
    assert passes("::ffff:10.0.0.7", "10.0.0.0/24")
    assert not passes("10.0.1.7", "10.0.0.0/24")
    assert not passes("::1", "127.0.0.0/8")
