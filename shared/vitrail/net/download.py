"""Fetch one file that a person asked for by its URL."""

import asyncio
import io
from typing import IO

from vitrail.net.client import Client, read_body, require_success
from vitrail.net.urls import parse_url
from vitrail.settings import Settings


def download(url: str, settings: Settings) -> bytes:
    """Fetch an image, within the limits for one."""
    file = io.BytesIO()
    download_into(file, url, settings, limit=settings.max_image_bytes, seconds=settings.fetch_seconds)
    return file.getvalue()


def download_into(file: IO[bytes], url: str, settings: Settings, *, limit: int, seconds: float) -> None:
    async def fetch() -> None:
        async with Client(settings, seconds) as client, client.follow(parse_url(url), seconds) as response:
            require_success(response)
            await read_body(response, limit, file.write)

    asyncio.run(fetch())
