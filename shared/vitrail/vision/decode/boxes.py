"""Parts of an image."""

from typing import TypeAlias

from vitrail.errors import InputError

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of an image's width and height."""

WHOLE: Box = (0.0, 0.0, 1.0, 1.0)


def bad_box() -> InputError:
    return InputError(
        "bad_box",
        "A box must be left,top,right,bottom: fractions from 0 to 1, in that order.",
    )


def check_box(box: Box) -> Box:
    left, top, right, bottom = box
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise bad_box()
    return box


def pixel_box(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """The box in whole pixels, at least one each way."""
    left, top = min(round(box[0] * width), width - 1), min(round(box[1] * height), height - 1)
    return left, top, max(round(box[2] * width), left + 1), max(round(box[3] * height), top + 1)
