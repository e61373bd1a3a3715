"""The images of a duplicates job, as a whole. The caller holds the job's lock.

A job's rows arrive at once, before any statistics. `job_id + 0` keeps the planner from reading them all to
find one.
"""

import json
from collections.abc import Collection, Mapping, Sequence

from vitrail.store.db.database import Cursor
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.index import keys

# Up to this size, or twice that of the job's own collection, the other side is searched from as well.
_SMALL_OTHER_SIDE = 2_000

LARGEST_FIRST = "other DESC, width::bigint * height DESC, bytes DESC, id"
"""The order of images that no verdict ranks, over members and their images."""

# A row whose refresh failed still holds its old image, but no other row may go for its sake.
HAS_IMAGE = "outcome IN ('indexed', 'pending') AND image_id IS NOT NULL"

# A look-up by image in place of a join, which the planner may turn the wrong way round and make quadratic.
GIVEN = "%(given)s::jsonb -> image_id::text"
IS_GIVEN = "image_id = ANY(%(ids)s::bigint[]) AND job_id + 0 = %(id)s"

_UNGROUPED = "duplicate_of = NULL, reason = NULL, review = NULL, kept_url = NULL, listed = false"


def by_image(values: Mapping[int, object]) -> dict[str, object]:
    """The parameters of GIVEN and IS_GIVEN."""
    return {"given": json.dumps(values), "ids": list(values)}


def rows_of(image_id: str, collection_id: str) -> str:
    """An image's rows in a collection, as a table. OFFSET 0 keeps it a look-up of that image."""
    condition = f"image_id = {image_id} AND collection_id + 0 = {collection_id} AND {HAS_IMAGE}"
    return f"(SELECT * FROM list_rows WHERE {condition} OFFSET 0)"


def member(image_id: str) -> str:
    """The job's member for an image, as a table to join laterally."""
    return f"(SELECT * FROM duplicate_members WHERE image_id = {image_id} AND job_id + 0 = %(id)s OFFSET 0)"


IN_OWN = f"EXISTS {rows_of('m.image_id', '%(collection_id)s')}"
"""Whether the job's collection holds the member `m` now."""
IN_OTHER = f"EXISTS {rows_of('m.image_id', '%(against_id)s')}"

_URLS = f"(SELECT count(DISTINCT url_digest) FROM {rows_of('m.image_id', '%(collection_id)s')} r)"
_HAS_NEW_URL = f"""EXISTS (
    SELECT FROM {rows_of("m.image_id", "%(against_id)s")} r WHERE NOT EXISTS (
        SELECT FROM duplicate_findings f WHERE (f.image_id, f.job_id, f.collection_id, f.url_digest)
            = (m.image_id, m.job_id, r.collection_id, r.url_digest) OFFSET 0))"""
_LOST_REPRESENTATIVE = f"""representative IS NOT NULL AND NOT EXISTS (
    SELECT FROM {member("m.representative")} earlier WHERE earlier.position < m.position)"""


def enroll(cursor: Cursor, job: JobRow, arrivals: Sequence[int] | None = None) -> int:
    """Make the members match the collections, and count the newcomers that must be checked.

    With `arrivals`, only those images are looked at.
    """
    version = keys.active(cursor).copy.version
    values = job._asdict() | {"small": _SMALL_OTHER_SIDE, "version": version, "ids": arrivals}
    whole = arrivals is None
    chosen = "job_id = %(id)s" if whole else IS_GIVEN
    changed = f"own AND urls <> {_URLS} OR component IS NOT NULL AND {_HAS_NEW_URL}" if whole else "true"
    cursor.execute(
        f"""WITH gone AS (
                DELETE FROM duplicate_members m
                WHERE {chosen} AND (own, other) <> ({IN_OWN}, {IN_OTHER}) RETURNING *
            ), counted AS ({_count("gone", "-")})
            INSERT INTO duplicate_changes (job_id, image_id, component)
            SELECT job_id, image_id, component FROM gone WHERE component IS NOT NULL;
            UPDATE duplicate_members m SET step = 'linking'
            WHERE {chosen} AND (step = 'grouping' OR step = 'done' AND ({changed}))""",
        values,
    )
    sides = "IN (%(collection_id)s, %(against_id)s)"
    rows = (
        f"collection_id {sides}"
        if whole
        else f"image_id = ANY(%(ids)s::bigint[]) AND collection_id + 0 {sides}"
    )
    # New images on the job's own side search the other side, so a large one need not search in a first run.
    cursor.execute(
        f"""WITH holding AS MATERIALIZED (
                SELECT image_id AS id, bool_or(collection_id = %(collection_id)s) AS own,
                    bool_or(collection_id <> %(collection_id)s) AS other
                FROM list_rows WHERE {rows} AND {HAS_IMAGE} GROUP BY image_id
            ), sides AS MATERIALIZED (
                SELECT count(*) FILTER (WHERE NOT own) <= greatest(%(small)s, 2 * count(*) FILTER (WHERE own))
                        AS is_small,
                    EXISTS (SELECT FROM duplicate_members WHERE job_id = %(id)s AND own) AS is_rerun
                FROM holding
            ), woken AS (
                UPDATE duplicate_members SET step = 'collapsing', searches = true, position = DEFAULT
                WHERE {whole} AND job_id = %(id)s AND NOT searches AND (SELECT is_small FROM sides)
                RETURNING searches
            ), added AS (
                INSERT INTO duplicate_members (image_id, job_id, own, other, searches, best_id, step)
                SELECT id, %(id)s, own, other, searches, CASE WHEN NOT searches THEN id END,
                    CASE WHEN searches THEN 'collapsing' ELSE 'done' END::duplicate_step
                FROM sides, holding, LATERAL (
                    SELECT width, height, bytes, own OR is_small OR is_rerun AS searches
                    FROM images WHERE id = holding.id OFFSET 0) image
                WHERE NOT EXISTS {member("holding.id")} AND EXISTS (
                    SELECT FROM copy_keys WHERE image_id = holding.id AND version = %(version)s OFFSET 0)
                ORDER BY {LARGEST_FIRST} RETURNING searches, own, other
            ), counted AS ({_count("added", "+")})
            SELECT count(*) FROM (TABLE woken UNION ALL SELECT searches FROM added) queued WHERE searches""",
        values,
    )
    return int(cursor.fetchone().count)


def _count(members: str, sign: str) -> str:
    return f"""UPDATE duplicate_jobs SET (images, own_images, other_images) = (
                   SELECT images {sign} count(*), own_images {sign} count(*) FILTER (WHERE own),
                       other_images {sign} count(*) FILTER (WHERE other) FROM {members})
               WHERE id = %(id)s"""


def reopen_orphans(cursor: Cursor, job: JobRow) -> int:
    """Check again the members whose representative or kept image has gone, or has come back as a newcomer."""
    among = "step = 'linking'" if job.is_update else "true"
    cursor.execute(
        f"""UPDATE duplicate_members m
            SET step = 'collapsing', position = DEFAULT, searches = true, representative = NULL,
                best_id = NULL, {_UNGROUPED}
            WHERE job_id = %(id)s AND {among} AND (
                {_LOST_REPRESENTATIVE}
                OR best_id <> image_id AND NOT EXISTS {member("m.best_id")}
                OR duplicate_of IS NOT NULL AND NOT EXISTS {member("m.duplicate_of")})""",
        job._asdict(),
    )
    return cursor.rowcount


def queue_orphans(cursor: Cursor, job: JobRow, ids: Collection[int]) -> None:
    """A watch must look again at those of the members for which no other searches any more."""
    cursor.execute(
        f"""INSERT INTO duplicate_arrivals (job_id, image_id)
            SELECT job_id, image_id FROM duplicate_members m WHERE {IS_GIVEN} AND {_LOST_REPRESENTATIVE}""",
        {"id": job.id, "ids": list(ids)},
    )


def any_waiting(cursor: Cursor, job_id: int, step: str) -> bool:
    cursor.execute(
        "SELECT FROM duplicate_members WHERE job_id = %s AND step = %s ORDER BY position LIMIT 1",
        [job_id, step],
    )
    return bool(cursor.rowcount)


def count_waiting(cursor: Cursor, job_id: int, step: str) -> int:
    cursor.execute("SELECT count(*) FROM duplicate_members WHERE job_id = %s AND step = %s", [job_id, step])
    return int(cursor.fetchone().count)


def reopen_components(cursor: Cursor, job: JobRow) -> None:
    """A component may have come apart, and its other members must not go on naming it."""
    cursor.execute(
        """UPDATE duplicate_members SET step = 'linking'
           WHERE job_id + 0 = %(id)s AND step = 'done' AND component = ANY(ARRAY(
               SELECT component FROM duplicate_members WHERE job_id = %(id)s AND step = 'linking'
                   AND component + 0 IS NOT NULL))""",
        job._asdict(),
    )


def open_components(cursor: Cursor, job: JobRow, components: Mapping[int, int]) -> None:
    """Queue each component that has a newly checked member, under its lowest id.

    A member in none is done, unless it has several URLs, is on both sides, or is the subject of a decision.
    """
    cursor.execute(
        f"""SELECT image_id, own AND (other OR {_URLS} > 1 OR EXISTS (
                    SELECT FROM duplicate_decisions
                    WHERE digest = (SELECT digest FROM images WHERE id = image_id) OFFSET 0))
            FROM duplicate_members m WHERE job_id = %(id)s AND step = 'linking'""",
        job._asdict(),
    )
    queued = {id_: components.get(id_, id_) for id_, by_itself in cursor if by_itself or id_ in components}
    changed = set(queued.values())
    queued |= {image_id: head for image_id, head in components.items() if head in changed}
    cursor.execute(
        f"""UPDATE duplicate_members
            SET component = ({GIVEN})::bigint,
                step = CASE ({GIVEN})::bigint WHEN image_id THEN 'grouping' ELSE 'linking' END::duplicate_step
            WHERE {IS_GIVEN};
            UPDATE duplicate_members
            SET step = 'done', component = NULL, urls = 1, best_id = image_id, {_UNGROUPED}
            WHERE job_id = %(id)s AND step = 'linking' AND {GIVEN} IS NULL""",
        job._asdict() | by_image(queued),
    )
