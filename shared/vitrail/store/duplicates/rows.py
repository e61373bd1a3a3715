"""The list rows of a duplicates job's collection, each with what the job found for its image."""

from typing import Any, NamedTuple

from vitrail.store.catalog import flags
from vitrail.store.catalog.removal import RowKey
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates.groups import GroupMember, members_where
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.members import rows_of


class ListColumns(NamedTuple):
    id: int
    name: str
    url_column: str | None
    columns: list[str]
    arrow_schema: bytes | None


class ListedRow(NamedTuple):
    crawl_id: int
    position: int
    list_id: int | None
    line: int | None
    url: str
    url_digest: str | None
    metadata: dict[str, Any]
    outcome: str
    message: str | None
    member: GroupMember | None
    """None unless its image has been checked, and the images that its verdict rests on are still there."""
    leaked: bool
    in_group: bool
    """Whether another image is in its group."""
    repeated: bool
    """Whether another row holds its image."""
    flags: list[str] | None
    """None without an image, or while its image waits for them."""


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


def lists_in_use(cursor: Cursor, crawl_ids: list[int]) -> list[int | None]:
    """The ids of the lists that the crawls' rows came from. None stands for local files."""
    cursor.execute("SELECT DISTINCT list_id FROM list_rows WHERE crawl_id = ANY(%s::int[])", [crawl_ids])
    return [list_id for (list_id,) in cursor]


def any_reviewed(cursor: Cursor, job: JobRow) -> bool:
    cursor.execute("SELECT FROM duplicate_members WHERE job_id = %s AND review IS NOT NULL LIMIT 1", [job.id])
    return bool(cursor.rowcount)


def page(cursor: Cursor, job: JobRow, after: RowKey, limit: int) -> list[ListedRow]:
    """The next rows of one crawl."""
    force_index_scans(cursor)
    cursor.execute(
        f"""SELECT r.*, best.other IS TRUE AS leaked,
                CASE WHEN (best.own OR best.other) AND (best.other OR mine.duplicate_of IS NULL OR kept.own)
                    THEN to_jsonb(mine) - 'step' END AS member,
                EXISTS (SELECT FROM {members_where("best_id = mine.best_id")} m
                        WHERE m.image_id <> r.image_id AND own) AS in_group,
                EXISTS (SELECT FROM {rows_of("r.image_id", "%(collection_id)s")} same OFFSET 1) AS repeated,
                (SELECT {flags.NAMES} FROM images i WHERE id = r.image_id AND NOT {flags.UNSCORED}) AS flags
            FROM (SELECT * FROM list_rows WHERE crawl_id = %(crawl)s AND position > %(position)s
                  ORDER BY position LIMIT %(limit)s) r
            LEFT JOIN LATERAL {members_where("image_id = r.image_id")} mine
                ON mine.best_id IS NOT NULL AND mine.own AND r.outcome IN ('indexed', 'pending')
            LEFT JOIN LATERAL {members_where("image_id = mine.best_id")} best ON true
            LEFT JOIN LATERAL {members_where("image_id = mine.duplicate_of")} kept ON true
            ORDER BY position""",
        job._asdict() | {"crawl": after[0], "position": after[1], "limit": limit},
    )
    rows: list[Any] = cursor.rows(ListedRow)
    return [row._replace(member=row.member and GroupMember(**row.member)) for row in rows]
