"""Requests to a server's JSON API."""

import functools
import json
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from ipaddress import ip_address
from typing import IO, TYPE_CHECKING, Any

from vitrail import errors

if TYPE_CHECKING:
    import httpx2

DEFAULT_SERVER = "http://127.0.0.1:8000"
CONNECT_SECONDS = 10

# A form field's name, the file's name, and its content.
Upload = tuple[str, str, bytes | IO[bytes]]
Fields = Mapping[str, object]

_ERROR_BY_STATUS: dict[int, type[errors.VitrailError]] = {
    400: errors.InputError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.TooLargeError,
    422: errors.InputError,
    429: errors.BusyError,
    503: errors.UnavailableError,
}


class Connection:
    """The JSON API of one server. Paths are relative to /api/v1, as in `api.get("/crawls/7")`.

    In `params` and `fields`, None is left out and a list repeats its name.
    """

    def __init__(self, server: str = DEFAULT_SERVER, token: str | None = None) -> None:
        self.server = (server if "://" in server else f"http://{server}").rstrip("/")
        if token and not token.strip().isprintable():  # The library's own error would show the token.
            raise errors.InputError("bad_token", "The token holds a line break or another control character.")
        self._headers = {b"Authorization": f"Bearer {token.strip()}".encode()} if token else {}

    def get(self, path: str, params: Fields | None = None) -> Any:
        return self.call("GET", path, params=params)

    def post(self, path: str, body: object = None, params: Fields | None = None) -> Any:
        return self.call("POST", path, body, params)

    def delete(self, path: str, params: Fields | None = None) -> Any:
        return self.call("DELETE", path, params=params)

    def call(self, method: str, path: str, body: object = None, params: Fields | None = None) -> Any:
        """Send `body` as JSON and return the decoded answer, or None for an empty one."""
        with self._request(method, path, params, json=body) as response:
            return self._decode(response)

    def upload(self, path: str, files: Iterable[Upload], fields: Fields | None = None) -> Any:
        """POST a multipart form. Files are read as they are sent, so their size does not matter."""
        parts = [(field, (as_text(name), content)) for field, name, content in files]
        with self._request("POST", path, None, data=_form(fields), files=parts) as response:
            return self._decode(response)

    def download(
        self, path: str, params: Fields | None = None, *, method: str = "GET", body: object = None
    ) -> Iterator[bytes]:
        """Yield an answer piece by piece. Raises if the download is cut short."""
        with self._request(method, path, params, json=body) as response:
            yield from response.iter_bytes()

    def close(self) -> None:
        """Drop the open connections. The next request makes new ones."""
        if http := vars(self).pop("_http", None):
            http.close()

    @functools.cached_property
    def _http(self) -> "httpx2.Client":
        import httpx2

        address = httpx2.URL(self.server)
        http = httpx2.Client(
            base_url=f"{self.server}/api/v1/",
            headers=self._headers,
            # No limit on reading: the server may work on a large list for minutes before it answers.
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            trust_env=not is_loopback(address.host),  # A proxy cannot reach this machine's loopback.
            verify=address.scheme != "http",  # Plain HTTP need not wait for the certificates to load.
        )
        weakref.finalize(self, http.close)
        return http

    @contextmanager
    def _request(
        self, method: str, path: str, params: Fields | None, **content: Any
    ) -> Iterator["httpx2.Response"]:
        import httpx2

        try:
            with self._http.stream(method, path, params=_form(params) or None, **content) as response:
                if response.status_code >= 300:
                    raise self._refusal(response)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise errors.UnavailableError(
                "no_server",
                f"No Vitrail server answers at {self.server} ({error}). Start one with `vitrail up`, "
                "or name another with --server or VITRAIL_SERVER.",
            ) from None
        except (httpx2.InvalidURL, UnicodeEncodeError) as error:
            raise errors.InputError("bad_request", f"This cannot be sent to {self.server}: {error}") from None
        except httpx2.HTTPError as error:
            raise errors.UnavailableError(
                "connection_failed", f"The request to {self.server} failed: {error}"
            ) from None

    def _decode(self, response: "httpx2.Response") -> Any:
        try:
            return json.loads(response.read() or "null")
        except ValueError:
            raise self._foreign_answer(response) from None

    def _refusal(self, response: "httpx2.Response") -> errors.VitrailError:
        match self._decode(response):
            case {"error": {"code": str(code), "message": str(message), **rest}}:
                if response.status_code == 401:
                    message += " Set VITRAIL_TOKEN to the server's token."
                kind = _ERROR_BY_STATUS.get(response.status_code, errors.VitrailError)
                to_remove = rest.get("to_remove")
                return kind(code, message, to_remove=to_remove if isinstance(to_remove, int) else None)
        return self._foreign_answer(response)

    def _foreign_answer(self, response: "httpx2.Response") -> errors.VitrailError:
        return errors.UnavailableError(
            "not_vitrail",
            f"{self.server} answered {response.status_code} {response.reason_phrase}, but not as Vitrail "
            "does. Check --server or VITRAIL_SERVER.",
        )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def as_text(name: object) -> str:
    """In a file's name, a byte that is not UTF-8 is written as `\\xe9`, so that names stay distinct."""
    text = str(name)
    if text.encode(errors="replace").decode() == text:
        return text
    return text.replace("\\", "\\\\").encode(errors="surrogateescape").decode(errors="backslashreplace")


def _form(fields: Fields | None) -> dict[str, Any]:
    """A mapping stands for `name=value` pairs, as the filter `metadata` takes them."""
    return {
        name: [f"{key}={one}" for key, one in value.items()] if isinstance(value, Mapping) else value
        for name, value in (fields or {}).items()
        if value is not None
    }
