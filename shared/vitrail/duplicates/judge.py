"""Comparing stored images, each pair once."""

from collections.abc import Sequence
from functools import lru_cache

from vitrail.context import Context
from vitrail.store.catalog import images
from vitrail.store.duplicates import batches as duplicate_batches
from vitrail.store.duplicates.batches import Pair
from vitrail.store.duplicates.jobs import JobRow
from vitrail.vision.copies import Matchable, find_overlap, same_pixels

_PREPARED_IMAGES = 100


def pair(one: int, another: int) -> Pair:
    return min(one, another), max(one, another)


class Judge:
    """The verdicts of one batch. An image that has been deleted meanwhile is a copy of nothing."""

    def __init__(self, context: Context, job: JobRow) -> None:
        self._context, self._job = context, job
        self._recalled: dict[Pair, bool] = {}
        self.verdicts: dict[Pair, bool] = {}
        self.image = lru_cache(_PREPARED_IMAGES)(self._prepare)

    def recall(self, ids: Sequence[int]) -> dict[Pair, bool]:
        """Take in the job's earlier verdicts on these images."""
        with self._context.database.transaction() as cursor:
            earlier = duplicate_batches.verdicts(cursor, self._job, ids)
        self._recalled |= earlier
        return earlier

    def known(self, one: int, another: int) -> bool | None:
        return self.verdicts.get(pair(one, another), self._recalled.get(pair(one, another)))

    def twins(self, one: int, another: int) -> bool:
        """Whether they differ only in size and compression. If not, they may still be copies."""
        a, b = self.image(one), self.image(another)
        if same := bool(a and b and same_pixels(a.rgb, b.rgb)):
            self.verdicts[pair(one, another)] = True
        return same

    def copies(self, one: int, another: int) -> bool:
        """Whether they are copies at the job's level."""
        if (verdict := self.known(one, another)) is None:
            if self._job.level == "fast":
                verdict = self.twins(one, another)
            else:
                a, b = self.image(one), self.image(another)
                verdict = bool(a and b and find_overlap(a, b))
            self.verdicts[pair(one, another)] = verdict
        return verdict

    def _prepare(self, image_id: int) -> Matchable | None:
        with self._context.database.transaction() as cursor:
            thumbnail = images.thumbnails(cursor, [image_id]).get(image_id)
        return Matchable.from_thumbnail(thumbnail) if thumbnail else None
