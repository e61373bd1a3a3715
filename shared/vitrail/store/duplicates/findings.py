"""When each URL was first seen in a group.

Times are given under the job's lock and only rise, so they are in the order of commits. Whoever has read the
job's `last_found_at` can therefore see every finding up to it.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.members import IS_GIVEN, member, rows_of


class FoundGroup(NamedTuple):
    found_at: datetime
    image_id: int
    """Its best image."""


def record(cursor: Cursor, job: JobRow, ids: Collection[int]) -> None:
    """Note the new URLs of members that have just been grouped. Each group gets a time of its own."""
    cursor.execute(
        f"""WITH new AS (
                SELECT DISTINCT m.best_id, m.image_id, side, url_digest
                FROM (SELECT * FROM duplicate_members WHERE {IS_GIVEN}) m, LATERAL {member("m.best_id")} best,
                    unnest(ARRAY[%(collection_id)s, %(against_id)s]::int[]) side,
                    LATERAL {rows_of("m.image_id", "side")} r
                WHERE best.listed AND NOT EXISTS (
                    SELECT FROM duplicate_findings f
                    WHERE (f.image_id, f.job_id, f.collection_id, f.url_digest)
                        = (m.image_id, m.job_id, side, r.url_digest) OFFSET 0)
            ), now AS MATERIALIZED (
                SELECT greatest(clock_timestamp(), last_found_at) AS now FROM duplicate_jobs WHERE id = %(id)s
            ), added AS (
                INSERT INTO duplicate_findings (image_id, job_id, collection_id, url_digest, found_at)
                SELECT image_id, %(id)s, side, url_digest,
                    now + dense_rank() OVER (ORDER BY best_id) * interval '1 microsecond'
                FROM new, now RETURNING found_at
            )
            UPDATE duplicate_jobs SET (findings, last_found_at) = (
                SELECT findings + count(DISTINCT found_at), max(found_at) FROM added)
            WHERE id = %(id)s AND EXISTS (TABLE added);
            UPDATE duplicate_members best SET found_at = (
                SELECT max(f.found_at) FROM duplicate_members m, LATERAL (
                    SELECT found_at FROM duplicate_findings
                    WHERE (image_id, job_id) = (m.image_id, m.job_id) OFFSET 0) f
                WHERE m.best_id = best.image_id AND m.job_id + 0 = %(id)s)
            WHERE {IS_GIVEN} AND listed""",
        job._asdict() | {"ids": list(ids)},
    )


def groups_after(
    cursor: Cursor, job: JobRow, after: FoundGroup, limit: int, accepted: bool | None
) -> list[FoundGroup]:
    """Oldest first, up to the moment at which `job` was read."""
    force_index_scans(cursor)
    cursor.execute(
        """SELECT found_at, image_id FROM duplicate_members
           WHERE job_id = %s AND listed AND (found_at, image_id) > (%s, %s) AND found_at <= %s
               AND (accepted = %s) IS NOT FALSE
           ORDER BY found_at, image_id LIMIT %s""",
        [job.id, *after, job.last_found_at, accepted, limit],
    )
    return cursor.rows(FoundGroup)


def times(cursor: Cursor, job: JobRow, ids: Sequence[int]) -> dict[tuple[int, bool, str], datetime]:
    """By image, whether the URL is in the job's own collection, and the URL's digest."""
    cursor.execute(
        f"""SELECT image_id, collection_id = %(collection_id)s AS own, url_digest, found_at
            FROM duplicate_findings WHERE {IS_GIVEN}""",
        job._asdict() | {"ids": list(ids)},
    )
    return {(row.image_id, row.own, row.url_digest): row.found_at for row in cursor}
