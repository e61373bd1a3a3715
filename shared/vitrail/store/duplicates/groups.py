"""Reading what a duplicates job found, less whatever has left its collections since."""

from typing import Any, NamedTuple

from vitrail.store.catalog.removal import RowKey
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.members import BEST_FIRST, held, member, rows_of

_OWN = held("m.image_id", "%(collection_id)s")
_OTHER = held("m.image_id", "%(against_id)s")
# A member whose side has changed counts as gone until the job has run again.
_PRESENT = f"(CASE WHEN m.other THEN {_OTHER} ELSE {_OWN} END)"


class GroupMember(NamedTuple):
    image_id: int
    own: bool
    other: bool


class UrlRow(NamedTuple):
    image_id: int
    url: str
    item: str | None
    own: bool


class CopyRow(NamedTuple):
    crawl_id: int
    position: int
    url_digest: str
    image_id: int


class ListColumns(NamedTuple):
    id: int
    name: str
    url_column: str | None
    columns: list[str]


class JudgedRow(NamedTuple):
    position: int
    list_id: int | None
    line: int | None
    url: str
    metadata: dict[str, Any]
    outcome: str
    message: str | None
    image_id: int | None
    best_id: int | None
    leaked: bool | None
    leads: bool | None
    shared: bool


def _group(best_id: str) -> str:
    return f"(SELECT * FROM duplicate_members WHERE best_id = {best_id} AND job_id + 0 = %(id)s OFFSET 0) m"


def listed(cursor: Cursor, job: JobRow, after: float, limit: int) -> list[int]:
    """The next groups, each by the id of its best image."""
    force_index_scans(cursor)
    cursor.execute(
        """SELECT DISTINCT best_id FROM duplicate_members WHERE job_id = %s AND listed AND best_id > %s
           ORDER BY best_id LIMIT %s""",
        [job.id, int(after), limit],
    )
    return [best_id for (best_id,) in cursor]


def members(cursor: Cursor, job: JobRow, best_id: int) -> list[GroupMember]:
    """Best first."""
    cursor.execute(
        f"""SELECT image_id, {_OWN} AS own, other FROM {_group("%(best)s")},
                LATERAL (SELECT * FROM images WHERE id = image_id OFFSET 0) image
            WHERE {_PRESENT} ORDER BY image_id <> best_id, {BEST_FIRST}""",
        job._asdict() | {"best": best_id},
    )
    return cursor.rows(GroupMember)


def urls(cursor: Cursor, job: JobRow, ids: list[int], limit: int | None) -> list[UrlRow]:
    """Each image's first distinct URLs in each of the job's collections, the other one first."""
    cursor.execute(
        f"""SELECT image_id, url, item, side = %(collection_id)s AS own
           FROM unnest(%(ids)s::bigint[]) WITH ORDINALITY given (wanted, place),
               unnest(ARRAY[%(against_id)s, %(collection_id)s]::int[]) side, LATERAL (
                   SELECT * FROM (
                       SELECT DISTINCT ON (url_digest) image_id, url, item, crawl_id, position
                       FROM {rows_of("wanted", "side")} r ORDER BY url_digest, crawl_id, position
                   ) firsts ORDER BY crawl_id, position LIMIT %(limit)s) r
           ORDER BY place, own, crawl_id, position""",
        job._asdict() | {"ids": ids, "limit": limit},
    )
    return cursor.rows(UrlRow)


def copy_rows(cursor: Cursor, job: JobRow, best_id: int, image_id: int | None) -> list[CopyRow]:
    """A group's rows in the job's own collection that can be spared.

    Within one collection, the best image's first URL cannot, unless that image is the one named.
    """
    force_index_scans(cursor)
    cursor.execute(
        f"""SELECT crawl_id, position, url_digest, m.image_id FROM {_group("%(best)s")},
                LATERAL {rows_of("m.image_id", "%(collection_id)s")} r
            WHERE m.image_id = %(image)s OR %(image)s IS NULL AND (
                %(against_id)s IS NOT NULL OR m.image_id <> best_id OR url_digest <> (
                    SELECT url_digest FROM list_rows
                    WHERE image_id = %(best)s AND collection_id + 0 = %(collection_id)s
                    ORDER BY crawl_id, position LIMIT 1))""",
        job._asdict() | {"best": best_id, "image": image_id},
    )
    return cursor.rows(CopyRow)


def list_columns(cursor: Cursor, job: JobRow) -> tuple[list[ListColumns], list[str]]:
    """The collection's lists in order, and every name that its rows' metadata uses."""
    cursor.execute(
        """SELECT lists.* FROM lists JOIN crawls ON crawls.id = crawl_id
           WHERE collection_id = %s ORDER BY lists.id""",
        [job.collection_id],
    )
    lists = cursor.rows(ListColumns)
    cursor.execute(
        """SELECT DISTINCT jsonb_object_keys(metadata) FROM list_rows
           WHERE crawl_id = ANY(ARRAY(SELECT id FROM crawls WHERE collection_id = %s)) ORDER BY 1""",
        [job.collection_id],
    )
    return lists, [name for (name,) in cursor]


def rows(cursor: Cursor, job: JobRow, after: RowKey, limit: int) -> list[JudgedRow]:
    """The next rows of one crawl, each with its image's standing.

    `best_id` is null unless the image has been checked and its group's best image is still there. `leads`
    says that no earlier row holds the image, and `shared` that another row is in the same group.
    """
    force_index_scans(cursor)
    same_image = """SELECT crawl_id, position FROM list_rows
                    WHERE image_id = r.image_id AND collection_id + 0 = %(collection_id)s
                    ORDER BY crawl_id, position"""
    cursor.execute(
        f"""SELECT position, list_id, line, url, metadata, outcome, message, r.image_id,
                best.image_id AS best_id, best.other AS leaked,
                (r.crawl_id, r.position) = ({same_image} LIMIT 1) AS leads,
                EXISTS ({same_image} OFFSET 1) OR EXISTS (
                    SELECT FROM {_group("best.image_id")} WHERE m.image_id <> r.image_id AND {_OWN}) AS shared
            FROM (SELECT * FROM list_rows WHERE crawl_id = %(crawl)s AND position > %(position)s
                  ORDER BY position LIMIT %(limit)s) r
            LEFT JOIN LATERAL {member("r.image_id")} mine ON mine.step = 'done' AND mine.own
            LEFT JOIN LATERAL (
                SELECT * FROM {member("mine.best_id")} m WHERE {_PRESENT} OFFSET 0) best ON true
            ORDER BY position""",
        job._asdict() | {"crawl": after[0], "position": after[1], "limit": limit},
    )
    return cursor.rows(JudgedRow)


def lists_in_use(cursor: Cursor, crawl_ids: list[int]) -> list[int | None]:
    """The ids of the lists that the crawls' rows came from. None stands for local files."""
    cursor.execute("SELECT DISTINCT list_id FROM list_rows WHERE crawl_id = ANY(%s::int[])", [crawl_ids])
    return [list_id for (list_id,) in cursor]
