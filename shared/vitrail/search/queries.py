"""Kept queries: uploads and fetched URLs that stand ready for more searches. They never enter the index."""

from vitrail.context import Context
from vitrail.errors import InputError, TooLargeError
from vitrail.net.download import download
from vitrail.search import queries_in_memory
from vitrail.search.models import KeptQuery, NewQuery, QueryRequest
from vitrail.store.index import queries
from vitrail.vision.decode import decode, encode_thumbnail

PREVIEW_PIXELS = 500_000


def keep(context: Context, request: NewQuery) -> KeptQuery:
    content = receive(context, request)
    decode(content)  # What is no image is refused now, not at the first search.
    return keep_content(context, content)


def preview(context: Context, request: QueryRequest) -> bytes:
    """A JPEG of the query, upright and without the metadata of its file."""
    return encode_thumbnail(decode(kept_content(context, request.query), pixels=PREVIEW_PIXELS).rgb)


def receive(context: Context, request: NewQuery) -> bytes:
    if request.url is not None and request.image is None:
        return download(request.url, context.settings)
    if request.image is None or request.url is not None:
        raise InputError("bad_request", "Give either an image or a url.")
    if len(request.image) > (limit := context.settings.max_image_bytes):
        raise TooLargeError("too_large", f"The image is past the limit of {limit:,} bytes.")
    return request.image


def keep_content(context: Context, content: bytes) -> KeptQuery:
    with context.database.transaction() as cursor:
        kept = queries.add(cursor, content) if queries.fits(cursor, len(content)) else None
    token, expires_at = kept or queries_in_memory.add(context, content)
    return KeptQuery(query=token, expires_at=expires_at)


def kept_content(context: Context, token: str) -> bytes:
    if queries_in_memory.owns(token):
        return queries_in_memory.content(context, token)
    with context.database.transaction() as cursor:
        return queries.content(cursor, token)


def check_kept(context: Context, token: str) -> None:
    if queries_in_memory.owns(token):
        return queries_in_memory.check_kept(context, token)
    with context.database.transaction() as cursor:
        return queries.check_kept(cursor, token)
