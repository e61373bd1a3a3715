"""Telling the picture that a host serves in place of missing ones, by how many of its URLs give it."""

from collections.abc import Collection
from typing import NamedTuple

from vitrail.store.catalog import flags, images
from vitrail.store.db.database import Cursor
from vitrail.vision.quality import looks_like_notice

# How many it takes on one host. URLs that differ only in their query are mostly sizes of one real photo.
_PATHS_FOR_PHOTO, _PATHS_FOR_NOTICE, _URLS_FOR_NOTICE = 10, 5, 8
_ROWS_READ = 200
_SURE = 0.9


class Served(NamedTuple):
    image_id: int
    host: str
    urls: int


def rescore(cursor: Cursor, image_ids: Collection[int]) -> None:
    """Call it for images that have gained a URL. A score never falls: a placeholder stays one."""
    if not image_ids:
        return
    # The lock makes the count include what another worker is about to commit.
    cursor.execute(
        f"""SELECT id FROM images WHERE id = ANY(%s) AND placeholder_score < {_SURE}
            ORDER BY id FOR NO KEY UPDATE""",
        [list(image_ids)],
    )
    cursor.execute(
        f"""SELECT id, max(urls) AS urls, max(least(paths, items)) AS paths
            FROM unnest(%s::bigint[]) id, LATERAL (
                SELECT count(DISTINCT url_digest) AS urls, count(DISTINCT split_part(url, '?', 1)) AS paths,
                    count(DISTINCT coalesce(item, url)) AS items
                FROM (SELECT host, url, url_digest, item FROM list_rows WHERE image_id = id AND NOT repeat
                      ORDER BY crawl_id DESC, position DESC LIMIT {_ROWS_READ}) newest
                WHERE host <> '' GROUP BY host) hosts
            GROUP BY id HAVING max(urls) > 1""",
        [[image_id for (image_id,) in cursor]],
    )
    counts = cursor.fetchall()
    thumbnails = images.thumbnails(cursor, [one.id for one in counts if one.urls >= _PATHS_FOR_NOTICE])
    for image_id, urls, paths in counts:
        share = paths / _PATHS_FOR_PHOTO
        if image_id in thumbnails and looks_like_notice(thumbnails[image_id]):
            share = max(paths / _PATHS_FOR_NOTICE, urls / _URLS_FOR_NOTICE)
        cursor.execute(
            """UPDATE images SET placeholder_score = %(score)s
               WHERE id = %(id)s AND placeholder_score < %(score)s""",
            {"id": image_id, "score": round(share / (1 + share), 3)},
        )


def of_crawl(cursor: Cursor, crawl_id: int) -> list[Served]:
    """Each placeholder with a host that served it to this crawl, the most frequent first."""
    cursor.execute(
        f"""SELECT i.id AS image_id, host, urls FROM images i, LATERAL (
                SELECT host, count(*) AS urls FROM list_rows
                WHERE image_id = i.id AND crawl_id = %s AND outcome = 'indexed' AND NOT repeat
                GROUP BY host) hosts
            WHERE {flags.has_any(["placeholder"])} ORDER BY urls DESC, i.id, host""",
        [crawl_id],
    )
    return cursor.rows(Served)
