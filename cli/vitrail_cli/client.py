"""How client commands talk to a running server."""

import functools
import json
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import urlencode, urlsplit

import click

from vitrail import errors
from vitrail_cli.addresses import is_loopback

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse, PoolManager

DEFAULT_SERVER = "http://127.0.0.1:8000"
CONNECT_SECONDS = 10
CHUNK_BYTES = 256 * 1024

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


class Client:
    """The JSON API of one server. Paths are relative to /api/v1, as in `client.get("/crawls/7")`.

    In `params` and `fields`, None is left out and a list repeats its name.
    """

    def __init__(self, server: str = DEFAULT_SERVER, token: str | None = None) -> None:
        self.server = (server if "://" in server else f"http://{server}").rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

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
        boundary = secrets.token_hex(16)
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        with self._request("POST", path, None, headers, body=_form(boundary, fields, files)) as response:
            return self._decode(response)

    def download(
        self, path: str, params: Fields | None = None, *, method: str = "GET", body: object = None
    ) -> Iterator[bytes]:
        """Yield an answer piece by piece. Raises if the download is cut short."""
        with self._request(method, path, params, json=body) as response:
            yield from response.stream(CHUNK_BYTES)

    def close(self) -> None:
        """Drop the open connections. The client can still be used."""
        self._pool.clear()

    @functools.cached_property
    def _pool(self) -> "PoolManager":
        import urllib3

        address = urlsplit(self.server)
        # No limit on reading: the server may work on a large list for minutes before it answers.
        timeout = urllib3.Timeout(connect=CONNECT_SECONDS, read=None)
        if not is_loopback(address.hostname or ""):
            from urllib.request import getproxies, proxy_bypass

            if (proxy := getproxies().get(address.scheme)) and not proxy_bypass(address.netloc):
                login = urllib3.make_headers(proxy_basic_auth=urllib3.util.parse_url(proxy).auth)
                return urllib3.ProxyManager(proxy, proxy_headers=login, timeout=timeout, retries=False)
        return urllib3.PoolManager(timeout=timeout, retries=False, maxsize=8)

    @contextmanager
    def _request(
        self, method: str, path: str, params: Fields | None, headers: Mapping[str, str] = {}, **content: Any
    ) -> Iterator["BaseHTTPResponse"]:
        from urllib3.exceptions import ConnectTimeoutError, HTTPError

        query = urlencode(list(_pairs(params)))
        url = f"{self.server}/api/v1/{path.lstrip('/')}" + (f"?{query}" if query else "")
        try:
            with self._pool.request(
                method, url, headers={**self._headers, **headers}, preload_content=False, **content
            ) as response:
                if response.status >= 300:
                    raise self._refusal(response)
                yield response
        except ConnectTimeoutError:  # also raised for a refused connection and an unknown host
            raise errors.UnavailableError(
                "no_server",
                f"No Vitrail server answers at {self.server}. Start one with `vitrail up`, "
                "or name another with --server or VITRAIL_SERVER.",
            ) from None
        except HTTPError as error:
            raise errors.UnavailableError(
                "connection_failed", f"The request to {self.server} failed: {error}"
            ) from None

    def _decode(self, response: "BaseHTTPResponse") -> Any:
        try:
            return json.loads(response.data or "null")
        except ValueError:
            raise self._foreign_answer(response) from None

    def _refusal(self, response: "BaseHTTPResponse") -> errors.VitrailError:
        match self._decode(response):
            case {"error": {"code": str(code), "message": str(message), **rest}}:
                if response.status == 401:
                    message += " Set VITRAIL_TOKEN to the server's token."
                kind = _ERROR_BY_STATUS.get(response.status, errors.VitrailError)
                to_remove = rest.get("to_remove")
                return kind(code, message, to_remove=to_remove if isinstance(to_remove, int) else None)
        return self._foreign_answer(response)

    def _foreign_answer(self, response: "BaseHTTPResponse") -> errors.VitrailError:
        return errors.UnavailableError(
            "not_vitrail",
            f"{self.server} answered {response.status} {response.reason}, but not as Vitrail does. "
            "Check --server or VITRAIL_SERVER.",
        )


def pass_client(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the --server option, and a `Client` as its first argument."""

    @click.option(
        "--server",
        envvar="VITRAIL_SERVER",
        default=DEFAULT_SERVER,
        metavar="URL",
        show_default=True,
        show_envvar=True,
        help="The server to talk to.",
    )
    @functools.wraps(command)
    def with_client(server: str, **options: object) -> None:
        command(Client(server, os.environ.get("VITRAIL_TOKEN")), **options)

    return with_client


def _pairs(fields: Fields | None) -> Iterator[tuple[str, str]]:
    for name, values in (fields or {}).items():
        for value in values if isinstance(values, list | tuple) else [values]:
            if value is not None:
                yield name, json.dumps(value) if isinstance(value, bool) else str(value)


def _form(boundary: str, fields: Fields | None, files: Iterable[Upload]) -> Iterator[bytes]:
    from urllib3.fields import RequestField

    def head(name: str, filename: str | None = None) -> bytes:
        part = RequestField(name, b"", filename)
        part.make_multipart()
        return f"--{boundary}\r\n{part.render_headers()}".encode(errors="replace")

    for name, value in _pairs(fields):
        yield head(name) + value.encode(errors="replace") + b"\r\n"
    for name, filename, content in files:
        yield head(name, filename)
        if isinstance(content, bytes):
            yield content
        else:
            yield from iter(functools.partial(content.read, CHUNK_BYTES), b"")
        yield b"\r\n"
    yield f"--{boundary}--\r\n".encode()
