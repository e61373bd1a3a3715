"""The work on one batch of members, by step. No transaction is open while images are compared."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from vitrail.context import Context
from vitrail.duplicates import neighbors, searches
from vitrail.duplicates.comparisons import Comparisons
from vitrail.duplicates.neighbors import NeighborQuery
from vitrail.duplicates.regrouping import OutOfTimeError, regroup
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates import groups as duplicate_groups
from vitrail.store.duplicates import pairs
from vitrail.store.duplicates import searches as stored_searches
from vitrail.store.duplicates.batches import Member, NextStep
from vitrail.store.duplicates.groups import GroupMember
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.searches import Search
from vitrail.store.index import keys
from vitrail.vision.copies import Candidate, Matchable, near_identical
from vitrail.vision.versions import key_version

SIZES = {"collapsing": 100, "matching": 16, "grouping": 40}

_CANDIDATES_TO_COLLAPSE = 8
_CANDIDATES_PER_PROBE = 10
# A shortlist is followed until this many misses or links. A few links an image connect a group of any size.
_MISSES, _LINKS = 3, 8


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
        if self._job.step == "collapsing":
            self._collapse(claimed)
            return
        with suppress(OutOfTimeError):
            for member in claimed:
                (self._match if self._job.step == "matching" else self._group)(member)
                if self._time_is_up():
                    break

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
        own = self._candidates([member.image_id for member in claimed])
        present = [member for member in claimed if member.image_id in own]
        if not present:
            return {}
        probes = np.array([own[member.image_id].copy_key for member in present])
        wanted = [NeighborQuery(probe, before=member.position) for probe, member in enumerate(present)]
        near = neighbors.nearest(self._context, self._job, probes, wanted, _CANDIDATES_TO_COLLAPSE)
        found = self._candidates(list(set(chain(*near))))
        return {
            member.image_id: [
                id_
                for id_ in ids
                if id_ in found and near_identical(own[member.image_id].signature, found[id_].signature)
            ]
            for member, ids in zip(present, near, strict=True)
        }

    def _match(self, member: Member) -> None:
        image = self._comparisons.image(member.image_id)
        if image and not image.nearly_plain:
            self._searches[member.image_id] = self._search(member, image)
        else:
            self._searches[member.image_id] = Search(self._space.version, b"", b"")
        self._steps[member.image_id] = NextStep("linking")

    def _search(self, member: Member, image: Matchable) -> Search:
        """Link a member to its edited copies. Each side is searched apart, so neither hides the other."""
        query = key_version(self._space.version).copy_query(image.picture)
        packed = searches.pack(query.probes)
        probes = searches.unpack(packed, self._space.dimensions)
        self._comparisons.recall([member.image_id])
        sides = searches.SIDES if member.own and self._job.against_id else searches.SIDES[:1]
        wanted = [NeighborQuery(probe, side) for side in sides for probe in range(len(probes))]
        near = neighbors.nearest(self._context, self._job, probes, wanted, _CANDIDATES_PER_PROBE)
        thresholds = np.full((len(searches.SIDES), len(probes)), np.inf, np.float32)
        for row, side in enumerate(sides):
            of_side = [ids for asked, ids in zip(wanted, near, strict=True) if asked.side == side]
            found = self._candidates(list(set(chain(*of_side))))
            for probe, ids in enumerate(of_side):
                scores = [found[id_].copy_key @ probes[probe] for id_ in ids if id_ in found]
                thresholds[row, probe] = min(scores) if len(scores) == _CANDIDATES_PER_PROBE else -np.inf
            found.pop(member.image_id, None)
            self._follow(member.image_id, query.shortlist(list(found.values())))
        return Search(self._space.version, packed, thresholds.tobytes())

    def _follow(self, image_id: int, shortlist: Sequence[int]) -> None:
        linked = []
        for candidate in shortlist:
            linked.append(bool(self._comparisons.link(image_id, candidate)))
            if linked.count(False) == _MISSES or linked.count(True) == _LINKS:
                break

    def _group(self, head: Member) -> None:
        self._grouped |= regroup(self._context, self._job, head.image_id, self._comparisons, self._time_is_up)
        self._components += 1

    def _candidates(self, ids: Sequence[int]) -> dict[int, Candidate]:
        with self._context.database.transaction() as cursor:
            force_index_scans(cursor)
            return {candidate.id: candidate for candidate in keys.copy_candidates(cursor, self._space, ids)}


def _pixels(image: Matchable | None) -> int:
    return image.original.width * image.original.height if image else 0
