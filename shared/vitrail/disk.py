"""Room on PostgreSQL's disk, where the settings say how to see it."""

import shutil

from vitrail.errors import UnavailableError
from vitrail.settings import Settings

RESERVE_BYTES = 128 * 2**20
"""Crawls stop short of this. With no room for its log, PostgreSQL could neither search nor delete."""

FULL = "The disk that PostgreSQL writes to is full. Make room, and the work goes on by itself."


def free_bytes(settings: Settings) -> int | None:
    folder = settings.database_disk
    return shutil.disk_usage(folder).free if folder and folder.exists() else None


def is_full(settings: Settings) -> bool:
    free = free_bytes(settings)
    return free is not None and free < RESERVE_BYTES


def require_room(settings: Settings) -> None:
    if is_full(settings):
        raise UnavailableError("disk_full", FULL)
