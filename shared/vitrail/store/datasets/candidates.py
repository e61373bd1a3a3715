"""The rows that pass a data set's filters, with all that decides whether they go in. They may be millions."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vitrail import disk
from vitrail.store.catalog import flags
from vitrail.store.catalog.selection import Selection
from vitrail.store.db.database import Cursor

Column: TypeAlias = NDArray[np.int64]


class Candidates(NamedTuple):
    """A column each, in the order of the lists. Rows that say the same of one image count once."""

    crawl_id: Column
    position: Column
    image_id: Column
    size: Column
    """The size to write, or 0 if no copy of that size is kept."""
    content: Column
    """A hash of the image and of all that its row says."""
    digest: Column
    """The start of the image's digest."""
    lot: Column
    """A hash of that and the seed."""
    item: Column
    """A hash, or 0."""
    flagged: Column
    unchecked: Column
    """It came after a duplicates job had run."""
    leaked: Column
    component: Column
    """An image that confirmed pairs connect it with."""
    best: Column
    picture: Column
    """The same for images of which one is enough."""
    rank: Column
    """Among those, the lowest goes in."""


class Question(NamedTuple):
    size: int | None
    seed: int
    drop_variants: bool
    duplicates_job: int | None
    leak_jobs: Sequence[int]


def _hash(value: str) -> str:
    return f"('x' || left(md5({value}), 16))::bit(64)::bigint"


def _member(image_id: str, job_id: str) -> str:
    return f"""(SELECT * FROM duplicate_members
                WHERE {job_id} IS NOT NULL AND image_id = {image_id} AND job_id + 0 = {job_id}
                    AND step = 'done' OFFSET 0)"""


_SIZE = "coalesce(%(size)s, crawls.keep_images, kept.size)"
_COLUMNS = {
    "size": f"CASE WHEN kept.size >= {_SIZE} AND NOT kept.lost THEN {_SIZE} ELSE 0 END",
    "content": _hash("concat_ws(' ', i.digest, r.url, r.item, r.metadata)"),
    "digest": "('x' || encode(substr(i.digest, 1, 8), 'hex'))::bit(64)::bigint",
    "lot": _hash("i.digest || int8send(%(seed)s::bigint)"),
    "item": f"coalesce({_hash('r.item')}, 0)",
    "flagged": f"(({flags.has_any(['any'])}) IS TRUE)::int",
    "unchecked": """(%(duplicates_job)s IS NOT NULL AND m.image_id IS NULL
                     OR coalesce(leaks.checked, 0) < cardinality(%(leak_jobs)s::int[]))::int""",
    "leaked": "(leaks.found IS TRUE)::int",
    "component": "coalesce(m.component, i.id)",
    "best": "coalesce(m.best_id, i.id)",
    "picture": """coalesce(CASE WHEN %(drop_variants)s AND original.review IS DISTINCT FROM 'kept'
                                THEN m.best_id END, m.duplicate_of, i.id)""",
    # What the job keeps comes first. Where filters have taken that away, the largest of the rest stands in.
    "rank": """(m.duplicate_of IS NOT NULL)::int::bigint * 2 ^ 50 + (m.best_id <> i.id IS TRUE)::int * 2 ^ 49
               - 2 * i.width::bigint * i.height - (md5(r.url) = m.kept_url IS TRUE)::int""",
}


def read(cursor: Cursor, selection: Selection, question: Question) -> Candidates:
    columns = ", ".join(f"({_COLUMNS.get(name) or f'r.{name}'})::bigint" for name in Candidates._fields)
    # A local file has one description, its latest. A URL may have several, such as five captions.
    same = """r.image_id, r.url_digest,
              CASE WHEN r.host <> '' THEN md5(concat_ws(' ', r.item, r.metadata)) END"""
    query = f"""
        SELECT {columns} FROM (
            SELECT DISTINCT ON ({same}) r.* FROM list_rows r JOIN images i ON i.id = r.image_id
            WHERE {selection.row_condition} AND {selection.image_condition}
            ORDER BY {same}, r.outcome <> 'indexed', r.crawl_id DESC, r.position) r
        JOIN images i ON i.id = r.image_id
        JOIN crawls ON crawls.id = r.crawl_id
        LEFT JOIN kept_images kept ON kept.image_id = i.id
        LEFT JOIN LATERAL {_member("i.id", "%(duplicates_job)s::int")} m ON true
        LEFT JOIN LATERAL {_member("coalesce(m.duplicate_of, i.id)", "%(duplicates_job)s::int")} original
            ON true
        LEFT JOIN LATERAL (
            SELECT count(*) AS checked, bool_or(best.other) AS found FROM unnest(%(leak_jobs)s::int[]) job,
                LATERAL {_member("i.id", "job")} mine, LATERAL {_member("mine.best_id", "job")} best
        ) leaks ON true
        ORDER BY r.crawl_id, r.position"""
    values = selection.values | question._replace(leak_jobs=list(question.leak_jobs))._asdict()
    with disk.temporary_file() as file:
        cursor.execute("SET LOCAL statement_timeout = 0; SET LOCAL jit = off")
        cursor.copy_expert(cursor.mogrify(f"COPY ({query}) TO STDOUT (FORMAT binary)", values), file)
        file.seek(19)  # Past the header. Each row has a count of fields, and each field a length.
        field = np.dtype([("length", ">i4"), ("value", ">i8")])
        row = np.dtype([("count", ">i2"), ("fields", field, len(Candidates._fields))])
        table = np.frombuffer(file.read(), row, cursor.rowcount)["fields"]["value"]
    return Candidates(*(column.astype(np.int64) for column in table.T))


def collections_of(cursor: Cursor, selection: Selection) -> list[str]:
    """The collections that have a passing row."""
    cursor.execute(
        f"""SELECT name FROM collections WHERE EXISTS (
                SELECT FROM list_rows r JOIN images i ON i.id = r.image_id
                WHERE r.crawl_id = ANY(ARRAY(SELECT id FROM crawls WHERE collection_id = collections.id))
                    AND {selection.row_condition} AND {selection.image_condition}) ORDER BY name""",
        selection.values,
    )
    return [name for (name,) in cursor]


def pending_urls(cursor: Cursor, selection: Selection) -> int:
    """Of unfinished crawls that could still add to the selection."""
    cursor.execute(
        """SELECT coalesce(sum(pending), 0) FROM crawls
           WHERE state IN ('running', 'paused') AND NOT rekey
               AND collection_id = coalesce(%s, collection_id) AND id = coalesce(%s, id)""",
        [selection.values.get("collection"), selection.values.get("crawl")],
    )
    return int(cursor.fetchone()[0])
