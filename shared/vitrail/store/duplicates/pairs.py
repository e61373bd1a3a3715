"""The pairs of images that a duplicates job has compared."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.members import member

_OF_WANTED = """(SELECT * FROM duplicate_pairs WHERE low = wanted UNION ALL
                 SELECT * FROM duplicate_pairs WHERE high = wanted OFFSET 0)"""

Pair = tuple[int, int]
"""Two image ids, the lower first."""


class Link(NamedTuple):
    """The verdict on two versions of one picture. It names them by their ids."""

    duplicate: bool
    """False for variants."""
    reason: str
    better: int | None = None
    """The one nearer the original. None on a tie."""
    composite: int | None = None
    """The one that holds the other behind a seam."""
    wider: int | None = None
    """The one of which the other shows only a part."""

    def covers(self, image_id: int) -> bool:
        """Whether this one shows all that the other shows, at least as well."""
        return self.duplicate and self.better in (image_id, None)


Verdicts = Mapping[Pair, Link | None]
"""None stands for unrelated images."""


def pair(one: int, another: int) -> Pair:
    return min(one, another), max(one, another)


def of_images(cursor: Cursor, job: JobRow, ids: Sequence[int]) -> Verdicts:
    """Each compared pair that has one of these images."""
    force_index_scans(cursor)
    cursor.execute(
        f"""SELECT low, high, {", ".join(Link._fields)}
            FROM unnest(%(ids)s::bigint[]) wanted, LATERAL {_OF_WANTED} pair WHERE job_id = %(id)s""",
        {"id": job.id, "ids": list(ids)},
    )
    return {(row.low, row.high): None if row.duplicate is None else Link(*row[2:]) for row in cursor}


def add(cursor: Cursor, job: JobRow, found: Verdicts) -> None:
    """A link takes the place of the verdict that two images are unrelated. Nothing else is replaced."""
    if found:
        given = ", ".join(f"excluded.{name}" for name in Link._fields)
        unrelated = (None,) * len(Link._fields)
        cursor.execute(
            f"""INSERT INTO duplicate_pairs (job_id, low, high, {", ".join(Link._fields)})
                SELECT %s, * FROM unnest(
                    %s::bigint[], %s::bigint[], %s::bool[], %s::text[],
                    %s::bigint[], %s::bigint[], %s::bigint[]) given (low, high)
                WHERE (SELECT count(*) FROM images WHERE id IN (low, high)) = 2
                ON CONFLICT (job_id, low, high) DO UPDATE SET ({", ".join(Link._fields)}) = ({given})
                WHERE duplicate_pairs.duplicate IS NULL AND excluded.duplicate IS NOT NULL""",
            [job.id, *as_arrays((*ids, *(link or unrelated)) for ids, link in found.items())],
        )


def linked(cursor: Cursor, job: JobRow) -> list[Pair]:
    """The pairs of members that are versions of one picture.

    An update reads only those that lead on from the members that wait to be linked.
    """
    links = f"""job_id = %(id)s AND duplicate IS NOT NULL
                AND EXISTS {member("low")} AND EXISTS {member("high")}"""
    if not job.is_update:
        cursor.execute(f"SELECT low, high FROM duplicate_pairs WHERE {links}", job._asdict())
        return cursor.fetchall()
    cursor.execute(
        f"""WITH RECURSIVE reached (wanted) AS (
                SELECT image_id FROM duplicate_members WHERE job_id = %(id)s AND step = 'linking'
                UNION SELECT low + high - wanted FROM reached, LATERAL {_OF_WANTED} pair WHERE {links})
            SELECT low, high FROM reached, LATERAL {_OF_WANTED} pair WHERE {links} AND low = wanted""",
        job._asdict(),
    )
    return cursor.fetchall()
