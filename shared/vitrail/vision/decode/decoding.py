"""The way of an image through this package: recognize it, open and check it, decode it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vitrail.errors import InputError, TooLargeError, VitrailError
from vitrail.vision.decode import fine_detail, grounds, jpeg, raw, turns
from vitrail.vision.decode.boxes import WHOLE, Box, check_box, pixel_box
from vitrail.vision.decode.color import apply_profile, flatten, with_8_bits
from vitrail.vision.decode.damage import explain_failure
from vitrail.vision.decode.formats import recognize
from vitrail.vision.decode.limits import MAX_PIXELS
from vitrail.vision.decode.opened import Opened, from_pillow
from vitrail.vision.decode.opening import open_file
from vitrail.vision.decode.picture import Picture
from vitrail.vision.decode.resizing import (
    THUMBNAIL_PIXELS,
    Fit,
    Pixels,
    reduction_for,
    resize_to,
    shrunk_size,
)

ImageSource: TypeAlias = bytes | str | PathLike[str] | Image.Image

_STRIP_PIXELS = 2_000_000
# For each EXIF orientation: transpose, then mirror left to right, then mirror top to bottom.
_ORIENTATIONS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_UPRIGHT = (False, False, False)


def decode(image: ImageSource, *, pixels: int | None = THUMBNAIL_PIXELS, box: Box | None = None) -> Picture:
    """Read an image, shrunk to about `pixels` (never enlarged; None keeps the full size).

    `box` picks a part of the upright image before shrinking, so that a small part keeps its detail.
    Whatever the bytes are, the only failure is an `InputError`.
    """
    return _decode(image, partial(shrunk_size, pixels=pixels), check_box(box or WHOLE), measure=True)


def decode_sized(content: bytes, fit: Fit) -> Picture:
    """The pixels alone, at the size that `fit` gives for the image's own. It must treat both sides alike."""
    return _decode(content, fit, WHOLE, measure=False)


def _decode(image: ImageSource, fit: Fit, box: Box, *, measure: bool) -> Picture:
    if isinstance(image, Image.Image):
        content, name = b"", (image.format or "raw").lower()
        name = {"mpo": "jpeg", "heif": "heic"}.get(name, name)
    else:
        content = read_content(image)
        name = recognize(content)
        if name == "jpeg" and box == WHOLE and (picture := jpeg.decode_bare(content, fit)):
            return jpeg.with_detail(picture, content) if measure else picture
    if isinstance(image, Image.Image):
        with explained(content, name):
            return _render(from_pillow(image), name, fit, box, measure)
    if name == "tiff":
        with explained(content, name):
            name = raw.camera_format(content) or name
    with explained(content, name):
        picture = _render(open_file(content, name), name, fit, box, measure)
        return jpeg.with_detail(picture, content) if measure and name == "jpeg" else picture


@contextmanager
def explained(content: bytes, name: str) -> Iterator[None]:
    """Decode within this block. Whatever goes wrong becomes an `InputError` that says why."""
    with turns.decoding(), warnings.catch_warnings():
        # Pillow warns about odd metadata and about sizes that we check ourselves.
        warnings.filterwarnings("ignore", module=r"PIL\.")
        try:
            yield
        except VitrailError:
            raise
        except (Image.DecompressionBombError, MemoryError) as error:
            message = f"The image is too large to decode. The limit is {MAX_PIXELS // 10**6} megapixels."
            raise TooLargeError("too_many_pixels", message) from error
        except Exception as error:  # Decoders raise all kinds of errors on damaged files.
            raise explain_failure(content, name, error) from error


def read_content(image: bytes | str | PathLike[str]) -> bytes:
    if not isinstance(image, str | PathLike):
        return bytes(image)
    try:
        return Path(image).read_bytes()
    except OSError as error:
        raise InputError("unreadable_file", f"Cannot read {Path(image)}: {error.strerror}.") from error


def upright(stored: NDArray[Any], orientation: int) -> NDArray[Any]:
    transposed, mirrored, flipped = _ORIENTATIONS.get(orientation, _UPRIGHT)
    turned = stored.swapaxes(0, 1) if transposed else stored
    return np.ascontiguousarray(turned[:: -1 if flipped else 1, :: -1 if mirrored else 1])


def _render(opened: Opened, name: str, fit: Fit, box: Box, measure: bool) -> Picture:
    """Crop and shrink the pixels as they are stored, so that only few are left to turn upright."""
    transposed, mirrored, flipped = _ORIENTATIONS.get(opened.orientation, _UPRIGHT)
    left, top, right, bottom = box
    if mirrored:
        left, right = 1 - right, 1 - left
    if flipped:
        top, bottom = 1 - bottom, 1 - top
    box = (top, left, bottom, right) if transposed else (left, top, right, bottom)
    x0, y0, x1, y1 = pixel_box(box, *opened.size)
    size = fit(x1 - x0, y1 - y0)

    rgb, alpha = _cropped(opened.load(reduction_for(x1 - x0, y1 - y0, size)), box, size)
    finest = None
    whole = rgb.shape[1::-1] == opened.size
    if measure and name != "jpeg" and whole and fine_detail.is_worth_measuring(*opened.size):
        finest = fine_detail.of_pixels(rgb)
    rgb, ground = resize_to(rgb, size), grounds.WHITE
    if alpha is not None:
        alpha = resize_to(alpha, size)
        ground = grounds.choose(rgb, alpha)
        rgb, alpha = grounds.change(rgb, alpha, grounds.WHITE, ground), upright(alpha, opened.orientation)
    width, height = opened.size[::-1] if transposed else opened.size
    rgb = upright(apply_profile(rgb, opened.profile), opened.orientation)
    return Picture(rgb, width, height, name, opened.frames, alpha, ground, fine_detail=finest)


def _cropped(image: Pixels | Image.Image, box: Box, size: tuple[int, int]) -> tuple[Pixels, Pixels | None]:
    """The box on white, and its alpha channel if any of it is transparent."""
    if isinstance(image, np.ndarray):
        left, top, right, bottom = pixel_box(box, image.shape[1], image.shape[0])
        return image[top:bottom, left:right], None
    # Flatten and roughly shrink strip by strip, so that a huge image is never in memory twice.
    image = with_8_bits(image)
    left, top, right, bottom = pixel_box(box, *image.size)
    factor = max(1, min((right - left) // size[0], (bottom - top) // size[1]) // 2)
    rows = factor * max(1, _STRIP_PIXELS // ((right - left) * factor))
    colors, alphas = [], []
    for y in range(top, bottom, rows):
        rgb, alpha = flatten(image.crop((left, y, right, min(y + rows, bottom))))
        colors.append(np.asarray(rgb.reduce(factor)))
        alphas.append(np.asarray(alpha.reduce(factor)) if alpha else None)
    if all(strip is None for strip in alphas):
        return np.concatenate(colors), None
    filled = [
        np.full(color.shape[:2], 255, np.uint8) if strip is None else strip
        for color, strip in zip(colors, alphas, strict=True)
    ]
    return np.concatenate(colors), np.concatenate(filled)
