"""Which addresses may be connected to: public ones, and the private ones that the operator names."""

import errno
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

Networks = Sequence[IPv4Network | IPv6Network]

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Special-purpose ranges that some Python versions call global.
_SPECIAL = (IPv4Network("192.0.0.0/24"), IPv4Network("192.88.99.0/24"), IPv6Network("3fff::/20"))


class RefusedAddressError(OSError):
    """An `OSError`, so that the connector goes on to a host's other addresses."""


def check_address(text: str, allowed: Networks) -> None:
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    if not (_is_public(address) or any(address in network for network in allowed)):
        raise RefusedAddressError(
            errno.EACCES,
            f"{address} is not a public address. To fetch from it, start Vitrail with "
            f"--allow-private {address}/{address.max_prefixlen} (or set VITRAIL_ALLOW_PRIVATE).",
        )


def check_any_address(texts: Sequence[str], allowed: Networks) -> None:
    """Raise if all are refused. The connector would merge their refusals into one vague error."""
    for text in texts[1:]:
        with suppress(RefusedAddressError):
            return check_address(text, allowed)
    return check_address(texts[0], allowed)


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return _is_public(IPv4Address(address.packed[-4:]))
        if address.sixtofour:
            return _is_public(address.sixtofour)
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)
