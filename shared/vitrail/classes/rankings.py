"""The integral classification of a collection, made once and then read a page at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from vitrail.classes.integral import COUNTS, STANDING, Integral, classify_counts
from vitrail.classes.models import Cut, RankClass, Sort
from vitrail.context import Context
from vitrail.errors import NotFoundError
from vitrail.store.catalog import collection_images, collections
from vitrail.store.classes import rankings
from vitrail.store.db.database import Cursor
from vitrail.store.jobs import leases
from vitrail.store.jobs.leases import Lease

SMALL = 5_000
"""A request does the work for a collection of up to this many images. Workers do it for larger ones."""

_READ_AT_ONCE = 20_000
_ID = np.dtype("<i8")
_INDEX = np.dtype("<i4")


@dataclass(frozen=True)
class Ranking:
    """A stored ranking. `current` says whether its collection is still the same."""

    row: rankings.RankingRow
    current: bool

    @property
    def classes(self) -> list[RankClass]:
        return [RankClass(**fields) for fields in self.row.classes]

    @property
    def images(self) -> int:
        return sum(fields["images"] for fields in self.row.classes)

    def span(self, label: str | None) -> range:
        """A class's range of positions when the images are sorted by class. None stands for all images."""
        start = 0
        for each in self.classes:
            if each.label == label:
                return range(start, start + each.images)
            start += each.images
        if label:
            raise NotFoundError("no_class", f"This cut of the table has no class {label!r}.")
        return range(start)

    def rows(self, cursor: Cursor, sort: Sort, part: range, *, by_class: bool) -> dict[int, np.void]:
        """The standings in a part of an order, by image id. `part` may run backwards."""
        if not part:
            return {}
        first = min(part[0], part[-1])
        indexes = self._read(cursor, _order_name(sort, by_class), _INDEX, [first], len(part))[:: part.step]
        ids = self._read(cursor, "ids", _ID, indexes.tolist())
        return dict(
            zip(ids.tolist(), self._read(cursor, "standings", STANDING, indexes.tolist()), strict=False)
        )

    def members(self, cursor: Cursor, label: str) -> list[int]:
        span = self.span(label)
        indexes = self._read(cursor, _order_name("place", by_class=True), _INDEX, [span.start], len(span))
        return [int(image_id) for image_id in self._read(cursor, "ids", _ID, [0], self.images)[indexes]]

    def sample(self, cursor: Cursor) -> list[int]:
        """Images from evenly spaced places. In a small collection, that is all of them."""
        return [int(image_id) for image_id in self._read(cursor, "sample", _ID, [0], SMALL)]

    def _read(
        self, cursor: Cursor, name: str, entry: np.dtype[Any], starts: list[int], entries: int = 1
    ) -> NDArray[Any]:
        size = entry.itemsize
        content = rankings.read(cursor, self.row.id, name, [start * size for start in starts], entries * size)
        return np.frombuffer(content, entry)


def obtain(cursor: Cursor, collection_id: int, cut: Cut) -> Ranking | None:
    """The newest ranking. If it is out of date, make another, or have a worker make it."""
    revision = collections.revision(cursor, collection_id)
    row = rankings.latest(cursor, collection_id, _fields(cut))
    if not (row and row.revision == revision):
        if collection_images.exceeds(cursor, collection_id, SMALL):
            rankings.want(cursor, collection_id, _fields(cut))
        else:
            row = _make(cursor, collection_id, cut)
    return Ranking(row, row.revision == revision) if row else None


def stored(cursor: Cursor, collection_id: int, ranking_id: int) -> Ranking:
    row = rankings.get(cursor, collection_id, ranking_id)
    return Ranking(row, row.revision == collections.revision(cursor, collection_id))


def step(context: Context, lease: Lease, _time_is_up: Callable[[], bool]) -> float:
    """Make one ranking that was asked for."""
    with context.database.transaction() as cursor:
        if (cut := rankings.wanted(cursor, lease.subject)) is not None:
            _make(cursor, lease.subject, Cut(**cut))
        leases.hold(cursor, lease)  # Lock before the last check, so that no request is missed.
        if rankings.wanted(cursor, lease.subject) is None:
            leases.finish(cursor, lease)
    return 0


def _make(cursor: Cursor, collection_id: int, cut: Cut) -> rankings.RankingRow | None:
    revision = collections.revision(cursor, collection_id)
    ids, counts = _read_counts(cursor, collection_id)
    table = classify_counts(counts, cut)
    classes = [each.model_dump() for each in table.classes]
    return rankings.save(cursor, collection_id, _fields(cut), revision, classes, _arrays(ids, table))


def _read_counts(cursor: Cursor, collection_id: int) -> tuple[NDArray[np.int64], NDArray[np.void]]:
    ids, counts, after = [np.empty(0, _ID)], [np.empty(0, COUNTS)], 0
    while rows := collection_images.counts_after(cursor, collection_id, after, _READ_AT_ONCE):
        ids.append(np.array([row[0] for row in rows], _ID))
        counts.append(np.array([row[1:] for row in rows], COUNTS))
        after = rows[-1][0]
    return np.concatenate(ids), np.concatenate(counts)


def _arrays(ids: NDArray[np.int64], table: Integral) -> Iterator[tuple[str, bytes]]:
    yield "ids", ids.tobytes()
    yield "standings", table.standings.tobytes()
    taken = len(ids) if len(ids) <= SMALL else SMALL // 2
    yield "sample", ids[table.order()[np.arange(taken) * len(ids) // max(taken, 1)]].tobytes()
    for sort in get_args(Sort):
        order = table.order(sort).astype(_INDEX)
        yield _order_name(sort, by_class=False), order.tobytes()
        by_class = order[np.argsort(table.standings["group"][order], kind="stable")]
        yield _order_name(sort, by_class=True), by_class.tobytes()


def _order_name(sort: Sort, by_class: bool) -> str:
    return f"by class, then {sort}" if by_class else f"by {sort}"


def _fields(cut: Cut) -> dict[str, Any]:
    return cut.model_dump(include=set(Cut.model_fields))
