"""TIFF: its directories, its pages, and samples of more than 8 bits."""

import io
import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory
from PIL.TiffImagePlugin import TiffImageFile

from vitrail.vision.decode.color import from_deep
from vitrail.vision.decode.frames import is_blank, open_frames
from vitrail.vision.decode.limits import MAX_DEEP_BYTES, MAX_FRAMES, MAX_PIXELS, check_size
from vitrail.vision.decode.opencv import deep_samples
from vitrail.vision.decode.opened import Opened, from_pillow

_INVERTED_GRAY, _GRAY, _RGB = 0, 1, 2
_PLANES, _NOT_ALPHA = 2, 0
_PREVIEW_OR_MASK = 0b101
_MOST_TAGS, _MOST_SUBDIRECTORIES = 200_000, 16


def open_tiff(content: bytes) -> Opened:
    chain = directories(content)
    first = next(chain)
    previews = [is_preview(first)]
    with suppress(Exception):  # Damage behind the first page is no reason to refuse it.
        previews.extend(map(is_preview, chain))
    pages = [place for place, preview in enumerate(previews) if not preview] or [0]
    deep = _open_deep(content, first) if pages[0] == 0 else None
    if deep and not (len(pages) > 1 and is_blank(deep)):
        return from_pillow(deep, len(pages))
    image = TiffImageFile(io.BytesIO(content))
    image.seek(pages[0])
    check_size(*image.size)
    return open_frames(image, pages)


def is_preview(tags: Directory) -> bool:
    kind = tags.get(Tag.NewSubfileType)
    return isinstance(kind, int) and bool(kind & _PREVIEW_OR_MASK)


def first_directories(content: bytes) -> list[Directory]:
    """The first page's directory and those below it, where cameras keep their sensor data."""
    first = next(directories(content))
    below = first.get(Tag.SubIFDs, ())
    offsets = below if isinstance(below, tuple) else (below,)
    return [first, *(_directory(content, offset) for offset in offsets[:_MOST_SUBDIRECTORIES])]


def pixels_end(tags: Directory) -> int:
    """How long the file must be to hold the pixels that a directory points to."""
    starts = tags.get(Tag.StripOffsets) or tags[Tag.TileOffsets]
    lengths = tags.get(Tag.StripByteCounts) or tags[Tag.TileByteCounts]
    return int(max(map(operator.add, starts, lengths)))


def directories(content: bytes) -> Iterator[Directory]:
    """Each page's directory, which Pillow can read even where it cannot read the pixels."""
    offset, tag_count = None, 0
    seen: set[int | None] = set()
    while offset != 0 and offset not in seen and len(seen) < MAX_FRAMES and tag_count < _MOST_TAGS:
        tags = _directory(content, offset)
        if seen and Tag.ImageWidth not in tags:
            return
        yield tags
        seen.add(tags.offset)
        offset, tag_count = tags.next, tag_count + len(tags)


def _directory(content: bytes, offset: int | None) -> Directory:
    tags = Directory(content[: 16 if content[2:3] == b"+" else 8])
    stream = io.BytesIO(content)
    stream.seek(tags.next if offset is None else offset)
    tags.load(stream)
    return tags


def _open_deep(content: bytes, tags: Directory) -> Image.Image | None:
    if (samples := deep_page(content, 0, tags, lambda: TiffImageFile(io.BytesIO(content)))) is None:
        return None
    image = from_deep(samples)
    image.info["icc_profile"] = tags.get(Tag.InterColorProfile)
    return ImageOps.invert(image) if is_inverted(tags) else image


def is_inverted(tags: Directory) -> bool:
    return bool(tags.get(Tag.PhotometricInterpretation) == _INVERTED_GRAY)


def deep_page(
    content: bytes, place: int, tags: Directory, by_pillow: Callable[[], Image.Image]
) -> NDArray[Any] | None:
    """The samples of the page with these tags. None for one that Pillow turns into 8 bits without loss."""
    bits, photometric = tags.get(Tag.BitsPerSample, (1,)), tags.get(Tag.PhotometricInterpretation)
    if bits[0] <= 8:
        return None
    if len(bits) > 1 and tags.get(Tag.PlanarConfiguration) == _PLANES:
        raise ValueError("separate planes of more than 8 bits are unsupported")
    if photometric not in (_INVERTED_GRAY, _GRAY, _RGB):
        return None
    limit = min(MAX_PIXELS, MAX_DEEP_BYTES * 8 // sum(bits))
    check_size(tags[Tag.ImageWidth], tags[Tag.ImageLength], limit)
    # Pillow knows more kinds of compression, and keeps the depth of 16-bit gray.
    samples = np.asarray(by_pillow()) if bits == (16,) else deep_samples(content, place)
    if samples.ndim == 3 and tags.get(Tag.ExtraSamples) == (_NOT_ALPHA,):
        samples = samples[..., :3]
    return samples
