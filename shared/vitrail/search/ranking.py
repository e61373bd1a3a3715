"""From the nearest keys to one page of results: exclusions, items and paging."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from vitrail.catalog.images import MAX_SOURCES
from vitrail.catalog.paging import read_cursor, write_cursor
from vitrail.search.models import StoredSearch
from vitrail.store.catalog import sources
from vitrail.store.catalog.selection import Selection
from vitrail.store.catalog.sources import ItemName, SourceRow
from vitrail.store.db.database import Cursor
from vitrail.store.index.keys import Space
from vitrail.store.index.nearest import Hit

MAX_DEPTH = 10_000


class Entry(NamedTuple):
    hit: Hit
    rank: int
    """Of its image among all hits."""
    nth: int
    """Of its item among those that share the image."""
    source: SourceRow | None
    """The row that names its item, when results go by item."""

    @property
    def place(self) -> tuple[float, int, int]:
        return (*self.hit, self.nth)


@dataclass
class Ranker:
    request: StoredSearch
    space: Space
    selection: Selection
    excluded_images: set[int]
    excluded_items: set[ItemName]

    def page(self, cursor: Cursor, find: Callable[[int], list[Hit]]) -> tuple[list[Entry], str | None]:
        """One page and the cursor of the next. `find` gives the nearest so many hits.

        A cursor holds the last distance, not a count, so no result comes twice or out of order,
        even when images arrive between two pages or a deeper search finds one that was missed.
        """
        limit, after = self.request.limit, read_cursor(self.request.cursor, 4)
        depth = max(0, int(after[0]) if after else 0) + len(self.excluded_images)
        depth += (3 * limit if self.request.per_item else limit) + 1
        while True:
            depth = min(depth, MAX_DEPTH)
            hits = [hit for hit in find(depth) if self._scores_enough(hit)]
            entries = [entry for entry in self._entries(cursor, hits) if not after or entry.place > after[1:]]
            if len(entries) > limit:
                last = entries[limit - 1]
                return entries[:limit], write_cursor((last.rank, *last.place))
            if len(hits) < depth or depth == MAX_DEPTH:
                return entries, None
            depth *= 4

    def _scores_enough(self, hit: Hit) -> bool:
        """A crop or a turned copy scores low, and is confirmed all the same."""
        least = self.request.min_score
        return least is None or self.request.mode == "copies" or self.space.score(hit.distance) >= least

    def _entries(self, cursor: Cursor, hits: list[Hit]) -> Iterator[Entry]:
        items = {}
        if self.request.per_item or self.excluded_items:
            items = sources.items_of(cursor, [hit.image_id for hit in hits], self.selection, MAX_SOURCES)
        given = set(self.excluded_items)
        for rank, hit in enumerate(hits, 1):
            if hit.image_id in self.excluded_images:
                continue
            own = items.get(hit.image_id, {})
            if own and self.request.per_item:
                for nth, (name, source) in enumerate(own.items()):
                    if name not in given:
                        given.add(name)
                        yield Entry(hit, rank, nth, source)
            elif self.excluded_items.isdisjoint(own):
                yield Entry(hit, rank, 0, None)
