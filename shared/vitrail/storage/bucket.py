"""Files in S3-compatible storage. The server and the keys come from the usual `AWS_` variables."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from urllib.parse import urlsplit

from obstore.exceptions import BaseError
from obstore.store import S3Store

from vitrail.errors import InputError
from vitrail.storage.base import Answer, Given, Storage

_REQUESTS_AT_ONCE = 16
_ROLE_VARIABLES = (
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)


class Bucket(Storage):
    def __init__(self, location: str) -> None:
        if not (parts := re.fullmatch(r"s3://([\w.-]+)((?:/[^/?]+)*)/?", location)):
            raise InputError(
                "bad_storage",
                "Name a bucket as s3://BUCKET/PREFIX. Its server and keys go in AWS_ variables.",
            )
        self.location = location.rstrip("/")
        with self._explained("reach"):
            self._store = _connect(parts[1], parts[2].strip("/"))

    def read(self, name: str) -> bytes | None:
        with self._explained("read from"), suppress(FileNotFoundError):
            return self._store.get(name).bytes().to_bytes()
        return None

    def size(self, name: str) -> int | None:
        with self._explained("read from"), suppress(FileNotFoundError):
            return self._store.head(name)["size"]
        return None

    def write(self, name: str, content: bytes | Iterable[bytes]) -> None:
        with self._explained("write to"):
            self._store.put(name, content if isinstance(content, bytes) else iter(content), max_concurrency=4)

    def delete(self, name: str) -> None:
        with self._explained("delete from"), suppress(FileNotFoundError):
            self._store.delete(name)

    def remove_empty_folders(self) -> None:
        """A bucket has no folders."""

    def listing(self) -> Iterator[tuple[str, int]]:
        with self._explained("read from"):
            for page in self._store.list(chunk_size=1000):
                yield from ((one["path"], one["size"]) for one in page)

    def each(self, action: Callable[[Given], Answer], given: Iterable[Given]) -> list[Answer]:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE, "storage") as threads:
            return list(threads.map(action, given))

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            raise self._failure(verb, _reason(str(error))) from error


def _reason(text: str) -> str:
    """The server's own words if it has answered, and otherwise the client's."""
    if answered := re.search(r"<Message>(.{1,300}?)</Message>", text):
        return answered[1]
    return text.partition("\n")[0][:400]


def _connect(bucket: str, prefix: str) -> S3Store:
    endpoint = _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
    check_keys(endpoint)
    if endpoint and (urlsplit(endpoint).scheme not in ("http", "https") or "@" in endpoint):
        raise InputError("bad_storage", "AWS_ENDPOINT_URL is not of the form https://HOST:PORT.")
    return S3Store(
        bucket,
        prefix=prefix or None,
        config={"endpoint": endpoint.rstrip("/")} if endpoint else {},
        region=_variable("AWS_REGION", "AWS_DEFAULT_REGION") or "us-east-1",
        client_options={"allow_http": bool(endpoint), "connect_timeout": "3s", "timeout": "120s"},
        retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=10)},
    )


def check_keys(endpoint: str | None) -> None:
    """Without keys, the client asks the machine's metadata address for a role. That is for AWS alone."""
    keys = [_variable("AWS_ACCESS_KEY_ID"), _variable("AWS_SECRET_ACCESS_KEY")]
    may_have_role = (
        _variable(*_ROLE_VARIABLES) or (_variable("AWS_EC2_METADATA_DISABLED") or "").lower() != "true"
    )
    if not all(keys) and (any(keys) or endpoint or not may_have_role):
        raise InputError("bad_storage", "A bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)
