"""What a worker reads and writes for one batch of a duplicates job."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.members import BEST_FIRST, GIVEN, IS_GIVEN, by_image, member
from vitrail.store.index import halfvec, keys

Pair = tuple[int, int]
"""Two image ids, the lower first."""

_KEYS_AT_ONCE = 10_000
_MEMBER = "image_id, turn, own, other, twin_of"


class Member(NamedTuple):
    image_id: int
    turn: int
    own: bool
    other: bool
    twin_of: int | None


class Outcome(NamedTuple):
    step: str
    twin_of: int | None = None
    best_id: int | None = None


def waiting(cursor: Cursor, job: JobRow, after: int, limit: int) -> list[Member]:
    """The next members that wait for the job's step, by turn."""
    force_index_scans(cursor)
    cursor.execute(
        f"""SELECT {_MEMBER} FROM duplicate_members
            WHERE job_id = %s AND step = %s AND turn > %s ORDER BY turn LIMIT %s""",
        [job.id, job.step, after, limit],
    )
    return cursor.rows(Member)


def save_outcomes(cursor: Cursor, job: JobRow, outcomes: Mapping[int, Outcome]) -> set[int]:
    """Returns the members that have moved on."""
    cursor.execute(
        f"""UPDATE duplicate_members
            SET (step, twin_of, best_id, listed) = (
                SELECT (given ->> 0)::duplicate_step, coalesce((given ->> 1)::bigint, twin_of),
                    coalesce((given ->> 2)::bigint, best_id),
                    listed AND ((given ->> 2)::bigint = best_id) IS NOT FALSE
                FROM (SELECT {GIVEN} AS given) outcome)
            WHERE {IS_GIVEN} AND %(step)s IN (step::text, 'grouping') RETURNING image_id""",
        job._asdict() | by_image(outcomes),
    )
    return {image_id for (image_id,) in cursor}


def members(cursor: Cursor, job: JobRow, ids: Sequence[int]) -> dict[int, Member]:
    force_index_scans(cursor)
    cursor.execute(
        f"SELECT {_MEMBER} FROM unnest(%(ids)s::bigint[]) wanted, LATERAL {member('wanted')} m",
        {"id": job.id, "ids": list(ids)},
    )
    return {row.image_id: Member._make(row) for row in cursor.fetchall()}


def family(cursor: Cursor, job: JobRow, head: int) -> list[Member]:
    """Best first."""
    force_index_scans(cursor)
    cursor.execute(
        f"""SELECT {_MEMBER} FROM duplicate_members,
                LATERAL (SELECT * FROM images WHERE id = image_id OFFSET 0) image
            WHERE family = %s AND job_id + 0 = %s ORDER BY {BEST_FIRST}""",
        [head, job.id],
    )
    return list(map(Member._make, cursor))


def verdicts(cursor: Cursor, job: JobRow, ids: Sequence[int]) -> dict[Pair, bool]:
    """For each compared pair that has one of these images, whether they are copies."""
    force_index_scans(cursor)
    cursor.execute(
        """SELECT low, high, copies FROM unnest(%(ids)s::bigint[]) wanted, LATERAL (
               SELECT * FROM duplicate_pairs WHERE low = wanted UNION ALL
               SELECT * FROM duplicate_pairs WHERE high = wanted OFFSET 0
           ) pair WHERE job_id = %(id)s""",
        {"id": job.id, "ids": list(ids)},
    )
    return {(low, high): copies for low, high, copies in cursor}


def add_verdicts(cursor: Cursor, job: JobRow, found: Mapping[Pair, bool]) -> None:
    if found:
        cursor.execute(
            """INSERT INTO duplicate_pairs (job_id, low, high, copies)
               SELECT %s, * FROM unnest(%s::bigint[], %s::bigint[], %s::bool[]) given (low, high, copies)
               WHERE (SELECT count(*) FROM images WHERE id IN (low, high)) = 2
               ON CONFLICT (low, high, job_id) DO UPDATE SET copies = true WHERE excluded.copies""",
            [job.id, *as_arrays((*pair, copies) for pair, copies in found.items())],
        )


def latest_keys(cursor: Cursor, job: JobRow, before: int, limit: int, *, twins: bool) -> NDArray[np.void]:
    """The members whose turns came last before this one, with their copy keys, in reverse order."""
    force_index_scans(cursor)
    space = keys.active(cursor).copy
    fields = [("id", "i8"), ("turn", "i8"), ("own", "?"), ("other", "?"), ("key", "f4", space.dimensions)]
    table, filled = np.empty(limit, np.dtype(fields, align=True)), 0
    while filled < limit:
        cursor.execute(
            """SELECT image_id, turn, own, other, key FROM duplicate_members m, LATERAL (
                   SELECT halfvec_send(key) AS key FROM copy_keys
                   WHERE image_id = m.image_id AND version = %s OFFSET 0) k
               WHERE job_id = %s AND turn < %s AND (twin_of IS NULL OR %s) ORDER BY turn DESC LIMIT %s""",
            [space.version, job.id, before, twins, min(_KEYS_AT_ONCE, limit - filled)],
        )
        if not cursor.rowcount:
            break
        part = table[filled : filled + cursor.rowcount]
        part["id"], part["turn"], part["own"], part["other"], packed = as_arrays(cursor)
        part["key"] = np.frombuffer(b"".join(packed), halfvec.layout(space.dimensions))["key"]  # type: ignore[arg-type]
        filled, before = filled + len(part), int(part["turn"][-1])
    return table[:filled]
