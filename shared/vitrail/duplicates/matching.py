"""Linking members to their edited copies. Each side is searched apart, so neither hides the other."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from vitrail.context import Context
from vitrail.duplicates import neighbors, searches
from vitrail.duplicates.comparisons import Comparisons
from vitrail.store.duplicates.batches import Member, Side
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.searches import Search
from vitrail.store.index.keys import Space
from vitrail.vision.copies import USUAL_NEIGHBOR, Candidate, CopyQuery
from vitrail.vision.key.pooling import Floats
from vitrail.vision.versions import key_version

_SMALL_SIDE = 30_000  # Among so many images, a copy is one of the very nearest to some probe.
_RANKED_ON_SMALL_SIDE, _RANKED_ON_LARGE_SIDE = 3, 6  # For each probe.
# Candidates are followed until this many misses or links. A few links an image connect a group of any size.
_MISSES, _LINKS = 3, 8


class _Seeker(NamedTuple):
    member: Member
    query: CopyQuery
    packed_probes: bytes
    probes: Floats


class Matcher:
    def __init__(self, context: Context, job: JobRow, space: Space, comparisons: Comparisons) -> None:
        self._context, self._job, self._space, self._comparisons = context, job, space, comparisons

    def match(self, members: Sequence[Member]) -> Iterator[tuple[int, Search]]:
        """Yields each member's id once it is done, with what it searched for."""
        ids = [member.image_id for member in members]
        self._comparisons.fetch(ids)
        self._comparisons.recall(ids)
        own = neighbors.candidates(self._context, self._space, ids)
        seekers = []
        for member in members:
            if seeker := self._seeker(member, own.get(member.image_id)):
                seekers.append(seeker)
            else:
                yield member.image_id, Search(self._space.version, b"", b"")

        near = [self._nearest(seekers, side) for side in searches.SIDES]
        every_id = (id_ for of_side in near for lists in of_side.values() for id_ in chain(*lists))
        found = neighbors.candidates(self._context, self._space, every_id)
        sizes = self._job.own_images, self._job.other_images
        for seeker in seekers:
            image_id = seeker.member.image_id
            thresholds = np.full((len(near), len(seeker.probes)), np.inf, np.float32)
            for row, of_side in enumerate(near):
                if image_id in of_side:
                    others = (set(chain(*of_side[image_id])) - {image_id}) & found.keys()
                    thresholds[row] = self._link(seeker, [found[id_] for id_ in sorted(others)], sizes[row])
            yield image_id, Search(self._space.version, seeker.packed_probes, thresholds.tobytes())

    def _seeker(self, member: Member, stored: Candidate | None) -> _Seeker | None:
        image = self._comparisons.image(member.image_id)
        if not (image and stored) or image.nearly_plain:
            return None
        query = key_version(self._space.version).copy_query(image.picture)
        packed = searches.pack(query.quick_probes(stored.copy_key))
        return _Seeker(member, query, packed, searches.unpack(packed, self._space.dimensions))

    def _nearest(self, seekers: Sequence[_Seeker], side: Side) -> dict[int, list[list[int]]]:
        """For each that searches this side, the members near each of its probes."""
        asking = [one for one in seekers if side == "own" or (one.member.own and self._job.against_id)]
        if not asking:
            return {}
        probes = np.concatenate([one.probes for one in asking])
        # An image is its own nearest neighbor.
        lists = iter(neighbors.nearest(self._context, self._job, probes, side, USUAL_NEIGHBOR + 1))
        return {one.member.image_id: list(islice(lists, len(one.probes))) for one in asking}

    def _link(self, seeker: _Seeker, candidates: Sequence[Candidate], side_size: int) -> Floats:
        """Returns for each probe the score that a later image must reach to be worth a look."""
        per_probe = _RANKED_ON_SMALL_SIDE if side_size <= _SMALL_SIDE else _RANKED_ON_LARGE_SIDE
        linked = []
        for candidate, promising in seeker.query.rank(candidates, seeker.probes, per_probe):
            if promising:
                linked.append(bool(self._comparisons.link(seeker.member.image_id, candidate)))
                if linked.count(False) == _MISSES or linked.count(True) == _LINKS:
                    break
        if len(candidates) < per_probe:
            return np.full(len(seeker.probes), -np.inf, np.float32)
        scores = np.array([candidate.copy_key for candidate in candidates]) @ seeker.probes.T
        return np.asarray(np.sort(scores, axis=0)[-per_probe], np.float32)
