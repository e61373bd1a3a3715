"""Deleting an image, or the rows of a URL, a host, an item, a crawl or a collection."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from vitrail.context import Context
from vitrail.crawls import control
from vitrail.errors import InputError, NotFoundError
from vitrail.fields import Id, Name, Text
from vitrail.net.urls import parse_host_or_url, parse_url
from vitrail.store.catalog import collections, removal
from vitrail.store.catalog.removal import Target
from vitrail.store.crawl import crawls
from vitrail.store.crawl.loading import local_url, url_digest
from vitrail.store.db.database import Cursor
from vitrail.wording import counted

# Workers cannot store anything while rows are being deleted, so each transaction is kept short.
_ROWS_AT_ONCE = 2000
_COLLECTIONS_NAMED = 10


class RemovalRequest(BaseModel):
    """Name one thing. With a URL, a host or an item, `collection` narrows the deletion to that collection."""

    image: Id | None = None
    url: Text | None = None
    host: Text | None = None
    item: Text | None = None
    crawl: Id | None = None
    collection: Name | None = None

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        named = self.model_dump(exclude_none=True).keys()
        if len(named) != 1 and named not in [{"collection", kind} for kind in ("url", "host", "item")]:
            raise ValueError("name one image, url, host, item, crawl or collection")
        return self


class Removal(BaseModel):
    summary: str = Field(description="What goes, as a sentence to confirm.")
    rows: int
    urls: int
    images: int = Field(description="Images that leave the index.")
    kept_images: int = Field(description="Images that stay, because other rows hold them too.")
    collections: list[str] = Field(description="Those that lose rows.")


def preview_removal(context: Context, request: RemovalRequest) -> Removal:
    with context.database.transaction() as cursor:
        reach = removal.reach(cursor, _target(cursor, request))
    subject = _name(request)
    if not reach.rows and any(
        part is not None for part in (request.image, request.url, request.host, request.item)
    ):
        raise NotFoundError(
            "unknown_image" if request.image is not None else "not_listed", f"There is no {subject}."
        )
    summary = f"The {subject} goes, with {counted(reach.urls, 'URL')} and {counted(reach.images, 'image')}."
    if request.image is not None:
        summary = f"The {subject} goes from every collection, with {counted(reach.urls, 'URL')}."
    if reach.collections and not request.collection:
        names = [f'"{name}"' for name in reach.collections[:_COLLECTIONS_NAMED]]
        names += ["others"] * (len(reach.collections) > len(names))
        summary += f" This changes {counted(len(reach.collections), 'collection')}: {', '.join(names)}."
    if reach.kept_images:
        summary += f" {counted(reach.kept_images, 'image')} listed elsewhere too will stay."
    return Removal(summary=summary, **reach._asdict())


def remove(context: Context, request: RemovalRequest) -> Removal:
    removed = preview_removal(context, request)
    with context.database.transaction() as cursor:
        target = _target(cursor, request)
    if target.crawl_id is not None:
        remove_crawl(context, target.crawl_id)
    elif target.collection_id and target == Target(collection_id=target.collection_id):
        _remove_collection(context, target.collection_id)
    else:
        delete_target(context, target)
    return removed


def remove_crawl(context: Context, crawl_id: int) -> None:
    control.stop(context, crawl_id)
    delete_target(context, Target(crawl_id=crawl_id))
    with context.database.transaction() as cursor:
        crawls.delete(cursor, crawl_id)


def delete_target(context: Context, target: Target) -> None:
    """Repeat until a pass finds nothing, as a running crawl may add matching rows meanwhile."""
    after = start = (0, 0)
    while True:
        with context.database.transaction() as cursor:
            if keys := removal.next_keys(cursor, target, after, _ROWS_AT_ONCE):
                removal.delete_rows(cursor, keys)
            elif after == start:
                return
        after = keys[-1] if keys else start


def _remove_collection(context: Context, collection_id: int) -> None:
    while True:
        with context.database.transaction() as cursor:
            if collections.delete(cursor, collection_id):
                return
            crawl_ids = collections.crawl_ids(cursor, collection_id)
        for crawl_id in crawl_ids:
            remove_crawl(context, crawl_id)


def _target(cursor: Cursor, request: RemovalRequest) -> Target:
    return Target(
        image_id=request.image,
        url_digest=None if request.url is None else _digests(cursor, request.url),
        host=None if request.host is None else _as_host(request.host),
        item=request.item,
        crawl_id=None if request.crawl is None else crawls.get(cursor, request.crawl).id,
        collection_id=collections.find(cursor, request.collection) if request.collection else None,
    )


def _as_host(text: str) -> str:
    """Refuse a URL with a path: its author does not mean to delete the whole host."""
    url = parse_host_or_url(text)
    if not url.wire.endswith(f"://{url.host}/"):
        raise InputError("bad_host", f"Deleting a host takes every URL on it, so name it alone: {url.host}")
    return url.host


def _digests(cursor: Cursor, url: str) -> tuple[str, ...]:
    if not url.startswith(("file:", "sample:")):
        return (url_digest(parse_url(url)),)
    return tuple(url_digest(local_url(url, id_)) for id_ in collections.ids(cursor) or [0])


def _name(request: RemovalRequest) -> str:
    return " in the ".join(
        f"{kind} {value}" if isinstance(value, int) else f'{kind.replace("url", "URL")} "{value}"'
        for kind, value in request.model_dump(exclude_none=True).items()
    )
