"""For each image of a web page that has yet to be indexed: the page, and its cookies."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vitrail.net.urls import parse_url
from vitrail.store.crawl.loading import url_digest
from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor


class Page(NamedTuple):
    url: str
    cookies: str | None
    images: Mapping[str, str]
    """Their URLs, each with its referrer policy."""


def add(cursor: Cursor, crawl_id: int, pages: Sequence[Page]) -> None:
    """Call it once the images have their rows. Of several pages that show an image, the first counts."""
    for page in pages:
        cursor.execute(
            """INSERT INTO referrals
               SELECT %s, digest, %s, policy, %s FROM unnest(%s::uuid[], %s::text[]) image (digest, policy)
               WHERE (SELECT outcome FROM list_rows WHERE url_digest = digest AND crawl_id + 0 = %s LIMIT 1)
                   <> 'indexed'
               ON CONFLICT DO NOTHING""",
            [
                *(crawl_id, page.url, page.cookies),
                *as_arrays((url_digest(parse_url(url)), policy) for url, policy in page.images.items()),
                crawl_id,
            ],
        )


def discard(cursor: Cursor, keys: Sequence[tuple[int, str]]) -> None:
    """By crawl and URL digest."""
    if keys:
        cursor.execute(
            """DELETE FROM referrals USING unnest(%s::int[], %s::uuid[]) gone (crawl, digest)
               WHERE (crawl_id, url_digest) = (crawl, digest)""",
            as_arrays(keys),
        )
