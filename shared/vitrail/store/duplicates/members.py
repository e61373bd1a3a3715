"""The images of a duplicates job, as a whole. The caller holds the job's lock.

A job's rows arrive at once, before any statistics. `job_id + 0` keeps the planner from reading them all to
find one.
"""

import json
from collections.abc import Mapping

from vitrail.store.db.database import Cursor
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.index import keys

# Up to this size, or twice that of the job's own collection, the other side is searched from as well.
_SMALL_OTHER_SIDE = 2_000

BEST_FIRST = "other DESC, width::bigint * height DESC, bytes DESC, id"
"""The order of a picture's versions, over members and their images."""

# A look-up by image in place of a join, which the planner may turn the wrong way round and make quadratic.
GIVEN = "%(given)s::jsonb -> image_id::text"
IS_GIVEN = "image_id = ANY(%(ids)s::bigint[]) AND job_id + 0 = %(id)s"


def by_image(values: Mapping[int, object]) -> dict[str, object]:
    """The parameters of GIVEN and IS_GIVEN."""
    return {"given": json.dumps(values), "ids": list(values)}


def rows_of(image_id: str, collection_id: str) -> str:
    """An image's rows in a collection, as a table. OFFSET 0 keeps it a look-up of that image."""
    condition = f"image_id = {image_id} AND collection_id + 0 = {collection_id}"
    return f"(SELECT * FROM list_rows WHERE {condition} OFFSET 0)"


def held(image_id: str, collection_id: str) -> str:
    return f"EXISTS {rows_of(image_id, collection_id)}"


def member(image_id: str) -> str:
    """The job's member for an image, as a table to join laterally."""
    return f"(SELECT * FROM duplicate_members WHERE image_id = {image_id} AND job_id + 0 = %(id)s OFFSET 0)"


def enroll(cursor: Cursor, job: JobRow) -> int:
    """Make the members match the collections, and count the newcomers that must be checked."""
    values = job._asdict() | {"small": _SMALL_OTHER_SIDE, "version": keys.active(cursor).copy.version}
    cursor.execute(
        f"""DELETE FROM duplicate_members m WHERE job_id = %(id)s AND (own, other) <>
                ({held("m.image_id", "%(collection_id)s")}, {held("m.image_id", "%(against_id)s")});
            UPDATE duplicate_members SET step = 'linking' WHERE job_id = %(id)s AND step = 'grouping'""",
        values,
    )
    # New images on the job's own side search the other side, which can therefore sit out a first run.
    cursor.execute(
        f"""WITH fresh AS MATERIALIZED (
                SELECT * FROM (
                    SELECT image_id AS id, bool_or(collection_id = %(collection_id)s) AS own,
                        bool_or(collection_id <> %(collection_id)s) AS other
                    FROM list_rows
                    WHERE collection_id IN (%(collection_id)s, %(against_id)s) AND image_id IS NOT NULL
                    GROUP BY image_id
                ) holding
                WHERE NOT EXISTS {member("holding.id")} AND EXISTS (
                    SELECT FROM copy_keys WHERE image_id = holding.id AND version = %(version)s OFFSET 0)
            ), sides AS MATERIALIZED (
                SELECT count(*) FILTER (WHERE NOT own) <= greatest(%(small)s, 2 * count(*) FILTER (WHERE own))
                    OR EXISTS (SELECT FROM duplicate_members WHERE job_id = %(id)s AND own) AS both_search
                FROM fresh
            ), added AS (
                INSERT INTO duplicate_members (image_id, job_id, own, other, step)
                SELECT id, %(id)s, own, other,
                    CASE WHEN own OR both_search THEN 'collapsing' ELSE 'linking' END::duplicate_step
                FROM sides, fresh,
                    LATERAL (SELECT width, height, bytes FROM images WHERE id = fresh.id OFFSET 0) image
                ORDER BY {BEST_FIRST} RETURNING step
            )
            SELECT count(*) FROM added WHERE step = 'collapsing'""",
        values,
    )
    return int(cursor.fetchone().count)


def reopen_orphans(cursor: Cursor, job: JobRow) -> int:
    """Check again the members whose twin or best image has gone, or has come back as a newcomer."""
    cursor.execute(
        f"""UPDATE duplicate_members m
            SET step = 'collapsing', turn = DEFAULT, twin_of = NULL, best_id = NULL, listed = false
            WHERE job_id = %(id)s AND (
                twin_of IS NOT NULL AND NOT EXISTS (SELECT FROM {member("m.twin_of")} t WHERE t.turn < m.turn)
                OR best_id <> image_id AND NOT EXISTS {member("m.best_id")})""",
        job._asdict(),
    )
    return cursor.rowcount


def any_waiting(cursor: Cursor, job_id: int, step: str) -> bool:
    cursor.execute(
        "SELECT FROM duplicate_members WHERE job_id = %s AND step = %s ORDER BY turn LIMIT 1", [job_id, step]
    )
    return bool(cursor.rowcount)


def count_waiting(cursor: Cursor, job_id: int, step: str) -> int:
    cursor.execute("SELECT count(*) FROM duplicate_members WHERE job_id = %s AND step = %s", [job_id, step])
    return int(cursor.fetchone().count)


def links(cursor: Cursor, job: JobRow) -> list[tuple[int, int]]:
    """The confirmed pairs among the members."""
    cursor.execute(
        f"""SELECT low, high FROM duplicate_pairs
            WHERE job_id = %(id)s AND copies AND EXISTS {member("low")} AND EXISTS {member("high")}""",
        job._asdict(),
    )
    return cursor.fetchall()


def open_families(cursor: Cursor, job: JobRow, families: Mapping[int, int]) -> None:
    """Queue each family that has a newly checked member, under its lowest id. Members in none stand alone."""
    cursor.execute("SELECT image_id FROM duplicate_members WHERE job_id = %s AND step = 'linking'", [job.id])
    changed = {families[image_id] for (image_id,) in cursor if image_id in families}
    cursor.execute(
        "UPDATE duplicate_members SET family = NULL WHERE job_id = %s AND family IS NOT NULL", [job.id]
    )
    cursor.execute(
        f"""UPDATE duplicate_members
            SET family = ({GIVEN})::bigint,
                step = CASE ({GIVEN})::bigint WHEN image_id THEN 'grouping' ELSE 'linking' END::duplicate_step
            WHERE {IS_GIVEN}""",
        job._asdict() | by_image({image_id: head for image_id, head in families.items() if head in changed}),
    )
    cursor.execute(
        """UPDATE duplicate_members SET step = 'done', best_id = image_id, listed = false
           WHERE job_id = %s AND step = 'linking' AND family IS NULL""",
        [job.id],
    )


def list_groups(cursor: Cursor, job: JobRow) -> tuple[int, int]:
    """Mark the groups worth showing. Count them, and the URLs in them that could go."""
    cursor.execute("UPDATE duplicate_members SET listed = false WHERE job_id = %s AND listed", [job.id])
    cursor.execute(
        f"""WITH sized AS MATERIALIZED (
                SELECT best_id AS best, sum(urls) - (%(against_id)s IS NULL)::int AS copies
                FROM duplicate_members m, LATERAL (
                    SELECT count(DISTINCT url_digest) AS urls
                    FROM {rows_of("m.image_id", "%(collection_id)s")} r) counted
                WHERE job_id = %(id)s GROUP BY best_id
            ), shown AS MATERIALIZED (
                SELECT * FROM sized WHERE copies > 0
                    AND (%(against_id)s IS NULL OR EXISTS (SELECT FROM {member("best")} m WHERE other))
            ), marked AS (
                UPDATE duplicate_members SET listed = true
                WHERE best_id = ANY(ARRAY(SELECT best FROM shown)) AND job_id + 0 = %(id)s
            )
            SELECT count(*), coalesce(sum(copies), 0)::bigint FROM shown""",
        job._asdict(),
    )
    groups, copies = cursor.fetchone()
    return groups, copies
