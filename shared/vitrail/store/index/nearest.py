"""The keys nearest to a query, among the images that pass some filters.

The segments propose candidates. PostgreSQL drops those that are deleted or do not pass, and ranks the rest by
their exact keys. If too few are left, the search widens, or turns to the list of all images that pass.
"""

import math
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from vitrail.store.catalog.selection import Selection
from vitrail.store.db.bulk import as_literal
from vitrail.store.db.database import Cursor
from vitrail.store.index import cache, halfvec, segments
from vitrail.store.index.ivf import Ids, Keys, Only
from vitrail.store.index.keys import Space, as_stored
from vitrail.vision.key import Key

MOST_TESTED = 4_000
"""A filter that would need more candidates than this is quicker answered from the images that pass."""
FEW = 1_500
"""Up to this many passing images are all compared exactly."""

# How many keys a search reads: this many of a million, a smaller share of more, and all of a small index.
_READ_OF_A_MILLION, _READ_GROWTH, _LEAST_READ = 110_000, 0.65, 50_000
# A query for more neighbors reads more, by this power of their number.
_USUAL_WIDTH, _WIDTH_GROWTH = 80, 0.4

_EVERY_ID = f"{{[0,{2**63 - 1})}}"


class Hit(NamedTuple):
    distance: float
    image_id: int


class _Candidates(NamedTuple):
    ids: Ids
    """Nearest first."""
    complete: int
    """Among this many of the first, no image was left out for lack of room."""
    exhausted: bool
    """There are no more."""


class _Found(NamedTuple):
    """From one file or the tail, with a row for each query."""

    distances: Keys
    ids: Ids


class KeyIndex:
    """Answers any number of queries within one transaction."""

    def __init__(self, cursor: Cursor, space: Space, selection: Selection) -> None:
        self._cursor, self._space, self._selection = cursor, space, selection
        self._layout, self._files = cache.open_layout(cursor, space)
        self._members: Ids | None = None
        self._only: Only | None = None

    def nearest(self, key: Key, limit: int) -> list[Hit]:
        """Nearest first, then by id. There are fewer than `limit` only if no more images pass."""
        values = self._selection.values | {"query": halfvec.literal(key)}
        distances: dict[int, float] = {}

        def rank(ids: Iterable[int]) -> list[int]:
            self._cursor.execute(
                f"""SELECT image_id, key {self._space.operator} %(query)s::halfvec
                    FROM {self._space.table}
                    WHERE image_id = ANY(ARRAY({self._passing()})) AND version = {self._space.version}""",
                values | {"ids": as_literal(ids)},
            )
            ranked = dict(self._cursor.fetchall())
            distances.update(ranked)
            return list(ranked)

        # Compressed keys order their neighbors only roughly, so more are ranked than were asked for.
        self._gather(as_stored(key)[None], 2 * limit + 10, rank)
        return sorted(Hit(distance, image_id) for image_id, distance in distances.items())[:limit]

    def roughly_nearest(self, keys: Keys, limit: int) -> list[list[int]]:
        """The images near each of the keys, by their compressed keys alone. A few may have been deleted."""

        def test(ids: Iterable[int]) -> list[int]:
            if self._selection.takes_all or self._members is not None:
                return list(ids)
            self._cursor.execute(self._passing(), self._selection.values | {"ids": as_literal(ids)})
            return [image_id for (image_id,) in self._cursor.fetchall()]

        return [ids[:limit] for ids in self._gather(keys, limit, test)]

    def _passing(self) -> str:
        passes = self._selection.passes("candidate") if self._members is None else "true"
        return f"SELECT candidate FROM unnest(%(ids)s::bigint[]) candidate WHERE {passes}"

    def _gather(self, keys: Keys, needed: int, test: Callable[[set[int]], list[int]]) -> list[list[int]]:
        """For each key, at least `needed` candidates that `test` keeps, or all that there are."""
        tested: set[int] = set()
        kept: set[int] = set()
        width = first_width = math.ceil(1.5 * needed)
        while True:
            found = self._candidates(keys, width)
            lists = [one.ids.tolist() for one in found]
            if new := set().union(*lists) - tested:
                kept.update(test(new))
                tested |= new
            counts = [
                len(kept.intersection(ids[: one.complete]))
                for one, ids in zip(found, lists, strict=True)
                if not one.exhausted
            ]
            if min(counts, default=needed) >= needed:
                return [[image_id for image_id in ids if image_id in kept] for ids in lists]
            width = math.ceil(width * max(1.3 * needed / (min(counts) + 0.5), 2))
            if width * len(keys) > MOST_TESTED and self._members is None and not self._selection.takes_all:
                self._list_members()
                width = first_width

    def _list_members(self) -> None:
        self._members = members(self._cursor, self._selection)
        self._only = Only(self._members)

    def _candidates(self, keys: Keys, width: int) -> list[_Candidates]:
        ordinary: list[_Found] = []
        apart: list[_Found] = []
        share = self._share_to_read(width)
        if self._members is not None and len(self._members) <= FEW:
            apart.append(self._scan(keys, width, _EVERY_ID))
        else:
            if self._layout.tail:
                apart.append(self._scan(keys, width, self._layout.tail))
            for file, index in zip(self._layout.files, self._files, strict=True):
                found = _Found(*index.search(keys, width, share, self._only))
                (apart if file.crowded else ordinary).append(found)
        if not (ordinary or apart):
            return [_Candidates(np.empty(0, np.int64), 0, True)] * len(keys)
        return _merge(ordinary, apart, width, share == 1)

    def _share_to_read(self, width: int) -> float:
        """The images that pass a filter may lie anywhere, and skipping the others costs little."""
        total = sum(file.keys for file in self._layout.files)
        if self._only or not total:
            return 1
        read = max(_READ_OF_A_MILLION * (total / 1e6) ** _READ_GROWTH, _LEAST_READ) * self._space.effort
        return float(min(max(read * (width / _USUAL_WIDTH) ** _WIDTH_GROWTH, 20 * width) / total, 1))

    def _scan(self, keys: Keys, width: int, ranges: str) -> _Found:
        """Have PostgreSQL compare the keys in a multirange: all, or those of the listed members."""
        space, source = self._space, segments.keys_in(self._space, "%(ranges)s")
        values: dict[str, object] = {"queries": [halfvec.literal(key) for key in keys], "ranges": ranges}
        if self._members is not None:
            source = f"{space.table} WHERE version = {space.version} AND image_id = ANY(%(ids)s::bigint[])"
            values["ids"] = as_literal(_within(self._members, ranges).tolist())
        self._cursor.execute(
            f"""WITH scanned AS {"MATERIALIZED" if len(keys) > 1 else ""} (SELECT image_id, key FROM {source})
                SELECT ARRAY(
                    SELECT ARRAY[key {space.operator} query, image_id] FROM scanned
                    ORDER BY key {space.operator} query, image_id LIMIT {width})
                FROM unnest(%(queries)s::halfvec[]) query""",
            values,
        )
        found = np.full((len(keys), width, 2), (np.inf, -1))
        for row, (pairs,) in zip(found, self._cursor.fetchall(), strict=True):
            row[: len(pairs)] = np.reshape(pairs, (-1, 2))
        return _Found(found[..., 0].astype(np.float32), found[..., 1].astype(np.int64))


def members(cursor: Cursor, selection: Selection) -> Ids:
    """All images that pass the filters."""
    cursor.execute(
        f"SELECT string_agg(int8send(image_id), '') FROM ({selection.members()}) member", selection.values
    )
    return np.frombuffer(cursor.fetchone()[0] or b"", ">i8").astype(np.int64)


def _merge(ordinary: list[_Found], apart: list[_Found], width: int, read_all: bool) -> list[_Candidates]:
    """The nearest `width` of the ordinary files, and all that the other sources have as near.

    The other sources may hold crowds, so they are not allowed to push an ordinary candidate out.
    """
    best = [_sorted(ordinary, width)] if ordinary else []
    horizons = np.min([found.distances[:, -1] for found in best + apart], axis=0)
    bounds = best[0].distances[:, -1] if best else np.full(len(horizons), np.inf)
    return [
        _Candidates(
            ids[(distances <= bound) & (ids >= 0)],
            int(np.sum(distances <= horizon)),
            read_all and horizon == np.inf,
        )
        for distances, ids, bound, horizon in zip(*_sorted(best + apart), bounds, horizons, strict=True)
    ]


def _sorted(sources: list[_Found], width: int | None = None) -> _Found:
    distances, ids = (np.hstack(parts) for parts in zip(*sources, strict=True))
    order = np.argsort(distances, axis=1, kind="stable")[:, :width]
    return _Found(np.take_along_axis(distances, order, 1), np.take_along_axis(ids, order, 1))


def _within(ids: Ids, ranges: str) -> Ids:
    """PostgreSQL writes a multirange in order, each range as its first id and the one after its last."""
    ends = np.array(re.findall(r"\d+", ranges), np.int64)
    return np.asarray(ids[np.searchsorted(ends, ids, side="right") % 2 == 1])
