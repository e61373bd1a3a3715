"""Which of two versions of a picture is nearer the original, and whether it shows all that the other does."""

import math
from dataclasses import dataclass

import numpy as np

from vitrail.vision.copies.differences import Differences
from vitrail.vision.copies.keypoints import Transform
from vitrail.vision.copies.margins import Beyond
from vitrail.vision.copies.matchable import Matchable

_FINER = 1.1  # Resolutions closer than this are as good as each other.
_CROP_ENLARGED = 1.45
_BLURRED = 0.28  # A variance, in pixels of a thumbnail. Shrinking alone makes up to 0.2.
_SOFT, _CRISP = 1.7, 1.95  # See `appearance.sharpness`.
# A file's size grows with its width by a power: about 1.7 with real detail, and 1.25 when enlarged.
_ENLARGED, _PERHAPS_ENLARGED = 1.35, 1.42
# Below these factors the evidence is too noisy. Above them, it is rather a photograph and its preview.
_ENLARGEMENTS = 1.35, 3.3
_MOST_ENLARGED_PIXELS = 4_000_000  # Cameras make larger files that are soft, and still originals.
_DETAILED_BYTES, _DETAILED_FLAT = 0.13, 0.4  # Bytes a pixel, and the most that is flat.
_SHARPENED = 0.18
_PERHAPS_LACKING, _SURELY_LACKING = 0.5, 0.7
_CRISP_DETAIL = -1.2
_CLIPPED, _SLIGHTLY_CLIPPED = 0.01, 0.002  # Shares of the picture.


@dataclass(frozen=True)
class Merit:
    """One respect in which an image is the better. The fault is what the other has in its place."""

    of_a: bool
    fault: str
    essential: bool
    """Whether something is lost if this image goes."""


def merits(a: Matchable, b: Matchable, found: Differences, beyond: tuple[Beyond, Beyond]) -> list[Merit]:
    """The weightiest first."""
    tone, tint = found.tone, found.tint
    listed: list[Merit] = []

    def compare(of_a: float, of_b: float, fault: str, essential: bool = False) -> None:
        if of_a != of_b:
            listed.append(Merit(bool(of_a > of_b), fault, essential))

    compare(a.is_raw, b.is_raw, "exported from a RAW file", True)
    compare(a.is_transparent, b.is_transparent, "without its transparency", True)
    whole = [one == Beyond.MORE_PICTURE for one in beyond]
    compare(whole[0], whole[1], "cropped", True)
    if not any(whole):
        compare(beyond[0] != Beyond.BORDER, beyond[1] != Beyond.BORDER, "given a border", True)
    if found.grayed:
        compare(tint.a, tint.b, "gray", True)
    lost = tone.lost if found.retoned and not (a.is_raw or b.is_raw) else 0
    if lost > _CLIPPED:
        compare(found.tone_from_a, not found.tone_from_a, "changed in tone", True)
    finer = _resolution(a, found.aligned.onto_a) / _resolution(b, found.aligned.onto_b)
    alike = set(beyond) == {Beyond.NOTHING} and not (found.retoned or found.paled)
    if finer >= 1:
        listed += _detail(a, b, finer, found.aligned.blur, cropped=whole[1], alike=alike)
    else:
        turned = _detail(b, a, 1 / finer, -found.aligned.blur, cropped=whole[0], alike=alike)
        listed += [Merit(not one.of_a, one.fault, one.essential) for one in turned]

    compare(*beyond, "cropped")
    if lost > _SLIGHTLY_CLIPPED:
        compare(found.tone_from_a, not found.tone_from_a, "changed in tone")
    elif found.retoned and abs(tone.gain - 1) > 0.04 and tone.is_straight:
        # Contrast that clips nothing is more often a picture's own than added.
        listed.append(Merit(found.tone_from_a == (tone.gain < 1), "changed in tone", False))
    if abs(math.log(finer)) > 0.015:
        compare(finer, 1, "smaller")
    compare(a.original.format != "gif", b.original.format != "gif", "converted")
    compare(a.original.bytes, b.original.bytes, _what_else(a, b, found))
    return listed


def _resolution(image: Matchable, onto: Transform) -> float:
    """The file's pixels along one pixel of the common grid."""
    return image.reduction * math.sqrt(abs(np.linalg.det(onto)))


def _detail(
    large: Matchable, small: Matchable, finer: float, blur: float, *, cropped: bool, alike: bool
) -> list[Merit]:
    """`large` is `a` here. It has `finer` times the resolution, and `small` is more blurred by `blur`.

    `cropped`: the large one is a crop. `alike`: the two have the same frame and tones.
    """
    if large.is_raw and not small.is_raw:
        return []
    if blur > _BLURRED:
        return [Merit(True, "smaller" if finer > _FINER else "blurred", True)]
    if finer <= _FINER:
        return [Merit(False, "blurred", True)] if blur < -_BLURRED and not small.is_raw else []
    growth = _growth(large, small, finer)
    unsure = [Merit(False, "enlarged", True), Merit(True, "smaller", True)]
    lack = None if cropped else _lack_of_fine_detail(large, small, finer)
    if lack is not None and lack > _SURELY_LACKING and blur > -_SHARPENED:
        return [Merit(False, "enlarged", True)]
    # Where the large one is the softer, it may be a blurry enlargement, but small copies are often sharpened.
    if blur < -_BLURRED:
        if large.sharpness < (_SOFT if growth is None else _CRISP if growth < _ENLARGED else 0):
            return [Merit(False, "a blurry enlargement", True)]
        if large.sharpness < _SOFT:
            return unsure
    elif lack is not None:
        if lack > _PERHAPS_LACKING and blur > -_SHARPENED:
            return unsure
    elif (
        alike
        and blur > -_SHARPENED
        and (growth or 2) < _PERHAPS_ENLARGED
        and _shows_growth(large, small, finer)
    ):
        # A file that was once compressed hard also grows little, so this is no ground for dropping it.
        return unsure
    same_size = (
        large.original.width <= small.original.width and large.original.height <= small.original.height
    )
    same_side = large.original.width == small.original.width or large.original.height == small.original.height
    if cropped and same_size and same_side and finer < _CROP_ENLARGED:
        return []
    return [Merit(True, "smaller", True)]


def _lack_of_fine_detail(large: Matchable, small: Matchable, finer: float) -> float | None:
    """About 0 for a true original beside its smaller copy, and 1 for an enlargement by this factor."""
    measured, expected = large.original.fine_detail, small.original.fine_detail
    if measured is None or expected is None or large.is_drawn:
        return None
    if not _ENLARGEMENTS[0] < finer < _ENLARGEMENTS[1]:
        return None
    lack = (expected - measured) / (0.5 + 2.2 * math.log(finer))
    # A photograph that is soft even when small may be just as soft at its true size.
    return lack if expected > _CRISP_DETAIL else min(lack, _SURELY_LACKING)


def _growth(large: Matchable, small: Matchable, finer: float) -> float | None:
    """The power of the width by which the file's size has grown. Only for JPEGs does that say much."""
    files = large.original, small.original
    sizes = [file.standard_bytes or 0 for file in files]
    if not all(sizes):
        sizes = [file.bytes if file.format == "jpeg" else 0 for file in files]
    if not all(sizes):
        return None
    densities = [size / (file.width * file.height) for size, file in zip(sizes, files, strict=True)]
    return 2 + math.log(densities[0] / densities[1]) / math.log(finer)


def _shows_growth(large: Matchable, small: Matchable, finer: float) -> bool:
    """Whether the small file is so full of detail that a true original would have to hold much more."""
    size, pixels = small.original.standard_bytes, small.original.width * small.original.height
    return bool(
        size
        and large.original.standard_bytes
        and size > _DETAILED_BYTES * pixels
        and large.flat_share < _DETAILED_FLAT
        and _ENLARGEMENTS[0] < finer < _ENLARGEMENTS[1]
        and pixels * finer**2 < _MOST_ENLARGED_PIXELS
    )


def _what_else(a: Matchable, b: Matchable, found: Differences) -> str:
    transform = found.aligned.transform
    if np.linalg.det(transform) < 0:
        return "mirrored"
    if transform[0, 0] < 0 or abs(transform[0, 1]) > 0.02 * abs(transform[0, 0]):
        return "turned"
    if found.retoned or found.paled:
        return "changed in tone"
    return "saved again" if a.original.format == b.original.format else "converted"
