"""The queue of components to group again. Decisions add to it, and so does a trigger when a row goes."""

from collections.abc import Sequence
from typing import NamedTuple

from vitrail.store.db.database import Cursor
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.members import member

# A member that is still there may have moved to another component since.
_COMPONENT = f"coalesce((SELECT component FROM {member('c.image_id')} m), c.component)"


class Change(NamedTuple):
    component: int
    ids: list[int]
    """The entries that ask for it."""


def add(cursor: Cursor, digest: bytes) -> None:
    """Queue the image's component in every job."""
    cursor.execute(
        """INSERT INTO duplicate_changes (job_id, image_id, component)
           SELECT job_id, image_id, component FROM duplicate_members
           WHERE image_id = (SELECT id FROM images WHERE digest = %s) AND component + 0 IS NOT NULL""",
        [digest],
    )


def first(cursor: Cursor, job: JobRow) -> Change | None:
    cursor.execute(
        f"""SELECT {_COMPONENT} AS component, array_agg(id) AS ids FROM duplicate_changes c
            WHERE job_id = %(id)s
                AND component = (SELECT min(component) FROM duplicate_changes WHERE job_id = %(id)s)
            GROUP BY 1 LIMIT 1""",
        job._asdict(),
    )
    return cursor.row(Change)


def take(cursor: Cursor, ids: Sequence[int]) -> bool:
    """Delete the entries, unless someone else has dealt with any. The caller holds the job's lock."""
    cursor.execute(
        """DELETE FROM duplicate_changes WHERE id = ANY(%(ids)s)
               AND (SELECT count(*) FROM duplicate_changes WHERE id = ANY(%(ids)s)) = cardinality(%(ids)s)""",
        {"ids": list(ids)},
    )
    return bool(cursor.rowcount)


def reopen_all(cursor: Cursor, job: JobRow) -> None:
    """Hand the whole queue to the running job."""
    cursor.execute(
        f"""WITH c AS (DELETE FROM duplicate_changes WHERE job_id = %(id)s RETURNING *)
            UPDATE duplicate_members SET step = 'linking'
            WHERE component = ANY(ARRAY(SELECT DISTINCT {_COMPONENT} FROM c))
                AND job_id + 0 = %(id)s AND step = 'done'""",
        job._asdict(),
    )
