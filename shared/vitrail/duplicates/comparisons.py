"""Comparing stored images, each pair once."""

from collections.abc import Sequence
from functools import lru_cache

from vitrail.context import Context
from vitrail.store.catalog import images
from vitrail.store.catalog.images import ImageRow
from vitrail.store.duplicates import pairs
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.pairs import Link, Pair, Verdicts, pair
from vitrail.vision.copies import Matchable, Verdict, judge, same_pixels
from vitrail.vision.decode import Box

_PREPARED_IMAGES = 100
_SMALL_PART = 0.6  # Of an image's area.


class Comparisons:
    """The verdicts of one batch. An image that has been deleted meanwhile is related to nothing."""

    def __init__(self, context: Context, job: JobRow) -> None:
        self._context, self._job = context, job
        self._recalled: dict[Pair, Link | None] = {}
        self._fetched: dict[int, tuple[bytes, ImageRow]] = {}
        self.new: dict[Pair, Link | None] = {}
        self.image = lru_cache(_PREPARED_IMAGES)(self._prepare)

    def fetch(self, ids: Sequence[int]) -> None:
        """Read in one go the images that will be needed soon."""
        with self._context.database.transaction() as cursor:
            self._fetched |= images.with_thumbnails(cursor, ids)

    def recall(self, ids: Sequence[int]) -> Verdicts:
        """Take in the job's earlier verdicts on these images."""
        with self._context.database.transaction() as cursor:
            earlier = pairs.of_images(cursor, self._job, ids)
        self._recalled |= earlier
        return earlier

    def is_known(self, one: int, another: int) -> bool:
        return pair(one, another) in self.new or pair(one, another) in self._recalled

    def near_identical(self, one: int, another: int) -> bool:
        """Whether they are duplicates that differ only in size and compression."""
        link = self.link(one, another) if self._look_the_same(one, another) else None
        return bool(link and link.duplicate)

    def link(self, one: int, another: int) -> Link | None:
        """How they are related, as far as the job's level looks."""
        ids = pair(one, another)
        if ids in self._recalled:
            return self._recalled[ids]
        if ids not in self.new:
            a, b = map(self.image, ids)
            worth_judging = self._job.level != "fast" or self._look_the_same(*ids)
            verdict = judge(a, b) if a and b and worth_judging else None
            self.new[ids] = _as_link(verdict, ids) if verdict else None
        return self.new[ids]

    def add(self, one: int, another: int, link: Link) -> None:
        """A link between two images that are no copies."""
        self._recalled.pop(pair(one, another), None)
        self.new[pair(one, another)] = link

    def _look_the_same(self, one: int, another: int) -> bool:
        a, b = map(self.image, pair(one, another))
        return bool(a and b and same_pixels(a.rgb, b.rgb))

    def _prepare(self, image_id: int) -> Matchable | None:
        if image_id not in self._fetched:
            self.fetch([image_id])
        stored = self._fetched.pop(image_id, None)
        return Matchable.from_thumbnail(*stored) if stored else None


def _as_link(verdict: Verdict, ids: Pair) -> Link:
    by_side = {"a": ids[0], "b": ids[1], None: None}
    shared = {ids[0]: _area(verdict.overlap.query_box), ids[1]: _area(verdict.overlap.box)}
    wider = min(shared, key=shared.__getitem__)
    return Link(
        duplicate=verdict.covers("a") or verdict.covers("b"),
        reason=verdict.reason,
        better=by_side[verdict.better],
        composite=by_side[verdict.composite],
        wider=wider if shared[wider] < _SMALL_PART else None,
    )


def _area(box: Box) -> float:
    left, top, right, bottom = box
    return (right - left) * (bottom - top)
