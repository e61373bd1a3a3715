"""Finding and counting the images that lack something which is computed after they are indexed.

A pass records the catalog's revision as it begins, and nothing is pending while that revision stands.
A pass over the whole index also records the last image, so that the next one reads only newer ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

from vitrail.store.catalog import images
from vitrail.store.db import locks
from vitrail.store.db.database import Cursor
from vitrail.store.jobs.jobs import Kind

_ALWAYS_COUNTED = 20_000  # A smaller index is counted anew for each request.


class Backfill(NamedTuple):
    kind: Kind
    subject: int
    lacks: str
    """An SQL condition on a row of `images`. If it can become true again for an image, call `forget` then."""
    collections: Sequence[int] | None = None
    """Only the images that these hold, or else all."""

    @property
    def condition(self) -> str:
        if self.collections is None:
            return f"({self.lacks})"
        listed = ",".join(map(str, sorted(self.collections)))
        return f"""({self.lacks}) AND EXISTS (
            SELECT FROM list_rows WHERE image_id = images.id AND collection_id = ANY('{{{listed}}}'))"""


class _Progress(NamedTuple):
    done_revision: str | None = None
    done_last_id: int = 0
    pending: int | None = None
    age: float | None = None


def is_complete(cursor: Cursor, backfill: Backfill) -> bool:
    return _progress(cursor, backfill).done_revision == _revision(cursor, backfill)


def pending(cursor: Cursor, backfill: Backfill, *, fresher: float = 1) -> int:
    """How many images lack it. In a large index the count may be a minute old, or more at many millions."""
    progress = _progress(cursor, backfill)
    if progress.done_revision == _revision(cursor, backfill):
        return 0
    size = images.rough_count(cursor)
    large = size >= _ALWAYS_COUNTED
    if large and progress.pending and (progress.age or 0) < max(60, size / 50_000) / fresher:
        return progress.pending
    cursor.execute(f"SELECT count(*) FROM images WHERE id > {progress.done_last_id} AND {backfill.condition}")
    count = int(cursor.fetchone()[0])
    if large:
        _record(cursor, backfill, "pending = %s, counted_at = now()", count)
    return count


def lacking(cursor: Cursor, backfill: Backfill, after: int, limit: int) -> list[int]:
    after = max(after, _progress(cursor, backfill).done_last_id)
    cursor.execute(
        f"SELECT id FROM images WHERE id > {after} AND {backfill.condition} ORDER BY id LIMIT {limit}"
    )
    return [image_id for (image_id,) in cursor]


def still_lacking(cursor: Cursor, backfill: Backfill, image_ids: Sequence[int]) -> list[int]:
    """Those that exist and lack it. They stay locked, so that nobody else adds it or deletes them."""
    images.block_deletes(cursor)
    listed = f"""id = ANY('{{{",".join(map(str, image_ids))}}}')"""
    cursor.execute(f"SELECT FROM images WHERE {listed} ORDER BY id FOR NO KEY UPDATE")
    cursor.execute(f"SELECT id FROM images WHERE {listed} AND {backfill.condition} ORDER BY id")
    return [image_id for (image_id,) in cursor]


def begin(cursor: Cursor, backfill: Backfill) -> None:
    """Begin a pass. Commit at once, as crawls may wait for this transaction."""
    # Images commit out of order, so the last id means something only while nobody is adding any.
    # In chosen collections it never does: an old image can join them.
    settled = backfill.collections is None and locks.try_hold(cursor, locks.Lock.CATALOG)
    last_id = images.last_id(cursor) if settled else 0
    _record(cursor, backfill, "began_revision = %s, began_last_id = %s", _revision(cursor, backfill), last_id)


def end(cursor: Cursor, backfill: Backfill) -> None:
    changes = "done_revision = began_revision, done_last_id = greatest(done_last_id, began_last_id)"
    _record(cursor, backfill, f"{changes}, pending = NULL")


def forget(cursor: Cursor, kind: Kind, subject: int) -> None:
    """The next pass looks at every image again."""
    cursor.execute("DELETE FROM backfills WHERE kind = %s AND subject = %s", [kind, subject])


def set_remaining(cursor: Cursor, backfill: Backfill, count: int) -> None:
    """Keep the job's total true while crawls bring more images."""
    cursor.execute(
        "UPDATE jobs SET total = done + %s WHERE kind = %s AND subject = %s AND parallel",
        [count, backfill.kind, backfill.subject],
    )


def _revision(cursor: Cursor, backfill: Backfill) -> str:
    chosen = None if backfill.collections is None else list(backfill.collections)
    cursor.execute(
        """SELECT md5(coalesce(string_agg(id || ':' || revision, ' ' ORDER BY id), '')) FROM collections
           WHERE coalesce(id = ANY(%s::integer[]), true)""",
        [chosen],
    )
    return str(cursor.fetchone()[0])


def _progress(cursor: Cursor, backfill: Backfill) -> _Progress:
    cursor.execute(
        """SELECT *, extract(epoch FROM now() - counted_at)::float8 AS age FROM backfills
           WHERE kind = %s AND subject = %s AND definition = %s""",
        [backfill.kind, backfill.subject, backfill.condition],
    )
    return cursor.row(_Progress) or _Progress()


def _record(cursor: Cursor, backfill: Backfill, changes: str, *values: object) -> None:
    """What was recorded under another definition is dropped first."""
    row = [backfill.kind, backfill.subject, backfill.condition]
    cursor.execute(
        f"""DELETE FROM backfills WHERE kind = %s AND subject = %s AND definition <> %s;
            INSERT INTO backfills (kind, subject, definition) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING;
            UPDATE backfills SET {changes} WHERE kind = %s AND subject = %s AND definition = %s""",
        [*row, *row, *values, *row],
    )
