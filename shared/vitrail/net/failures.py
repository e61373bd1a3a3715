"""The one place that explains why a request failed, and what may be done about it."""

import os
import re
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from http.client import responses

import aiohttp

from vitrail.errors import InputError
from vitrail.net.guard import RefusedAddressError

_UNTRUSTED = "To trust a private authority, add its certificate to the file that SSL_CERT_FILE names."
_NO_ISSUER = (
    "Either the host omits its intermediate certificate, which browsers make up for and its owner must add, "
    f"or its authority is unknown here. {_UNTRUSTED}"
)
# By OpenSSL's number for the check that failed.
_CERTIFICATE_ADVICE = {2: _NO_ISSUER, 18: _UNTRUSTED, 19: _UNTRUSTED, 20: _NO_ISSUER, 21: _NO_ISSUER}


class Blame(Enum):
    URL = auto()
    """Asking again would give the same answer."""
    TEMPORARY = auto()
    """This request may work next time."""
    LOAD = auto()
    """The host wants fewer requests."""
    CONNECTION = auto()
    """The host cannot be reached just now."""
    HOST = auto()
    """No request to this host can work."""


class FetchError(InputError):
    def __init__(self, code: str, message: str, blame: Blame, retry_after: float | None = None) -> None:
        super().__init__(code, message)
        self.blame = blame
        self.retry_after = retry_after


def from_status(status: int, retry_after: str | None = None) -> FetchError:
    code, message = f"http_{status}", f"The host answered {status} {responses.get(status, '')}".strip() + "."
    if status in (429, 503):
        return FetchError(code, message, Blame.LOAD, _seconds_to_wait(retry_after))
    temporary = status in (408, 425) or (status >= 500 and status not in (501, 505))
    return FetchError(code, message, Blame.TEMPORARY if temporary else Blame.URL)


def from_exception(error: BaseException) -> FetchError:
    """Explain what aiohttp raised. Its own messages are left out, as they may quote a URL with a password."""
    match error:
        case RefusedAddressError() as refusal:
            return FetchError("private_address", refusal.strerror or "", Blame.HOST)
        case aiohttp.ClientConnectorError(os_error=RefusedAddressError() as refusal):
            return from_exception(refusal)
        case aiohttp.ClientProxyConnectionError():
            return FetchError("proxy", "The proxy cannot be reached.", Blame.CONNECTION)
        case aiohttp.ClientHttpProxyError(status=status):
            return FetchError("proxy", f"The proxy answered {status}.", Blame.CONNECTION)
        case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
            check = getattr(cause, "verify_message", "it is not valid").removesuffix(".")
            advice = _CERTIFICATE_ADVICE.get(getattr(cause, "verify_code", 0), "")
            message = f"The host's certificate was refused: {check}. {advice}"
            return FetchError("certificate", message.strip(), Blame.HOST)
        case aiohttp.ClientSSLError():
            return FetchError("tls", "No secure connection could be agreed with the host.", Blame.CONNECTION)
        case aiohttp.ClientConnectorDNSError():  # A host's name is looked up beforehand.
            return FetchError("proxy", "The proxy's name could not be looked up.", Blame.CONNECTION)
        case aiohttp.ConnectionTimeoutError():
            return FetchError("timeout", "Connecting to the host timed out.", Blame.CONNECTION)
        case aiohttp.ClientConnectorError(errno=number):
            reason = os.strerror(number).lower() if number else "none of its addresses answered"
            return FetchError("connection", f"Could not connect to the host: {reason}.", Blame.CONNECTION)
        case TimeoutError():
            return FetchError("timeout", "The download timed out.", Blame.TEMPORARY)
        case aiohttp.ClientPayloadError():
            return FetchError("truncated_download", "The download broke off before its end.", Blame.TEMPORARY)
        case aiohttp.ClientConnectionError() | OSError():
            return FetchError("disconnected", "The host closed the connection early.", Blame.TEMPORARY)
        case ValueError():
            return FetchError("bad_url", "The URL's host or credentials cannot be used.", Blame.URL)
        case _:
            return FetchError("bad_response", "The host's answer is not valid HTTP.", Blame.TEMPORARY)


def too_large(limit: int) -> FetchError:
    return FetchError("too_large", f"The file is larger than the limit of {limit:,} bytes.", Blame.URL)


def clock_time(timestamp: float) -> str:
    """For messages that are stored and read later. It is rounded up to the minute."""
    return f"{datetime.fromtimestamp(timestamp + 59, UTC):%Y-%m-%d %H:%M} UTC"


def _seconds_to_wait(retry_after: str | None) -> float | None:
    text = (retry_after or "").strip()
    try:
        if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", text):
            return min(float(text), 86_400)
        date = parsedate_to_datetime(text)
        # HTTP's dates are in GMT, also in the form that names no zone.
        return min(max(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time(), 0), 86_400)
    except (ValueError, OverflowError):
        return None
