"""From confirmed pairs to groups that never chain."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

Links = Iterable[tuple[int, int]]


def families(links: Links) -> dict[int, int]:
    """For each linked image, the lowest id that any chain of links leads to."""
    neighbors = _neighbors(links)
    heads: dict[int, int] = {}
    for head in sorted(neighbors):
        if head not in heads:
            heads |= dict.fromkeys(_spread(head, neighbors, lambda _: True), head)
    return heads


def form_groups(
    ranked: Sequence[int], links: Links, confirm: Callable[[int, int], bool], others: Collection[int] = ()
) -> dict[int, int]:
    """For each image of `ranked`, which is best first, the best image of its group.

    The best image left takes those that `confirm(best, image)` accepts. It is asked only about neighbors of
    images already taken, so the questions grow with the links and not with the square of the family.

    `others` are the images of the collection being checked against, and lead `ranked`. One of them stays out
    of a group if that would leave a copy of it outside, because a leak must never be lost to grouping.
    """
    neighbors = _neighbors(links)
    free = set(ranked)
    best_of: dict[int, int] = {}

    def gather(best: int) -> set[int]:
        group = _spread(best, neighbors, lambda image: image in free and confirm(best, image))
        needed = {
            image
            for image in group
            if image in others
            and any(n in free and n not in group and n not in others for n in neighbors[image])
        }
        return group - needed | {best}

    for best in ranked:
        if best in free:
            group = gather(best)
            best_of |= dict.fromkeys(group, best)
            free -= group
    return best_of


def _neighbors(links: Links) -> dict[int, list[int]]:
    neighbors = defaultdict(list)
    for one, another in links:
        neighbors[one].append(another)
        neighbors[another].append(one)
    return neighbors


def _spread(start: int, neighbors: Mapping[int, list[int]], accepts: Callable[[int], bool]) -> set[int]:
    reached, asked = [start], {start}
    for image in reached:
        for neighbor in neighbors[image]:
            if neighbor not in asked:
                asked.add(neighbor)
                if accepts(neighbor):
                    reached.append(neighbor)
    return set(reached)
