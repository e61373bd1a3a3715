"""An image between its checks and its decoding."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from PIL import ExifTags, Image

from vitrail.vision.decode.resizing import Pixels


class Opened(NamedTuple):
    size: tuple[int, int]
    """Width and height as stored, before `orientation` is applied."""
    load: Callable[[int], Pixels | Image.Image]
    """Gives opaque RGB pixels or an image of any mode. It may shrink by up to the factor that it is told."""
    orientation: int = 1
    profile: object = None
    frames: int = 1


def from_header(image: Image.Image, load: Callable[[int], Pixels | Image.Image], frames: int = 1) -> Opened:
    """Pillow has read the header, and `load` may decode the pixels in a quicker way."""
    orientation = 1
    with suppress(Exception):  # Damaged metadata is no reason to refuse good pixels.
        exif = Image.Image.getexif(image)  # A PNG's own method would decode the pixels.
        orientation = range(9).index(exif.get(ExifTags.Base.Orientation, 1))
    return Opened(image.size, load, orientation, image.info.get("icc_profile"), frames)


def from_pillow(image: Image.Image, frames: int = 1) -> Opened:
    image.load()  # Loading turns a TIFF upright, and finds metadata that follows a PNG's pixels.
    return from_header(image, lambda _: image, frames)
