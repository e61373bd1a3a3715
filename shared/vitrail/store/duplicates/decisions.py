"""What people decided in review.

"Not a duplicate" is a fact about the files and holds everywhere. The other decisions hold in the collection
where they were made, except that all scratch collections share theirs.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from vitrail.store.db.database import Cursor
from vitrail.store.duplicates import changes
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.members import member

Kind = Literal["keep", "not_duplicate", "accept"]

_SCOPE = "CASE WHEN NOT %(is_scratch)s THEN %(collection_id)s END"
_APPLIES = f"(kind = 'not_duplicate' OR collection_id IS NOT DISTINCT FROM {_SCOPE})"
_IN_JOB = f"{_APPLIES} AND EXISTS {member('images.id')}"
_FROM = "duplicate_decisions d JOIN images USING (digest)"
_SELECT = f"""SELECT d.id, kind, images.id AS image_id, url, decided_at,
                  ARRAY(SELECT id FROM images WHERE digest = ANY(others)) AS others,
                  ARRAY(SELECT id FROM images WHERE digest = ANY(replaced)) AS replaced
              FROM {_FROM}"""


class NewDecision(NamedTuple):
    kind: Kind
    image_id: int
    others: Collection[int]
    replaced: Collection[int] = ()
    url: str | None = None


class DecisionRow(NamedTuple):
    id: int
    kind: Kind
    image_id: int
    others: list[int]
    """The other images that it is about."""
    replaced: list[int]
    """Those of them that go for the image to keep."""
    url: str | None
    """The hash of the URL to keep."""
    decided_at: datetime


def add(cursor: Cursor, job: JobRow, decision: NewDecision) -> DecisionRow:
    ids = {"others": list(decision.others), "replaced": list(decision.replaced)}
    cursor.execute(
        f"""INSERT INTO duplicate_decisions (collection_id, kind, digest, url, others, replaced)
            SELECT CASE WHEN %(kind)s <> 'not_duplicate' THEN {_SCOPE} END, %(kind)s, digest, %(url)s,
                ARRAY(SELECT digest FROM images WHERE id = ANY(%(others)s::bigint[])),
                ARRAY(SELECT digest FROM images WHERE id = ANY(%(replaced)s::bigint[]))
            FROM images WHERE id = %(image_id)s RETURNING id, digest""",
        job._asdict() | decision._asdict() | ids,
    )
    decision_id, digest = cursor.fetchone()
    changes.add(cursor, digest)
    cursor.execute(f"{_SELECT} WHERE d.id = %s", [decision_id])
    return cursor.rows(DecisionRow)[0]


def delete(cursor: Cursor, job: JobRow, decision_id: int) -> DecisionRow | None:
    """None unless it applies to one of the job's images."""
    cursor.execute(
        f"{_SELECT} WHERE d.id = %(decision)s AND {_IN_JOB} FOR UPDATE OF d",
        job._asdict() | {"decision": decision_id},
    )
    if decision := cursor.row(DecisionRow):
        cursor.execute("DELETE FROM duplicate_decisions WHERE id = %s RETURNING digest", [decision_id])
        changes.add(cursor, cursor.fetchone().digest)
    return decision


def about(cursor: Cursor, job: JobRow, ids: Sequence[int]) -> list[DecisionRow]:
    """Oldest first."""
    cursor.execute(
        f"""SELECT d.* FROM unnest(%(ids)s::bigint[]) wanted,
                LATERAL ({_SELECT} WHERE images.id = wanted AND {_APPLIES} OFFSET 0) d ORDER BY id""",
        job._asdict() | {"ids": list(ids)},
    )
    return cursor.rows(DecisionRow)


def newest(cursor: Cursor, job: JobRow, before: float | None, limit: int) -> list[DecisionRow]:
    cursor.execute(
        f"{_SELECT} WHERE (d.id < %(before)s) IS NOT FALSE AND {_IN_JOB} ORDER BY d.id DESC LIMIT %(limit)s",
        job._asdict() | {"before": before, "limit": limit},
    )
    return cursor.rows(DecisionRow)
