"""Segments: HNSW indexes, each over one closed range of image ids.

Adding a key to an HNSW index costs as much as describing the image, so none is ever added to. New images
get higher ids and fall in the tail, which is scanned until a worker builds a segment over it. An index's name
says what it covers, so PostgreSQL's own catalog is the only record and a killed build cannot leave it wrong.
"""

from typing import NamedTuple

from vitrail.store.db import locks
from vitrail.store.db.database import Cursor
from vitrail.store.index.keys import Space

LAST_ID = 2**63 - 1

_LEAST_BUILD_BYTES = 256 * 2**20
_GRAPH_BYTES_PER_KEY = 750


class Segment(NamedTuple):
    after: int
    last: int
    keys: int
    """How many it held when it was built."""

    def covers(self, column: str = "image_id") -> str:
        return f"{column} > {self.after} AND {column} <= {self.last}"


class Layout(NamedTuple):
    segments: list[Segment]
    """End to end, from the first id on."""
    shrunken: list[Segment]
    """Those of them that seem to have lost many keys."""
    leftovers: list[Segment]
    """Broken off or replaced."""

    @property
    def tail(self) -> Segment:
        return Segment(self.segments[-1].last if self.segments else 0, LAST_ID, 0)


def _prefix(space: Space) -> str:
    return f"{space.table}_v{space.version}_"


def _name(space: Space, segment: Segment) -> str:
    return _prefix(space) + "_".join(map(str, segment))


def has_shrunk(segment: Segment, keys: float) -> bool:
    return keys < 0.7 * segment.keys


def layout(cursor: Cursor, space: Space) -> Layout:
    cursor.execute(
        """SELECT relname, indisvalid, reltuples FROM pg_index JOIN pg_class ON oid = indexrelid
           WHERE indrelid = %s::regclass AND relname ~ %s""",
        [space.table, rf"^{_prefix(space)}\d+_\d+_\d+$"],
    )
    indexes = [(Segment(*map(int, name.split("_")[-3:])), valid, keys) for name, valid, keys in cursor]
    found = Layout([], [], [])
    # Of those that start at one id, a merged one reaches further and a rebuilt one holds less.
    indexes.sort(key=lambda index: (index[0].after, -index[0].last, index[0].keys))
    for segment, valid, keys in indexes:
        if valid and segment.after == found.tail.after:
            found.segments.append(segment)
            if has_shrunk(segment, keys):
                found.shrunken.append(segment)
        else:
            found.leftovers.append(segment)
    return found


def count(cursor: Cursor, space: Space, within: Segment, at_most: int) -> Segment:
    """The segment of the first keys in a range, counted now."""
    cursor.execute(
        f"""SELECT coalesce(max(image_id), {within.after}), count(*) FROM (
                SELECT image_id FROM {space.table} WHERE version = {space.version} AND {within.covers()}
                ORDER BY image_id LIMIT {at_most}) first"""
    )
    ((last, keys),) = cursor.fetchall()
    return Segment(within.after, last, keys)


def newest_id(cursor: Cursor) -> int:
    cursor.execute("SELECT coalesce(max(id), 0) FROM images")
    return int(cursor.fetchall()[0][0])


def images_pour_in(cursor: Cursor) -> bool:
    """More than 20 images a second have come lately."""
    cursor.execute(
        """SELECT FROM (SELECT created_at FROM images ORDER BY id DESC OFFSET 200 LIMIT 1) recent
           WHERE created_at > now() - interval '10 seconds'"""
    )
    return bool(cursor.rowcount)


def _build_bytes(cursor: Cursor) -> int:
    cursor.execute("SELECT pg_size_bytes(current_setting('maintenance_work_mem'))")
    return max(int(cursor.fetchall()[0][0]), _LEAST_BUILD_BYTES)


def largest(cursor: Cursor, space: Space) -> int:
    """The most keys whose graph can be built in memory. On disk it would take many times longer."""
    return _build_bytes(cursor) // (2 * space.dimensions + _GRAPH_BYTES_PER_KEY)


def try_lock(session: Cursor) -> bool:
    """Become the one connection that builds and drops segments, unless another is."""
    return locks.try_for_session(session, locks.Lock.INDEX_BUILD)


def build(session: Cursor, space: Space, segment: Segment) -> None:
    """Blocks neither reads nor writes."""
    session.execute(f"SET maintenance_work_mem = {_build_bytes(session) // 1024}")
    # One core is left to searches, and parallel builds can overflow before pgvector 0.8.2.
    session.execute("SET max_parallel_maintenance_workers = 0; SET statement_timeout = 0")
    session.execute(
        f"""CREATE INDEX CONCURRENTLY {_name(space, segment)} ON {space.table}
            USING hnsw (({space.column}) {space.operator_class})
            WHERE version = {space.version} AND {segment.covers()}"""
    )


def drop(session: Cursor, space: Space, segment: Segment) -> None:
    session.execute(f"DROP INDEX CONCURRENTLY {_name(space, segment)}")
