"""A duplicates job's groups, less whatever has left its collections since."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from vitrail.store.catalog.removal import RowKey
from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates import findings
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.members import (
    GIVEN,
    IN_OTHER,
    IN_OWN,
    IS_GIVEN,
    LARGEST_FIRST,
    by_image,
    queue_orphans,
    rows_of,
)


class GroupMember(NamedTuple):
    """An image with its place in a group. Neither `own` nor `other` is set once it has left."""

    image_id: int
    own: bool
    other: bool
    best_id: int | None = None
    duplicate_of: int | None = None
    reason: str | None = None
    review: str | None = None
    kept_url: str | None = None
    urls: int = 1
    listed: bool = False
    accepted: bool = False
    copies: int = 0
    variants: int = 0


class UrlRow(NamedTuple):
    """The first row of a URL in one of the job's collections."""

    image_id: int
    own: bool
    crawl_id: int
    position: int
    list: str | None
    line: int | None
    url: str
    item: str | None
    url_digest: str
    url_hash: str
    """Unlike the digest of a local file's URL, this is the same in every collection."""
    file: str
    """The same for all the names of one local file."""
    is_local: bool
    is_link: bool


_STORED = ", ".join(GroupMember._fields[1:])


def members_where(condition: str) -> str:
    """Members as a table, each on the sides where it still is."""
    return f"""(SELECT image_id, step, own AND {IN_OWN} AS own, other AND {IN_OTHER} AS other,
                    {", ".join(GroupMember._fields[3:])}
                FROM duplicate_members m WHERE {condition} AND job_id + 0 = %(id)s OFFSET 0)"""


def listed(cursor: Cursor, job: JobRow, after: float, limit: int, accepted: bool | None = None) -> list[int]:
    """The next groups, each by the id of its best image."""
    force_index_scans(cursor)
    cursor.execute(
        """SELECT image_id FROM duplicate_members
           WHERE job_id = %s AND listed AND image_id > %s AND (accepted = %s) IS NOT FALSE
           ORDER BY image_id LIMIT %s""",
        [job.id, int(after), accepted, limit],
    )
    return [best_id for (best_id,) in cursor]


def holding(cursor: Cursor, job: JobRow, ids: Sequence[int]) -> list[int]:
    """The groups of these images."""
    cursor.execute(
        f"SELECT DISTINCT best_id FROM duplicate_members WHERE {IS_GIVEN} AND best_id + 0 IS NOT NULL",
        {"id": job.id, "ids": list(ids)},
    )
    return sorted(best_id for (best_id,) in cursor)


def members(cursor: Cursor, job: JobRow, best_id: int) -> list[GroupMember]:
    """Those that are still there, largest first."""
    return [one for one in _members(cursor, job, "best_id", best_id) if one.own or one.other]


def component(cursor: Cursor, job: JobRow, head: int) -> list[GroupMember]:
    """Largest first."""
    return _members(cursor, job, "component", head)


def _members(cursor: Cursor, job: JobRow, column: str, value: int) -> list[GroupMember]:
    force_index_scans(cursor)
    cursor.execute(
        f"""SELECT m.* FROM {members_where(f"{column} = %(value)s")} m,
                LATERAL (SELECT * FROM images WHERE id = image_id OFFSET 0) image
            ORDER BY {LARGEST_FIRST}""",
        job._asdict() | {"value": value},
    )
    return cursor.rows(GroupMember)


def save(cursor: Cursor, job: JobRow, grouped: Mapping[int, GroupMember]) -> None:
    """Members that have left are deleted."""
    cursor.execute(
        f"""UPDATE duplicate_members SET step = 'done', ({_STORED}) = (
                SELECT {_STORED} FROM jsonb_populate_record(NULL::duplicate_members, {GIVEN}))
            WHERE {IS_GIVEN};
            DELETE FROM duplicate_members WHERE {IS_GIVEN} AND NOT (own OR other)""",
        {"id": job.id} | by_image({image_id: one._asdict() for image_id, one in grouped.items()}),
    )
    findings.record(cursor, job, grouped)
    if job.watch:
        queue_orphans(cursor, job, grouped)


def urls(cursor: Cursor, job: JobRow, ids: Collection[int], *, both_sides: bool = False) -> list[UrlRow]:
    """The images' distinct URLs, in the order of their rows."""
    # Whether a path is a link can change, so its latest row says.
    cursor.execute(
        f"""SELECT r.*, side = %(collection_id)s AS own, md5(url) AS url_hash, host = '' AS is_local,
                (SELECT name FROM lists WHERE id = list_id) AS list, latest ? 'link_to' AS is_link,
                md5(coalesce(latest ->> 'inode', latest ->> 'link_to', latest ->> 'path', url_digest::text))
                    AS file
            FROM unnest(%(ids)s::bigint[]) wanted, unnest(%(sides)s::int[]) side, LATERAL (
                SELECT DISTINCT ON (url_digest)
                    image_id, crawl_id, position, list_id, line, url, item, url_digest, host,
                    first_value(CASE host WHEN '' THEN metadata ELSE '{{}}' END)
                        OVER (PARTITION BY url_digest ORDER BY crawl_id DESC, position DESC) AS latest
                FROM {rows_of("wanted", "side")} r ORDER BY url_digest, crawl_id, position) r
            ORDER BY crawl_id, position""",
        job._asdict() | {"ids": list(ids), "sides": [job.collection_id, job.against_id][: 1 + both_sides]},
    )
    return cursor.rows(UrlRow)


def row_keys(cursor: Cursor, job: JobRow, of_urls: Sequence[UrlRow]) -> list[RowKey]:
    """Every row of these URLs in the job's own collection."""
    cursor.execute(
        """SELECT crawl_id, position FROM unnest(%s::uuid[], %s::bigint[]) wanted (digest, image), LATERAL (
               SELECT * FROM list_rows
               WHERE url_digest = digest AND image_id + 0 = image AND collection_id + 0 = %s OFFSET 0) r""",
        [*as_arrays((row.url_digest, row.image_id) for row in of_urls), job.collection_id],
    )
    return [(crawl_id, position) for crawl_id, position in cursor]
