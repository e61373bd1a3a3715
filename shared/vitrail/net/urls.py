"""Turn a URL as a person or a data set wrote it into the exact text that is sent."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import quote

from vitrail.errors import InputError

MAX_URL_LENGTH = 16_000

_DEFAULT_PORTS = {"http": 80, "https": 443}
_LABEL = r"[a-z0-9_-]{1,63}+"
# Printable ASCII without the characters that browsers escape in every part of a URL. Brackets, braces and
# bars stay as they are: hosts accept them, and a signature may cover them.
_SENDABLE = r"!$-;=?-~"

_match_clean = re.compile(
    rf"https?://((?:{_LABEL}\.){{1,3}}+[a-z]{{2,24}}+)/[{_SENDABLE}]{{0,{MAX_URL_LENGTH - 300}}}+"
).fullmatch
_PARTS = re.compile(r"(https?)://([^/?#]*)([^#]*)", re.IGNORECASE | re.ASCII)
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:]*)(?::(.*))?")
_HOST_NAME = re.compile(rf"{_LABEL}(?:\.{_LABEL})*+\.?")
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+-]{0,30}):(?!\d+(?:/|$))")
_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_UNSENDABLE = re.compile(rf"[^{_SENDABLE}]+")
_UNSENDABLE_IN_USERINFO = re.compile(r"[^\w!$%&'()*+,.:;=~-]+", re.ASCII)
_DOT_SEGMENT = re.compile(r"/(?:\.|%2e){1,2}(?:[/?]|$)", re.IGNORECASE)
# People leave spaces and / ? # unescaped in passwords. Such a one is told from a port by not being a number.
_PASSWORD = re.compile(
    r"(://[^\s/?#:\[]*+:)(?:[^\s/?#]+@|(?!\d*+[\s/?#,;.)\"'])[^@\n]{1,200}+@(?:[^\s/?#]*@)?)"
)


class Url(NamedTuple):
    """A usable http(s) URL."""

    wire: str
    """The ASCII form that is sent, with its user name and password if it has any."""
    host: str
    """The lower-case ASCII host, with its port unless that is the default."""


def parse_url(text: str) -> Url:
    """Normalize the scheme, host and port, drop the fragment, and escape only what cannot be sent.

    Escapes that are already there stay byte for byte, so signed URLs keep working.
    Raises `InputError` with the code `bad_url` and the reason.
    """
    if url := parse_clean_url(text):
        return url

    text = text.strip()
    if len(text) > MAX_URL_LENGTH:
        raise _bad(f"the URL is longer than {MAX_URL_LENGTH:,} characters")
    parts = _PARTS.match(text)
    if not parts:
        raise _bad(_why_not_http(text))
    if _FORBIDDEN.search(text):
        raise _bad("the URL contains a control character or bytes that are not text")

    scheme, target = parts[1].lower(), parts[3]
    userinfo, at, address = parts[2].rpartition("@")
    host = _host(address, _DEFAULT_PORTS[scheme])
    userinfo = _UNSENDABLE_IN_USERINFO.sub(_escape, userinfo)
    slash = "" if target.startswith("/") else "/"
    wire = f"{scheme}://{userinfo}{at}{host}{slash}{_UNSENDABLE.sub(_escape, target)}"
    if len(wire) > MAX_URL_LENGTH:
        raise _bad(f"the URL is longer than {MAX_URL_LENGTH:,} characters once it is escaped")
    return Url(wire, host)


def parse_host_or_url(text: str) -> Url:
    """Where people are asked for a host, they often give its scheme too."""
    return parse_url(text if "://" in text else f"http://{text.strip()}")


def parse_clean_url(text: str) -> Url | None:
    """The quick way for the common URL, which is already as it will be sent. Any other gives None."""
    clean = _match_clean(text)
    # Skips the generated constructor, which would cost as much as the match.
    return tuple.__new__(Url, (text, clean[1])) if clean else None


def origin_text(url: Url) -> str:
    return f"{url.wire.partition(':')[0]}://{url.host}"


def resolved(url: Url) -> Url:
    """Without the . and .. in its path, as it is requested. It is stored and known as it was listed."""
    if not _DOT_SEGMENT.search(url.wire):
        return url
    address, mark, query = url.wire.partition("?")
    parts = address.split("/")
    kept: list[str] = []
    for segment in parts[3:]:
        dots = segment.lower().replace("%2e", ".")
        if dots == "..":
            del kept[-1:]
        elif dots != ".":
            kept.append(segment)
    if dots in (".", ".."):
        kept.append("")
    return Url("/".join(parts[:3] + kept) + mark + query, url.host)


def without_password(text: str) -> str:
    """Hide the password of every URL in `text`. Stored URLs are identified by this form, so it must stay."""
    return _PASSWORD.sub(r"\1***@", text)


def _host(address: str, default_port: int) -> str:
    parts = _HOST_AND_PORT.fullmatch(address)
    assert parts is not None  # The pattern takes any single line.
    name, port = parts.groups()
    host = _ipv6_host(name) if name.startswith("[") else _named_host(name)
    if not port:
        return host
    if not (port.isascii() and port.isdigit() and len(port) <= 5 and 0 < int(port) < 65536):
        raise _bad("the URL's port is not a number from 1 to 65535")
    return host if int(port) == default_port else f"{host}:{int(port)}"


def _ipv6_host(name: str) -> str:
    try:
        address = ipaddress.IPv6Address(name[1:-1])
    except ValueError:
        address = None
    if address is None or address.scope_id or not name.endswith("]"):
        raise _bad("the URL's host is not a valid IPv6 address")
    return f"[{address}]"


def _named_host(name: str) -> str:
    if not name:
        raise _bad("the URL has no host")
    if not name.isascii():
        # The standard library's codec follows IDNA 2003, which sends faß.de to fass.de.
        import idna

        try:
            name = idna.encode(name, uts46=True).decode("ascii")
        except UnicodeError:
            raise _bad("the URL's host is not a valid international name") from None
    name = name.lower()
    if len(name) > 254 or not _HOST_NAME.fullmatch(name):
        raise _bad("the URL's host is not a valid name")
    return name


def _why_not_http(text: str) -> str:
    if not text:
        return "the URL is empty"
    scheme = _SCHEME.match(text)
    if scheme and scheme[1].lower() not in _DEFAULT_PORTS:
        return f"only http and https URLs are fetched, not {scheme[1].lower()}:"
    return "not a URL: it does not start with http:// or https://"


def _escape(found: re.Match[str]) -> str:
    return quote(found[0], safe="")


def _bad(reason: str) -> InputError:
    return InputError("bad_url", reason)
