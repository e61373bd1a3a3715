"""Linking members to the pictures that they hold, or that hold them, where objects are on."""

from collections.abc import Sequence

import numpy as np

from vitrail.context import Context
from vitrail.duplicates.comparisons import Comparisons
from vitrail.search.object_features import describe_now
from vitrail.store.catalog import collections
from vitrail.store.db.database import Cursor
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates import searches as stored_searches
from vitrail.store.duplicates.batches import Member
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.pairs import Link
from vitrail.store.index import object_index, object_keys
from vitrail.vision.objects import Appearance, ObjectQuery
from vitrail.vision.objects.insets import is_inset, is_set_apart

REASON = "one appears inside the other"

_MISSES, _LINKS = 3, 25


def collections_with_objects(cursor: Cursor, job: JobRow) -> list[int]:
    """Those of the job's collections, unless its level looks at no edits."""
    own = {job.collection_id, job.against_id} if job.level != "fast" else set()
    return [id_ for id_ in collections.with_objects(cursor) if id_ in own]


def catch_up(cursor: Cursor, job: JobRow) -> None:
    """As a run begins, have the members search again if objects have been turned on since they did."""
    present = collections_with_objects(cursor, job)
    if set(present) - set(stored_searches.had_objects(cursor, job.id)):
        stored_searches.repeat_all(cursor, job.id)
        if job.searched_through and object_keys.pending(cursor):
            return  # Not all members search, so some may lack features until the next run.
    stored_searches.set_objects(cursor, job.id, present)


def prepare(context: Context, job: JobRow, members: Sequence[Member]) -> bool:
    """Says whether the job uses objects. If so, the members have features now, so that others find them."""
    with context.database.transaction() as cursor:
        if not collections_with_objects(cursor, job):
            return False
    describe_now(context, [member.image_id for member in members])
    return True


class Insets:
    def __init__(self, context: Context, job: JobRow, comparisons: Comparisons) -> None:
        self._context, self._job, self._comparisons = context, job, comparisons
        with context.database.transaction() as cursor:
            self._files = object_index.open_files(cursor)

    def link(self, member: Member) -> None:
        if not (image := self._comparisons.image(member.image_id)):
            return
        query = ObjectQuery(image.rgb)
        candidates = [one for one in query.candidates(self._files) if one.id != member.image_id]
        with self._context.database.transaction() as cursor:
            others = duplicate_batches.members(cursor, self._job, [one.id for one in candidates])
        found = []
        for candidate in candidates:
            other = others.get(candidate.id)
            if not (other and (member.own or other.own)) or other.representative == member.image_id:
                continue
            stored = self._comparisons.image(candidate.id)
            appearance = query.confirm_pixels(candidate, stored.gray) if stored else None
            if appearance:
                self._record(member.image_id, candidate.id, appearance)
            found.append(bool(appearance))
            if found.count(False) == _MISSES or found.count(True) == _LINKS:
                return

    def _record(self, query: int, stored: int, appearance: Appearance) -> None:
        """A verdict on copies says more, so it stands where there is one."""
        if not is_inset(appearance) or self._comparisons.link(query, stored):
            return
        sides = [(stored, np.array(appearance.outline)), (query, np.array(appearance.query_outline))]
        (inner, in_inner), (outer, in_outer) = sides if appearance.in_query else sides[::-1]
        if (picture := self._comparisons.image(inner)) and (around := self._comparisons.image(outer)):
            composite = outer if is_set_apart(picture, in_inner, around, in_outer) else None
            link = Link(False, REASON, inner if composite else outer, composite, outer)
            self._comparisons.add(inner, outer, link)
