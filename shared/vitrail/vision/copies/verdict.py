"""The verdict on a confirmed pair: a duplicate that the better image covers, or two variants."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from vitrail.vision.copies.agreement import box_transform, frame
from vitrail.vision.copies.alignment import inverse
from vitrail.vision.copies.changes import Changes
from vitrail.vision.copies.margins import Beyond, beyond
from vitrail.vision.copies.matchable import Matchable
from vitrail.vision.copies.merits import merits
from vitrail.vision.copies.overlap import Overlap, overlap_of
from vitrail.vision.copies.pair import REDRAWN, Pair, confirm
from vitrail.vision.decode import Box
from vitrail.vision.decode.grounds import GRAY, WHITE

Relation: TypeAlias = Literal["duplicate", "variant"]
Side: TypeAlias = Literal["a", "b"]

_OTHER: dict[Side | None, Side | None] = {"a": "b", "b": "a", None: None}
_COLOR = "another color"
_CLEAR_EXCESS = 2
_SWATCH = 20  # The most that gray levels spread in a sample of cloth or paint.
_PROBABLY_MARKED = 0.15
_ANOTHER_SHOT = 0.6  # The share of detail that has changed.
_TRUSTED_REDUCTION = 7  # Shrunk by more, a changed character may leave no trace in a thumbnail.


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
    """None if they are not the same picture, or if either is too plain to tell. Order does not matter."""
    if (a.quality, a.gray.tobytes()) <= (b.quality, b.gray.tobytes()):
        return judge_query(a, b)
    if (found := _judge(b, a)) is None:
        return None
    pair, verdict = found
    return replace(
        verdict,
        overlap=overlap_of(pair.b, pair.a, inverse(pair.transform), pair.agreement),
        better=_OTHER[verdict.better],
        composite=_OTHER[verdict.composite],
        differences_in_a=verdict.differences_in_b,
        differences_in_b=verdict.differences_in_a,
    )


def judge_query(query: Matchable, stored: Matchable) -> Verdict | None:
    """Like `judge`, but confirms exactly the pairs that `find_overlap` does in this order, unless plain."""
    return found[1] if (found := _judge(query, stored)) else None


def _judge(a: Matchable, b: Matchable) -> tuple[Pair, Verdict] | None:
    if a.original.digest and a.original.digest == b.original.digest:
        same = Pair(a, b, box_transform(frame(a.gray), frame(b.gray)), 1.0)
        return same, Verdict(same.overlap, "duplicate", "the same file", None)
    if a.nearly_plain or b.nearly_plain or (pair := confirm(a, b)) is None:
        return None
    verdict = _verdict(pair)
    if verdict.relation == "duplicate" and a.is_transparent and b.is_transparent:
        # White lettering hides on white.
        ground = WHITE if pair.a.picture.ground == GRAY else GRAY
        again = _verdict(Pair(a.on(ground), b.on(ground), pair.transform, pair.agreement))
        verdict = again if again.relation == "variant" else verdict
    return pair, verdict


def _verdict(pair: Pair) -> Verdict:
    a, b, found = pair.a, pair.b, pair.differences
    if not found.aligned.comparable:
        return Verdict(pair.overlap, "variant", "too small to compare", "a" if a.quality > b.quality else "b")
    transform = found.aligned.transform
    box_a, box_b = found.picture_boxes
    extras = beyond(a, b, box_b, inverse(transform)), beyond(b, a, box_a, transform)
    listed = merits(a, b, found, extras)
    better: Side | None = None if not listed else "a" if listed[0].of_a else "b"
    composite: Side | None = None
    if (extras[0] == Beyond.OTHER_THINGS) != (extras[1] == Beyond.OTHER_THINGS):
        composite = "a" if extras[0] == Beyond.OTHER_THINGS else "b"

    doubt = _doubt(a, b)
    # Small print shrinks unevenly, so a slight difference there does not show that it has changed.
    slight = doubt if found.shape_excess < _CLEAR_EXCESS and not found.recolored else None
    reason = _how_framed(pair, extras) or slight or _how_changed(pair, found) or doubt
    if not reason and len({one.of_a for one in listed if one.essential}) == 2:
        reason = "each shows something better"
    if not reason:
        return Verdict(pair.overlap, "duplicate", listed[0].fault if listed else "saved again", better)
    if composite:
        better = _OTHER[composite]
    elif reason != _COLOR and abs(found.marking) > _PROBABLY_MARKED and not (a.is_raw or b.is_raw):
        better = "b" if found.marking > 0 else "a"
    return Verdict(pair.overlap, "variant", reason, better, composite, *found.boxes(a, b))


def _how_framed(pair: Pair, extras: tuple[Beyond, Beyond]) -> str | None:
    if Beyond.OTHER_THINGS in extras:
        return "inside another picture, or beside a caption"
    if min(extras) < Beyond.PLAIN_GROUND:
        return None
    cropped = (pair.a, pair.b)[extras.index(min(extras))]
    if extras[0] != extras[1] and cropped.inside_border != frame(cropped.gray):
        return None  # The plain part is a border that was put around a crop.
    return "another shot, or another crop"


def _how_changed(pair: Pair, found: Changes) -> str | None:
    if not found.changed.any():
        return _COLOR if found.hue_changed or _may_be_another_shade(pair, found) else None
    if found.only_color_changed or (
        found.redrawn < REDRAWN and (found.hue_changed or _may_be_another_shade(pair, found))
    ):
        return _COLOR
    if found.marked:
        return "a caption, watermark or sticker"
    if found.looks_like_text or (pair.a.is_drawn and pair.b.is_drawn):
        return "other text or marks"
    return "another shot" if found.changed_detail > _ANOTHER_SHOT else "something moved or changed"


def _may_be_another_shade(pair: Pair, found: Changes) -> bool:
    """A black mug and a gray one differ only in tone, as do a navy shirt and a blue one."""
    if not (found.retoned or found.paled) or pair.a.is_raw or pair.b.is_raw:
        return False
    colorful = pair.a if found.tint.a >= found.tint.b else pair.b
    if colorful.is_tinted and (found.paled or colorful.gray.std() < _SWATCH):
        return True
    grounds = pair.a.plain_ground, pair.b.plain_ground
    if grounds[0] is None or grounds[1] is None or not colorful.has_one_hue:
        return False
    if not found.retoned and found.grayed:
        return colorful.is_drawn
    # A change of tone that reaches a gray or white ground as it reaches the rest was made to the whole image.
    neutral = max(np.ptp(grounds[0]), np.ptp(grounds[1])) < 12
    return not (neutral and abs(grounds[0] - grounds[1]).mean() > 8 and found.tone.is_straight)


def _doubt(a: Matchable, b: Matchable) -> str | None:
    """What the thumbnails cannot show."""
    if a.may_have_frames or b.may_have_frames:
        return "other frames or pages"
    if a.is_raw and b.is_raw:
        return "two RAW files"
    if a.has_small_print or b.has_small_print:
        same_size = (a.original.width, a.original.height) == (b.original.width, b.original.height)
        if not (same_size and a.reduction <= _TRUSTED_REDUCTION and np.array_equal(a.rgb, b.rgb)):
            return "small text that may differ"
    return None
