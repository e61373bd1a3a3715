"""The work on one batch of members, by step. No transaction is open while images are compared."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from vitrail.context import Context
from vitrail.duplicates import neighbors
from vitrail.duplicates.grouping import form_groups
from vitrail.duplicates.judge import Judge
from vitrail.duplicates.neighbors import NeighborQuery, Side
from vitrail.store.db.planner import force_index_scans
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates.batches import Member, Outcome
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.index import keys
from vitrail.vision.copies import Candidate, near_identical
from vitrail.vision.decode import Picture
from vitrail.vision.versions import key_version

SIZES = {"collapsing": 100, "matching": 16, "grouping": 40}

_TWIN_CANDIDATES = 8
_CANDIDATES_PER_PROBE = 10
# A shortlist is followed until this many misses. A few links an image connect a family of any size.
_MISSES, _LINKS = 3, 8
_MEMBERS_PER_VERDICT = 100


class _OutOfTimeError(Exception):
    pass


class Batch:
    def __init__(self, context: Context, job: JobRow, time_is_up: Callable[[], bool]) -> None:
        self._context, self._job, self._time_is_up = context, job, time_is_up
        with context.database.transaction() as cursor:
            self._space = keys.active(cursor).copy
        self.judge = Judge(context, job)
        self.outcomes: dict[int, Outcome] = {}

    def work(self, claimed: Sequence[Member]) -> None:
        """Members left when the time is up get no outcome. Collapsing is quick, and takes a batch whole."""
        if self._job.step == "collapsing":
            self._collapse(claimed)
            return
        with suppress(_OutOfTimeError):
            for member in claimed:
                (self._match if self._job.step == "matching" else self._group)(member)
                if self._time_is_up():
                    break

    def _collapse(self, claimed: Sequence[Member]) -> None:
        """Tie each member to an earlier, near-identical one, which is then matched in its place."""
        onward = Outcome("linking" if self._job.level == "fast" else "matching")
        alike = self._look_alikes(claimed)
        with self._context.database.transaction() as cursor:
            known = duplicate_batches.members(cursor, self._job, list(set(chain(*alike.values()))))
            leaders = [member.twin_of for member in known.values() if member.twin_of]
            known |= duplicate_batches.members(cursor, self._job, leaders)

        for member in claimed:
            # Comparing with the end of a chain of twins keeps a slow drift from collapsing into one image.
            ends = {known[id_].twin_of or id_ for id_ in alike.get(member.image_id, ()) if id_ in known}
            turns = sorted((known[id_].turn, id_) for id_ in ends if id_ in known)
            earlier = (id_ for turn, id_ in turns if turn < member.turn)
            twin = next((id_ for id_ in earlier if self.judge.twins(member.image_id, id_)), None)
            known[member.image_id] = member._replace(twin_of=twin)
            self.outcomes[member.image_id] = Outcome("linking", twin) if twin else onward

    def _look_alikes(self, claimed: Sequence[Member]) -> dict[int, list[int]]:
        """For each member, the earlier ones whose signatures are nearly the same."""
        own = self._candidates([member.image_id for member in claimed])
        present = [member for member in claimed if member.image_id in own]
        if not present:
            return {}
        probes = np.array([own[member.image_id].copy_key for member in present])
        wanted = [NeighborQuery(probe, before=member.turn) for probe, member in enumerate(present)]
        near = neighbors.nearest(self._context, self._job, probes, wanted, _TWIN_CANDIDATES)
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
        """Link a member to its edited copies. Each side is searched apart, lest one crowd out the other."""
        if image := self.judge.image(member.image_id):
            picture = Picture(image.rgb, image.rgb.shape[1], image.rgb.shape[0], "raw")
            query = key_version(self._space.version).copy_query(picture)
            self.judge.recall([member.image_id])
            sides: list[Side] = ["own", "other"] if member.own and self._job.against_id else ["own"]
            wanted = [NeighborQuery(probe, side) for side in sides for probe in range(len(query.probes))]
            near = neighbors.nearest(self._context, self._job, query.probes, wanted, _CANDIDATES_PER_PROBE)
            for side in sides:
                of_side = (ids for asked, ids in zip(wanted, near, strict=True) if asked.side == side)
                found = self._candidates(list(set(chain(*of_side)) - {member.image_id}))
                verdicts = []
                for candidate in query.shortlist(list(found.values())):
                    verdicts.append(self.judge.copies(member.image_id, candidate))
                    if verdicts.count(False) == _MISSES or verdicts.count(True) == _LINKS:
                        break
        self.outcomes[member.image_id] = Outcome("linking")

    def _group(self, head: Member) -> None:
        """Split a family into groups. One too large for a slice starts over, with its verdicts kept."""
        with self._context.database.transaction() as cursor:
            family = duplicate_batches.family(cursor, self._job, head.image_id)
        ranked = [member.image_id for member in family]
        links = [pair for pair, copies in self.judge.recall(ranked).items() if copies]
        # Starting over takes time too, so a large family gets further each time.
        least = len(self.judge.verdicts) + 1 + len(family) // _MEMBERS_PER_VERDICT

        def confirm(best: int, image: int) -> bool:
            is_new = self.judge.known(best, image) is None
            if is_new and len(self.judge.verdicts) >= least and self._time_is_up():
                raise _OutOfTimeError
            return self.judge.copies(image, best)

        best_of = form_groups(ranked, links, confirm, {member.image_id for member in family if member.other})
        self.outcomes |= {image: Outcome("done", best_id=best) for image, best in best_of.items()}

    def _candidates(self, ids: Sequence[int]) -> dict[int, Candidate]:
        with self._context.database.transaction() as cursor:
            force_index_scans(cursor)
            return {candidate.id: candidate for candidate in keys.copy_candidates(cursor, self._space, ids)}
