"""Keep other web sites from reading or steering a Vitrail that a visitor's browser can reach."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import Response, request

from vitrail_web.current import current_context
from vitrail_web.failures import Error, error_response

_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


def check_host() -> Response | None:
    """Without a token, only the host name tells our own pages from a site that rebound its DNS to us."""
    if current_context().settings.token or _names_loopback(request.host):
        return None
    message = "Without VITRAIL_TOKEN, Vitrail answers only as localhost or at a loopback address."
    return error_response(400, Error(code="bad_host", message=message))


def refuse_cross_site_writes() -> Response | None:
    if request.method in ("GET", "HEAD", "OPTIONS") or _comes_from_us():
        return None
    return error_response(403, Error(code="cross_site", message="Another site may not send this request."))


def add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    response.headers.setdefault("Cache-Control", "private, no-cache")
    return response


def _names_loopback(host: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    return False


def _comes_from_us() -> bool:
    """Browsers say where a request comes from. One that says nothing is a script's."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site in ("same-origin", "none")
    # The scheme is left out because a TLS proxy changes it.
    return request.origin is None or request.origin.partition("://")[2].lower() == request.host.lower()
