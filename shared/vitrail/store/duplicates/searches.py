"""What the members of a duplicates job searched with, kept for its reruns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.members import IS_GIVEN, member


class Search(NamedTuple):
    version: int
    probes: bytes
    thresholds: bytes


class EarlierSearch(NamedTuple):
    """The last three are None if they were not kept, as after a restore."""

    image_id: int
    position: int
    version: int | None
    probes: bytes | None
    thresholds: bytes | None


def save(cursor: Cursor, job: JobRow, searches: Mapping[int, Search]) -> None:
    if searches:
        columns = as_arrays((image_id, *search) for image_id, search in searches.items())
        cursor.execute(
            f"""INSERT INTO duplicate_probes (job_id, image_id, version, probes, thresholds)
                SELECT %(id)s, * FROM unnest(
                    %(ids)s::bigint[], %(version)s::int[], %(probes)s::bytea[], %(thresholds)s::bytea[]
                ) given (wanted) WHERE EXISTS {member("wanted")}
                ON CONFLICT (image_id, job_id) DO UPDATE
                SET version = excluded.version, probes = excluded.probes, thresholds = excluded.thresholds""",
            {"id": job.id, **dict(zip(("ids", *Search._fields), columns, strict=True))},
        )


def earlier(cursor: Cursor, job: JobRow, after: int, limit: int) -> list[EarlierSearch]:
    """The next members that searched before the latest ones arrived."""
    condition = "job_id = %(id)s AND position > %(after)s ORDER BY position LIMIT %(limit)s"
    return _read(cursor, job, condition, {"after": after, "limit": limit})


def of_images(cursor: Cursor, job: JobRow, ids: Sequence[int]) -> list[EarlierSearch]:
    return _read(cursor, job, IS_GIVEN, {"ids": list(ids)})


def _read(cursor: Cursor, job: JobRow, condition: str, values: dict[str, object]) -> list[EarlierSearch]:
    force_index_scans(cursor)
    cursor.execute(
        f"""SELECT image_id, position, version, probes, thresholds
            FROM duplicate_members m LEFT JOIN LATERAL (
                SELECT version, probes, thresholds FROM duplicate_probes
                WHERE (image_id, job_id) = (m.image_id, m.job_id) OFFSET 0) search ON true
            WHERE position <= %(searched_through)s AND searches AND representative IS NULL AND {condition}""",
        job._asdict() | values,
    )
    return cursor.rows(EarlierSearch)


def repeat(cursor: Cursor, job: JobRow, ids: Sequence[int]) -> None:
    cursor.execute(
        f"UPDATE duplicate_members SET step = 'matching' WHERE {IS_GIVEN}", {"id": job.id, "ids": list(ids)}
    )


def repeat_all(cursor: Cursor, job_id: int) -> None:
    cursor.execute(
        """UPDATE duplicate_members SET step = 'matching'
           WHERE job_id = %s AND searches AND representative IS NULL AND step <> 'collapsing'""",
        [job_id],
    )


def had_objects(cursor: Cursor, job_id: int) -> list[int]:
    """The collections whose objects the members have searched."""
    cursor.execute("SELECT objects_in FROM duplicate_jobs WHERE id = %s", [job_id])
    return list(cursor.fetchone()[0])


def set_objects(cursor: Cursor, job_id: int, collection_ids: list[int]) -> None:
    cursor.execute("UPDATE duplicate_jobs SET objects_in = %s WHERE id = %s", [collection_ids, job_id])


def are_outdated(cursor: Cursor, job_id: int) -> bool:
    """Whether members have arrived since others searched."""
    cursor.execute(
        """SELECT FROM duplicate_jobs WHERE id = %s AND searched_through > 0 AND searched_through < (
               SELECT max(position) FROM duplicate_members WHERE job_id = %s)""",
        [job_id, job_id],
    )
    return bool(cursor.rowcount)


def mark_current(cursor: Cursor, job_id: int) -> None:
    """Every search has now met the present members, or is about to."""
    cursor.execute(
        """UPDATE duplicate_jobs
           SET searched_through = (SELECT coalesce(max(position), 0) FROM duplicate_members WHERE job_id = %s)
           WHERE id = %s""",
        [job_id, job_id],
    )
