"""The keys nearest to a query, among the images that pass some filters."""

import math
from typing import NamedTuple

from vitrail.store.catalog.selection import Selection
from vitrail.store.db.database import Cursor
from vitrail.store.index import segments
from vitrail.store.index.keys import Space, as_stored
from vitrail.store.index.segments import Segment
from vitrail.vision.key import Key

NARROW = 2_000
"""Up to this many passing images are compared one by one, without a look at any index."""

_LEAST_TAKEN = 100  # A graph yields its keys only roughly in order, so more are taken than asked for.
_LEAST_PASSING = 80  # Under a filter fewer will do, as they stand for a longer walk.
_WIDEST_BEAM = 1_000  # pgvector's limit
_STEP_COST = 3  # A step of a walk takes as long as comparing at least this many passing images.
_REACH_IN_TAIL = 4_000
_PAGE, _CROWD_SPREAD = 20, 0.005


class Hit(NamedTuple):
    distance: float
    image_id: int


class _Walk(NamedTuple):
    needed: int
    """With fewer passing keys, the walk has failed."""
    wanted: int
    beam: int
    """A graph yields this many keys at a time."""
    reach: int
    """The most keys that are tested."""


class KeyIndex:
    """Answers any number of queries within one transaction."""

    def __init__(self, cursor: Cursor, space: Space, selection: Selection) -> None:
        self._cursor, self._space, self._selection = cursor, space, selection
        self._few = self._few_members()
        self._layout = segments.layout(cursor, space)
        cursor.execute(
            """SET LOCAL hnsw.iterative_scan = relaxed_order;
               SET LOCAL hnsw.max_scan_tuples = 100000; SET LOCAL hnsw.scan_mem_multiplier = 8"""
        )

    def nearest(self, key: Key, limit: int, *, fill: bool = True) -> list[Hit]:
        """Nearest first, then by id. There are fewer than `limit` only if no more images pass.

        Without `fill`, images are left out when very many that do not pass lie nearer.
        """
        query = "[" + ",".join(f"{value:.5g}" for value in as_stored(key).tolist()) + "]"
        if self._few is not None:
            return self._compare_all(query, "image_id = ANY(%(few)s::bigint[])", limit)
        search = self._search if fill else self._glance
        parts = [*self._layout.segments, self._layout.tail]
        return sorted(hit for part in parts for hit in search(query, part, limit))[:limit]

    def _few_members(self) -> str | None:
        if self._selection.takes_all:
            return None
        self._cursor.execute(
            f"""SELECT count(*), coalesce(array_agg(image_id), '{{}}')::text
                FROM ({self._selection.members()} LIMIT {NARROW + 1}) first""",
            self._selection.values,
        )
        ((count, ids),) = self._cursor.fetchall()
        return ids if count <= NARROW else None

    def _beam(self, part: Segment, wanted: int) -> int:
        """How many candidates a graph search keeps. A larger graph needs more for the same recall."""
        if not part.keys:
            return max(_WIDEST_BEAM, wanted)
        return max(wanted, round(self._space.effort * 13 * part.keys**0.29))

    def _glance(self, query: str, part: Segment, limit: int) -> list[Hit]:
        beam = self._beam(part, limit)
        return self._walk(query, part, _Walk(limit, limit, beam, beam))

    def _search(self, query: str, part: Segment, limit: int) -> list[Hit]:
        walk = self._plan(part, limit)
        hits = self._walk(query, part, walk)
        if part.keys and _is_crowd(hits):
            hits = self._walk(query, part, _Walk(*[walk.beam] * 4))
            if _is_crowd(hits):
                hits = []
        if len(hits) >= walk.needed:
            return hits
        among = part.covers()
        if not self._selection.takes_all:
            among = f"image_id = ANY(ARRAY(SELECT * FROM ({self._selection.members()}) m WHERE {among}))"
        return self._compare_all(query, among, limit)

    def _plan(self, part: Segment, limit: int) -> _Walk:
        if not part.keys:
            return _Walk(limit, limit, self._beam(part, limit), max(_REACH_IN_TAIL, limit))
        needed = 2 * limit
        wanted = max(needed, _LEAST_TAKEN if self._selection.takes_all else _LEAST_PASSING)
        beam = self._beam(part, wanted)
        # A filter that needs a longer walk passes so few images that comparing them all is quicker.
        return _Walk(needed, wanted, beam, max(beam, math.isqrt(needed * part.keys // _STEP_COST)))

    def _walk(self, query: str, part: Segment, walk: _Walk) -> list[Hit]:
        """The first keys that pass, in a segment or in the tail."""
        # The planner misjudges what a graph costs, so sorting is ruled out where there is one.
        plan = f"""SET LOCAL enable_sort = {not part.keys};
                   SET LOCAL hnsw.ef_search = {min(walk.beam, _WIDEST_BEAM)}"""
        reach = walk.wanted if self._selection.takes_all else walk.reach
        nearest = self._by_distance(part.covers(), reach, exact=not part.keys)
        if not self._selection.takes_all:
            nearest = _passing(nearest, self._selection, walk)
        return self._hits(f"{plan}; {nearest}", query)

    def _compare_all(self, query: str, among: str, limit: int) -> list[Hit]:
        return self._hits(f"SET LOCAL enable_sort = on; {self._by_distance(among, limit, exact=True)}", query)

    def _by_distance(self, among: str, limit: int, *, exact: bool) -> str:
        space = self._space
        # Without its cast, the column is one that no graph covers.
        column, order = ("key", "1, 2") if exact else (space.column, "1")
        return f"""SELECT {column} {space.operator} %(query)s::halfvec AS distance, image_id
                   FROM {space.table} WHERE version = {space.version} AND {among}
                   ORDER BY {order} LIMIT {limit}"""

    def _hits(self, statement: str, query: str) -> list[Hit]:
        self._cursor.execute(statement, self._selection.values | {"query": query, "few": self._few})
        return sorted(map(Hit._make, self._cursor.fetchall()))


def _passing(nearest: str, selection: Selection, walk: _Walk) -> str:
    """Filter a walk. After one beam it gives up if too few pass, and after two the needed ones will do."""
    needed, wanted, beam, reach = walk
    # Only LIMIT can end a scan, so once the walk should stop, keys that do not pass count toward it too.
    return f"""
        WITH tested AS (
            SELECT *, {selection.passes("near.image_id")} AS passes
            FROM ({nearest}) near OFFSET 0),
        counted AS (
            SELECT *, count(*) OVER so_far AS step, count(*) FILTER (WHERE passes) OVER so_far AS passed
            FROM tested WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)),
        taken AS (
            SELECT * FROM counted
            WHERE passes OR step > {beam - wanted} AND passed * {reach} < {needed} * step
                OR step > {2 * beam - wanted} AND passed >= {needed}
            LIMIT {wanted})
        SELECT distance, image_id FROM taken WHERE passes"""


def _is_crowd(hits: list[Hit]) -> bool:
    """Thousands of near-identical images, such as placeholders, can fill a beam and hide better ones."""
    return len(hits) >= 2 * _PAGE and hits[-1].distance - hits[_PAGE].distance < _CROWD_SPREAD
