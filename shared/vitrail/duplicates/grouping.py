"""From the verdicts on pairs to groups that never chain.

An image is a duplicate only of a kept image that covers it, by the verdict on those two. A group is a best
image, the kept images that are variants of it, and the duplicates of all of them.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from vitrail.store.duplicates.pairs import Link, Pair, pair

Compare = Callable[[int, int], Link | None]


class Placement(NamedTuple):
    best_id: int
    duplicate_of: int | None = None
    reason: str | None = None


def components(links: Iterable[Pair]) -> dict[int, int]:
    """For each linked image, the lowest id that any chain of links leads to."""
    neighbors = _neighbors(links)
    heads: dict[int, int] = {}
    for head in sorted(neighbors):
        if head not in heads:
            heads |= dict.fromkeys([head, *_spread(head, neighbors.__getitem__, lambda _: True)], head)
    return heads


def form_groups(
    ranked: Sequence[int],
    candidates: Iterable[Pair],
    compare: Compare,
    others: Collection[int] = (),
    apart: Mapping[int, set[int]] = {},
) -> dict[int, Placement]:
    """Place each image. The order of `ranked` decides where no verdict does.

    Beyond the `candidates`, an image is compared only with the neighbors of those that it has taken. So the
    comparisons grow with the links, and not with the square of the images.

    `others` are the images of the collection that is checked against. `apart` gives, for an image, those
    that it must not share a group with.
    """
    links = {ids: link for ids in candidates if (link := compare(*ids))}
    while True:
        known = len(links)
        placed = _Pass(ranked, links, compare, apart).place(set(others))
        # A link that was found on the way may show a better image, so start over with it.
        if len(links) == known:
            return placed


class _Pass:
    """One attempt at the groups. It adds to `links` those that it finds."""

    def __init__(
        self, ranked: Sequence[int], links: dict[Pair, Link], compare: Compare, apart: Mapping[int, set[int]]
    ) -> None:
        self._rank = {image: rank for rank, image in enumerate(ranked)}
        self._links, self._compare, self._apart = links, compare, apart
        self._neighbors = _neighbors(links)

    def place(self, others: set[int]) -> dict[int, Placement]:
        placed = self._leaks(others)
        duplicates = self._duplicates(self._rank.keys() - placed.keys())
        for best, variants in self._variants(duplicates).items():
            placed[best] = Placement(best)
            placed |= {one: Placement(best, None, self._links[pair(best, one)].reason) for one in variants}
            for kept in (best, *variants):
                for one in duplicates[kept]:
                    placed[one] = Placement(best, kept, self._links[pair(kept, one)].reason)
        return placed

    def _leaks(self, others: set[int]) -> dict[int, Placement]:
        """Each image of the other collection takes every version of itself, variants included."""
        placed: dict[int, Placement] = {}
        for best in self._best_first(others):
            if best in placed:
                continue
            taken = set(self._take(best, self._neighbors.__getitem__, lambda one: one not in placed))
            # Another such image stays out if that would leave a version of it outside: no leak may be lost.
            needed = {
                one
                for one in taken & others
                if any(n not in placed and n not in taken and n not in others for n in self._neighbors[one])
            }
            placed[best] = Placement(best)
            for one in taken - needed:
                link = self._links[pair(best, one)]
                # A duplicate's reason tells of the worse image, which need not be the one that goes.
                of_other = link.duplicate and link.better == one
                reason = f"the other collection's copy: {link.reason}" if of_other else link.reason
                placed[one] = Placement(best, best if link.duplicate else None, reason)
        return placed

    def _duplicates(self, images: set[int]) -> dict[int, list[int]]:
        """The images to keep, each with those that it covers."""
        free, duplicates = set(images), {}
        for kept in self._best_first(images, duplicates_only=True):
            if kept in free:
                covered = self._take(kept, self._neighbors.__getitem__, free.__contains__, Link.covers)
                duplicates[kept] = self._allowed(kept, covered, lambda one: [one])
                free -= {kept, *duplicates[kept]}
        return duplicates

    def _variants(self, duplicates: Mapping[int, list[int]]) -> dict[int, list[int]]:
        """The best images, each with the kept images that join its group."""
        kept_for = {one: kept for kept, covered in duplicates.items() for one in (kept, *covered)}

        def with_duplicates(kept: int) -> list[int]:
            return [kept, *duplicates[kept]]

        def neighbors(kept: int) -> Iterator[int]:
            around = chain.from_iterable(self._neighbors[one] for one in with_duplicates(kept))
            return (kept_for[one] for one in around if one in kept_for)

        free, variants = set(duplicates), {}
        for best in self._best_first(duplicates.keys()):
            if best in free:
                taken = self._take(best, neighbors, free.__contains__, lambda link, by: link.composite != by)
                variants[best] = self._allowed(best, self._of_one_picture(best, taken), with_duplicates)
                free -= {best, *variants[best]}
        return variants

    def _of_one_picture(self, best: int, variants: list[int]) -> list[int]:
        """An image whose parts are unrelated pictures is a collage, even if no seam was seen."""
        parts = {one for one in variants if self._links[pair(best, one)].wider == best}
        first = min(parts, key=self._rank.__getitem__, default=0)
        if all(self._link(first, one) for one in parts - {first}):
            return variants
        return [one for one in variants if one not in parts]

    def _allowed(self, leader: int, joining: list[int], brings: Callable[[int], list[int]]) -> list[int]:
        """Those that can join without meeting an image that a person has set apart from them."""
        if not self._apart:
            return joining
        inside: set[int] = set()
        barred: set[int] = set()
        allowed = []
        for one in [leader, *sorted(joining, key=lambda one: (one in self._apart, self._rank[one]))]:
            bars = set(chain.from_iterable(self._apart.get(each, ()) for each in brings(one)))
            if inside.isdisjoint(bars) and barred.isdisjoint(brings(one)):
                inside.update(brings(one))
                barred |= bars
                allowed.append(one)
        return allowed[1:]

    def _take(
        self,
        leader: int,
        neighbors: Callable[[int], Iterable[int]],
        is_free: Callable[[int], bool],
        suits: Callable[[Link, int], bool] = lambda *_: True,
    ) -> list[int]:
        def accepts(one: int) -> bool:
            return bool(is_free(one) and (link := self._link(leader, one)) and suits(link, leader))

        return _spread(leader, neighbors, accepts)

    def _link(self, one: int, another: int) -> Link | None:
        if link := self._compare(one, another):
            self._links[pair(one, another)] = link
        return link

    def _best_first(self, images: Collection[int], *, duplicates_only: bool = False) -> list[int]:
        """Each image comes after those that a verdict puts above it, unless the verdicts form a cycle."""
        worse: dict[int, list[int]] = defaultdict(list)
        for ids, link in self._links.items():
            if link.better and (link.duplicate or not duplicates_only) and all(one in images for one in ids):
                worse[link.better].append(sum(ids) - link.better)
        above = Counter(chain.from_iterable(worse.values()))
        # In a cycle, the image with the fewest above it goes first.
        waiting = [(above[one], self._rank[one], one) for one in images]
        heapq.heapify(waiting)
        ordered: dict[int, None] = {}
        while waiting:
            *_, image = heapq.heappop(waiting)
            if image not in ordered:
                ordered[image] = None
                for one in worse[image]:
                    above[one] -= 1
                    heapq.heappush(waiting, (above[one], self._rank[one], one))
        return list(ordered)


def _neighbors(links: Iterable[Pair]) -> dict[int, list[int]]:
    neighbors = defaultdict(list)
    for one, another in links:
        neighbors[one].append(another)
        neighbors[another].append(one)
    return neighbors


def _spread(
    start: int, neighbors: Callable[[int], Iterable[int]], accepts: Callable[[int], bool]
) -> list[int]:
    """The accepted images that can be reached from `start` through accepted images."""
    reached, asked = [start], {start}
    for image in reached:
        for neighbor in neighbors(image):
            if neighbor not in asked:
                asked.add(neighbor)
                if accepts(neighbor):
                    reached.append(neighbor)
    return reached[1:]
