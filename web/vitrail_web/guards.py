"""Keep other web sites from reading or steering a Vitrail that a visitor's browser can reach."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import Response, request

from vitrail_web.current import current_context
from vitrail_web.failures import Error, error_response
from vitrail_web.proxies import came_through_proxy

READING_METHODS = ("GET", "HEAD", "OPTIONS")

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
    if current_context().settings.token:
        return None
    if came_through_proxy() or _shown_under_another_name():
        message = "This request came through a proxy, which would let anyone in. Set VITRAIL_TOKEN first."
        return error_response(403, Error(code="token_needed", message=message))
    if not _names_loopback(f"//{request.host}"):
        message = "Without VITRAIL_TOKEN, Vitrail answers only as localhost or at a loopback address."
        return error_response(400, Error(code="bad_host", message=message))
    return None


def refuse_cross_site_writes() -> Response | None:
    if request.method in READING_METHODS or _comes_from_us():
        return None
    return error_response(403, Error(code="cross_site", message="Another site may not send this request."))


def add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    has_token = current_context().settings.token is not None
    # After logging out, the Back button must find nothing in the browser's cache.
    # Nor may it show a page as it was before a deletion.
    fleeting = has_token or response.mimetype == "text/html"
    response.headers.setdefault("Cache-Control", "private, no-store" if fleeting else "private, no-cache")
    if has_token:
        response.vary.update(("Authorization", "Cookie"))
        response.cache_control.public = False
        response.cache_control.private = True
    return response


def _shown_under_another_name() -> bool:
    """The browser takes one of our pages to be under a name that is not loopback."""
    own_page = request.referrer if request.headers.get("Sec-Fetch-Site") == "same-origin" else None
    return bool(own_page and not _names_loopback(own_page))


def _names_loopback(url: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(url).hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    return False


def _comes_from_us() -> bool:
    """Browsers say where a request comes from. One that says nothing is a script's."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site in ("same-origin", "none")
    # The scheme is left out because a TLS proxy changes it.
    return request.origin is None or request.origin.partition("://")[2].lower() == request.host.lower()
