"""The verdict on a confirmed pair: a duplicate that the better image covers, or two variants."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from vitrail.vision.copies.matchable import Matchable
from vitrail.vision.copies.overlap import Overlap, find_overlap
from vitrail.vision.copies.signature import same_pixels
from vitrail.vision.decode import Box

Relation: TypeAlias = Literal["duplicate", "variant"]
Side: TypeAlias = Literal["a", "b"]


@dataclass(frozen=True)
class Verdict:
    """How two images, `a` and `b`, are related."""

    overlap: Overlap
    """How `a` lies on `b`."""
    relation: Relation
    reason: str
    """In plain words: how variants differ, or what was done to a duplicate."""
    better: Side | None
    """The one nearer the original. None if there is nothing to choose between them."""
    composite: Side | None = None
    """The one that holds the other behind a seam: a collage, a screenshot, a picture with a caption bar."""
    differences_in_a: tuple[Box, ...] = ()
    differences_in_b: tuple[Box, ...] = ()

    def covers(self, side: Side) -> bool:
        """Whether that image shows all that the other shows, at least as well, so that the other can go."""
        return self.relation == "duplicate" and self.better in (side, None)


def judge(a: Matchable, b: Matchable) -> Verdict | None:
    """None if they are not the same picture, or if either is too plain to tell."""
    if a.nearly_plain or b.nearly_plain or (overlap := find_overlap(a, b)) is None:
        return None
    better: Side | None = None if a.quality == b.quality else "a" if a.quality > b.quality else "b"
    if same_pixels(a.rgb, b.rgb):
        return Verdict(overlap, "duplicate", "resized or saved again", better)
    return Verdict(overlap, "variant", "edited", better)
