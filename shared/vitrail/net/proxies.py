"""Which proxy the environment names for a URL."""

import urllib.request
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL

from vitrail.net.failures import Blame, FetchError


def proxy_for(target: URL, host: str, proxies: dict[str, str]) -> str | None:
    """`proxies` are those of `urllib.request.getproxies_environment`."""
    key = target.scheme if target.scheme in proxies else "all"
    proxy = proxies.get(key)
    if not proxy or urllib.request.proxy_bypass(host) or _is_listed(target, proxies.get("no", "")):
        return None
    scheme, is_given, _ = proxy.partition("://")
    if not is_given:
        return f"http://{proxy}"
    if scheme.lower() not in ("http", "https"):
        message = f"{key.upper()}_PROXY names a {scheme[:20]}:// proxy. Only http:// and https:// ones work."
        raise FetchError("proxy", message, Blame.HOST)
    return proxy


def _is_listed(target: URL, no_proxy: str) -> bool:
    """The standard library reads the names in NO_PROXY, but not its networks."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(target.raw_host or "") in ip_network(entry.strip(), strict=False):
                return True
    return False
