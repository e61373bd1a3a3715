"""Stored integral classifications, each a few arrays that are read in slices."""

import struct
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from psycopg2.extras import Json

from vitrail.errors import NotFoundError
from vitrail.store.db.bulk import copy_binary
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import jobs
from vitrail.store.jobs.jobs import Kind, NewJob

_KEPT = 8
"""Rankings of one collection. Older ones serve those who are still paging through them."""


class RankingRow(NamedTuple):
    id: int
    revision: int
    ranked_at: datetime
    classes: list[dict[str, Any]]


def get(cursor: Cursor, collection_id: int, ranking_id: int) -> RankingRow:
    cursor.execute(
        "SELECT * FROM rankings WHERE id = %s AND collection_id = %s AND ranked_at IS NOT NULL",
        [ranking_id, collection_id],
    )
    if found := cursor.row(RankingRow):
        return found
    raise NotFoundError("no_ranking", "That ranking is no longer kept. Ask for the table again.")


def latest(cursor: Cursor, collection_id: int, cut: object) -> RankingRow | None:
    cursor.execute(
        """SELECT * FROM rankings WHERE collection_id = %s AND cut = %s AND ranked_at IS NOT NULL
           ORDER BY ranked_at DESC LIMIT 1""",
        [collection_id, Json(cut)],
    )
    return cursor.row(RankingRow)


def want(cursor: Cursor, collection_id: int, cut: object) -> None:
    """Ask the workers for a ranking. Looking first avoids a wait for the worker that may be making it."""
    cursor.execute(
        """INSERT INTO rankings (collection_id, cut) SELECT id, %(cut)s FROM collections
           WHERE id = %(id)s AND NOT EXISTS (
               SELECT FROM rankings WHERE collection_id = %(id)s AND cut = %(cut)s AND ranked_at IS NULL)
           FOR KEY SHARE ON CONFLICT DO NOTHING""",
        {"id": collection_id, "cut": Json(cut)},
    )
    if cursor.rowcount:
        jobs.ensure(cursor, NewJob(Kind.RANKING, collection_id, "ranking", collection_id, urgent=True))


def wanted(cursor: Cursor, collection_id: int) -> dict[str, Any] | None:
    """The cut that has waited longest."""
    cursor.execute(
        "SELECT cut FROM rankings WHERE collection_id = %s AND ranked_at IS NULL ORDER BY id LIMIT 1",
        [collection_id],
    )
    return next((cut for (cut,) in cursor), None)


def save(
    cursor: Cursor,
    collection_id: int,
    cut: object,
    revision: int,
    classes: object,
    arrays: Iterable[tuple[str, bytes]],
) -> RankingRow | None:
    """Store a ranking, which meets the request for it. Nothing is stored for a collection that is gone."""
    values = {"id": collection_id, "cut": Json(cut), "revision": revision, "classes": Json(classes)}
    cursor.execute(
        """INSERT INTO rankings (collection_id, cut, revision, ranked_at, classes)
           SELECT id, %(cut)s, %(revision)s, now(), %(classes)s FROM collections WHERE id = %(id)s
           FOR KEY SHARE RETURNING *""",
        values,
    )
    if not (ranking := cursor.row(RankingRow)):
        return None
    for name, entries in arrays:
        copy_binary(cursor, "ranking_arrays", [(struct.pack("!q", ranking.id), name.encode(), entries)])
    cursor.execute(
        f"""DELETE FROM rankings WHERE id = ANY(ARRAY(
                SELECT id FROM rankings WHERE collection_id = %(id)s AND CASE
                    WHEN ranked_at IS NULL THEN cut = %(cut)s
                    ELSE id IN (SELECT id FROM rankings WHERE collection_id = %(id)s AND ranked_at IS NOT NULL
                                ORDER BY id DESC OFFSET {_KEPT}) END
                FOR UPDATE SKIP LOCKED))""",
        values,
    )
    return ranking


def read(cursor: Cursor, ranking_id: int, name: str, starts: Sequence[int], length: int) -> bytes:
    """`length` bytes of an array from each of `starts`, joined."""
    cursor.execute(
        """SELECT string_agg(substring(entries FROM start + 1 FOR %s), '' ORDER BY turn)
           FROM ranking_arrays, unnest(%s::int[]) WITH ORDINALITY wanted (start, turn)
           WHERE ranking_id = %s AND name = %s""",
        [length, list(starts), ranking_id, name],
    )
    return bytes(cursor.fetchall()[0][0] or b"")
