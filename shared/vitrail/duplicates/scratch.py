"""The collections that `vitrail dedupe` works in. They do not outlive a client that was killed."""

import secrets
from contextlib import suppress

from vitrail.catalog.models import CollectionRequest
from vitrail.catalog.removal import RemovalRequest, remove
from vitrail.context import Context
from vitrail.duplicates.models import Scratch, ScratchRequest
from vitrail.errors import NotFoundError
from vitrail.store.catalog import collections
from vitrail.store.duplicates import scratch

SECONDS_TO_LIVE = 180
"""Longer than a client waits for a server that restarts."""


def create(context: Context, request: ScratchRequest) -> Scratch:
    name, seconds = f"dedupe-{secrets.token_hex(4)}", None if request.keep else SECONDS_TO_LIVE
    with context.database.transaction() as cursor:
        collections.create(cursor, name)
        scratch.add(cursor, collections.find(cursor, name), seconds)
    return Scratch(name=name, seconds=seconds)


def renew(context: Context, request: CollectionRequest) -> None:
    with context.database.transaction() as cursor:
        if not scratch.renew(cursor, collections.find(cursor, request.name), SECONDS_TO_LIVE):
            raise NotFoundError("unknown_collection", f"{request.name!r} has expired, or is not for scratch.")


def delete_expired(context: Context) -> None:
    with context.database.transaction() as cursor:
        name = scratch.take_expired(cursor, SECONDS_TO_LIVE)
    if name:
        with suppress(NotFoundError):
            remove(context, RemovalRequest(collection=name))
