"""The size of a copy, as people give it and as it is stored."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from vitrail.vision.decode.copying import ORIGINAL

SMALLEST, LARGEST = 16, 16_384


def _size(value: object) -> object:
    text = str(value).strip().lower().removesuffix("px").strip()
    if text == "original":
        return text
    if text.isascii() and text.isdigit() and len(text) < 6 and SMALLEST <= int(text) <= LARGEST:
        return int(text)
    raise ValueError(f'must be "original", or the shorter side in pixels, from {SMALLEST} to {LARGEST:,}')


Size = Annotated[int | Literal["original"], BeforeValidator(_size)]


def as_number(size: Size | None) -> int | None:
    return ORIGINAL if size == "original" else size


def as_given(size: int | None) -> Size | None:
    return "original" if size == ORIGINAL else size


def usual_bytes(size: int | None) -> int:
    """A rough figure for a web photo: a 4:3 JPEG of 3 bits a pixel, whose original is 640 pixels high."""
    return (640 if size == ORIGINAL else size or 0) ** 2 // 2
