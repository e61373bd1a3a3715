"""What a worker reads and writes for one batch of a duplicates job."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.store.db.bulk import as_arrays, as_literal
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.members import GIVEN, IS_GIVEN, by_image, member
from vitrail.store.index import halfvec, keys

Side = Literal["own", "other"]

LAST_POSITION = 2**63 - 1

_KEYS_AT_ONCE = 10_000
_MEMBER = "image_id, position, own, other, representative"


class Member(NamedTuple):
    image_id: int
    position: int
    own: bool
    other: bool
    representative: int | None


class NextStep(NamedTuple):
    step: str
    representative: int | None = None


def waiting(cursor: Cursor, job: JobRow, after: int, limit: int) -> list[Member]:
    """The next members that wait for the job's step, by position."""
    force_index_scans(cursor)
    cursor.execute(
        f"""SELECT {_MEMBER} FROM duplicate_members
            WHERE job_id = %s AND step = %s AND position > %s ORDER BY position LIMIT %s""",
        [job.id, job.step, after, limit],
    )
    return cursor.rows(Member)


def move_on(cursor: Cursor, job: JobRow, steps: Mapping[int, NextStep]) -> int:
    """Returns how many members had not moved on already."""
    cursor.execute(
        f"""UPDATE duplicate_members
            SET step = ({GIVEN} ->> 0)::duplicate_step, representative = ({GIVEN} ->> 1)::bigint
            WHERE {IS_GIVEN} AND step::text = %(step)s""",
        job._asdict() | by_image(steps),
    )
    return cursor.rowcount


def members(cursor: Cursor, job: JobRow, ids: Sequence[int]) -> dict[int, Member]:
    force_index_scans(cursor)
    cursor.execute(
        f"SELECT {_MEMBER} FROM unnest(%(ids)s::bigint[]) wanted, LATERAL {member('wanted')} m",
        {"id": job.id, "ids": as_literal(ids)},
    )
    return {row[0]: Member._make(row) for row in cursor.fetchall()}


def latest_keys(
    cursor: Cursor,
    job: JobRow,
    limit: int,
    side: Side | None = None,
    *,
    after: int = 0,
    before: int = LAST_POSITION,
    collapsed: bool = False,
) -> NDArray[np.void]:
    """The last members between two positions, with their copy keys, in reverse order.

    `collapsed` includes those that have a representative.
    """
    force_index_scans(cursor)
    space = keys.active(cursor).copy
    fields = [("id", "i8"), ("position", "i8"), ("own", "?"), ("other", "?"), ("key", "f4", space.dimensions)]
    table, filled = np.empty(limit, np.dtype(fields, align=True)), 0
    while filled < limit:
        cursor.execute(
            f"""SELECT image_id, position, own, other, key FROM duplicate_members m, LATERAL (
                   SELECT halfvec_send(key) AS key FROM copy_keys
                   WHERE image_id = m.image_id AND version = %s OFFSET 0) k
               WHERE job_id = %s AND position > %s AND position < %s AND (representative IS NULL OR %s)
                   AND {side or "true"}
               ORDER BY position DESC LIMIT %s""",
            [space.version, job.id, after, before, collapsed, min(_KEYS_AT_ONCE, limit - filled)],
        )
        if not cursor.rowcount:
            break
        part = table[filled : filled + cursor.rowcount]
        part["id"], part["position"], part["own"], part["other"], packed = as_arrays(cursor)
        part["key"] = np.frombuffer(b"".join(packed), halfvec.layout(space.dimensions))["key"]  # type: ignore[arg-type]
        filled, before = filled + len(part), int(part["position"][-1])
    return table[:filled]
