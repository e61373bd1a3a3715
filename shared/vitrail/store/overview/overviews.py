"""The state of each collection's overview. A pass fills in a draft, which then replaces what is shown."""

from datetime import datetime
from typing import NamedTuple

from vitrail.store.db.database import Cursor

# Left to themselves, passes over a changing collection take at most this share of the time.
_SHARE_OF_TIME = 0.05

_SELECT = "SELECT *, rest_until > now() AS resting FROM overviews WHERE collection_id = %(id)s"


class Overview(NamedTuple):
    collection_id: int
    revision: int | None
    """The collection's, when the pass began whose figures are shown. None before the first has ended."""
    complete: bool
    """Every image had its flags and its key then."""
    made_at: datetime | None
    resting: bool
    """The last pass has only just ended, for its length."""
    space: int | None
    """The number of the key space that the groups were found in."""
    fitted_images: int
    """How many images the collection had then."""
    centers: bytes
    sample: list[int]
    """The images that every other is compared with, to find outliers."""
    examples: dict[str, list[int]]
    """The images nearest each group's center, by its number."""
    outliers: list[int]


class DuplicatesFound(NamedTuple):
    job: int
    level: str
    finished_at: datetime
    groups: int
    copies: int
    variants: int


def get(cursor: Cursor, collection_id: int) -> Overview | None:
    cursor.execute(_SELECT, {"id": collection_id})
    return cursor.row(Overview)


def hold(cursor: Cursor, collection_id: int) -> Overview | None:
    """Lock it until the transaction ends, and create it if need be. None if the collection has gone."""
    cursor.execute(
        f"""INSERT INTO overviews (collection_id) SELECT id FROM collections WHERE id = %(id)s FOR KEY SHARE
           ON CONFLICT DO NOTHING;
           {_SELECT} FOR NO KEY UPDATE""",
        {"id": collection_id},
    )
    return cursor.row(Overview)


def begin_draft(cursor: Cursor, collection_id: int) -> None:
    cursor.execute(
        """DELETE FROM overview_counts WHERE collection_id = %(id)s AND draft;
           UPDATE overviews SET began_at = now(),
               draft_revision = (SELECT revision FROM collections WHERE id = %(id)s)
           WHERE collection_id = %(id)s""",
        {"id": collection_id},
    )


def has_draft(cursor: Cursor, collection_id: int) -> bool:
    """A crash of PostgreSQL or a restore empties these tables, and leaves the job."""
    cursor.execute(
        "SELECT FROM overviews WHERE collection_id = %s AND draft_revision IS NOT NULL", [collection_id]
    )
    return bool(cursor.rowcount)


def publish(cursor: Cursor, collection_id: int) -> None:
    cursor.execute(
        f"""DELETE FROM overview_counts WHERE collection_id = %(id)s AND (NOT draft OR images = 0);
            UPDATE overview_counts SET draft = false WHERE collection_id = %(id)s;
            UPDATE overviews SET revision = draft_revision, draft_revision = NULL, made_at = now(),
                rest_until = now() + (clock_timestamp() - began_at) / {_SHARE_OF_TIME},
                complete = NOT EXISTS (SELECT FROM overview_counts
                                       WHERE collection_id = %(id)s AND chart IN ('unscored', 'ungrouped'))
            WHERE collection_id = %(id)s""",
        {"id": collection_id},
    )


def duplicates_found(cursor: Cursor, collection_id: int) -> DuplicatesFound | None:
    """By the job that last finished looking within the collection."""
    cursor.execute(
        """SELECT id AS job, * FROM duplicate_jobs
           WHERE collection_id = %s AND against_id IS NULL AND finished_at IS NOT NULL
           ORDER BY finished_at DESC LIMIT 1""",
        [collection_id],
    )
    return cursor.row(DuplicatesFound)


def rested(cursor: Cursor, least_urls: int) -> list[int]:
    """The large collections that no crawl is filling and no pass has just been over."""
    cursor.execute(
        """SELECT collection_id FROM crawls c
           WHERE NOT EXISTS (SELECT FROM scratch_collections WHERE collection_id = c.collection_id)
               AND NOT EXISTS (
                   SELECT FROM overviews WHERE collection_id = c.collection_id AND rest_until > now())
           GROUP BY 1 HAVING sum(indexed) >= %s AND NOT bool_or(state = 'running')""",
        [least_urls],
    )
    return [collection_id for (collection_id,) in cursor]
