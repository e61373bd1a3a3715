"""The work on one batch of members, by step. No transaction is open while images are compared."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from vitrail.context import Context
from vitrail.duplicates import insets, neighbors
from vitrail.duplicates.comparisons import Comparisons
from vitrail.duplicates.matching import Matcher
from vitrail.duplicates.regrouping import OutOfTimeError, regroup
from vitrail.store.db.database import Cursor
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates import groups as duplicate_groups
from vitrail.store.duplicates import pairs
from vitrail.store.duplicates import searches as stored_searches
from vitrail.store.duplicates.batches import Member, NextStep
from vitrail.store.duplicates.groups import GroupMember
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.searches import Search
from vitrail.store.index import keys
from vitrail.vision.copies import Matchable, near_identical

SIZES = {"collapsing": 100, "matching": 24, "grouping": 40}

_CANDIDATES_TO_COLLAPSE = 8
_LEAST_MATCHING_SECONDS = 3  # A batch searches for all its members first, and stopping throws that away.


class Batch:
    def __init__(self, context: Context, job: JobRow, time_is_up: Callable[[], bool]) -> None:
        self._context, self._job, self._time_is_up = context, job, time_is_up
        with context.database.transaction() as cursor:
            self._space = keys.active(cursor).copy
        self._comparisons = Comparisons(context, job)
        self._steps: dict[int, NextStep] = {}
        self._searches: dict[int, Search] = {}
        self._grouped: dict[int, GroupMember] = {}
        self._components = 0

    def work(self, claimed: Sequence[Member]) -> None:
        """Members left when the time is up wait for another batch. Collapsing takes a batch whole."""
        steps = {"collapsing": self._collapse, "matching": self._match, "grouping": self._group}
        steps[self._job.step](claimed)

    def save(self, cursor: Cursor) -> int:
        """Returns how many of the claimed members are through this step."""
        pairs.add(cursor, self._job, self._comparisons.new)
        if self._job.step == "grouping":
            duplicate_groups.save(cursor, self._job, self._grouped)
            return self._components
        stored_searches.save(cursor, self._job, self._searches)
        return duplicate_batches.move_on(cursor, self._job, self._steps)

    def _collapse(self, claimed: Sequence[Member]) -> None:
        """Tie each member to an earlier, near-identical one, which then searches in its place."""
        insets.prepare(self._context, self._job, claimed)
        onward = NextStep("linking" if self._job.level == "fast" else "matching")
        alike = self._look_alikes(claimed)
        with self._context.database.transaction() as cursor:
            known = duplicate_batches.members(cursor, self._job, list(set(chain(*alike.values()))))
            representatives = [member.representative for member in known.values() if member.representative]
            known |= duplicate_batches.members(cursor, self._job, representatives)

        for member in claimed:
            # Comparing with the end of a chain keeps a slow drift from collapsing into one image.
            ends = {
                known[id_].representative or id_ for id_ in alike.get(member.image_id, ()) if id_ in known
            }
            in_order = sorted((known[id_].position, id_) for id_ in ends if id_ in known)
            earlier = (id_ for position, id_ in in_order if position < member.position)
            found = next((id_ for id_ in earlier if self._can_represent(id_, member.image_id)), None)
            known[member.image_id] = member._replace(representative=found)
            self._steps[member.image_id] = NextStep("linking", found) if found else onward

    def _can_represent(self, earlier: int, image_id: int) -> bool:
        """A first run takes the largest first, so a larger image that comes later must search too."""
        if not self._comparisons.near_identical(earlier, image_id):
            return False
        first, second = (_pixels(self._comparisons.image(id_)) for id_ in (earlier, image_id))
        return first >= second

    def _look_alikes(self, claimed: Sequence[Member]) -> dict[int, list[int]]:
        """For each member, the earlier ones whose signatures are nearly the same."""
        own = neighbors.candidates(self._context, self._space, [member.image_id for member in claimed])
        present = [member for member in claimed if member.image_id in own]
        if not present:
            return {}
        probes = np.array([own[member.image_id].copy_key for member in present])
        positions = [member.position for member in present]
        near = neighbors.earlier(self._context, self._job, probes, positions, _CANDIDATES_TO_COLLAPSE)
        found = neighbors.candidates(self._context, self._space, chain(*near))
        return {
            member.image_id: [
                id_
                for id_ in ids
                if id_ in found and near_identical(own[member.image_id].signature, found[id_].signature)
            ]
            for member, ids in zip(present, near, strict=True)
        }

    def _match(self, claimed: Sequence[Member]) -> None:
        with_objects = insets.prepare(self._context, self._job, claimed)
        not_before = time.monotonic() + _LEAST_MATCHING_SECONDS
        matcher = Matcher(self._context, self._job, self._space, self._comparisons)
        finder = insets.Insets(self._context, self._job, self._comparisons) if with_objects else None
        by_id = {member.image_id: member for member in claimed}
        for image_id, search in matcher.match(claimed):
            if finder:
                finder.link(by_id[image_id])
            self._searches[image_id], self._steps[image_id] = search, NextStep("linking")
            if time.monotonic() > not_before and self._time_is_up():
                return

    def _group(self, heads: Sequence[Member]) -> None:
        with suppress(OutOfTimeError):
            for head in heads:
                self._grouped |= regroup(
                    self._context, self._job, head.image_id, self._comparisons, self._time_is_up
                )
                self._components += 1
                if self._time_is_up():
                    return


def _pixels(image: Matchable | None) -> int:
    return image.original.width * image.original.height if image else 0
