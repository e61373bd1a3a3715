"""The pages of a file, each with the samples and the pixel size that the file gives it."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory
from PIL.TiffImagePlugin import TiffImageFile

from vitrail.errors import InputError, NotFoundError
from vitrail.vision.analysis import pixel_sizes
from vitrail.vision.analysis.pixel_sizes import PixelSize
from vitrail.vision.decode import ImageSource, opencv, raw, tiff
from vitrail.vision.decode.color import DEEP_MODES
from vitrail.vision.decode.decoding import explained, read_content, upright
from vitrail.vision.decode.formats import recognize
from vitrail.vision.decode.limits import MAX_FRAMES, check_size
from vitrail.vision.decode.opened import from_header

_PNG_DEPTH = 24


@dataclass(frozen=True, eq=False)
class Page:
    """Its pixels are read when they are asked for."""

    read_image: Callable[[], ImageSource]
    """What to decode, if it has 8 bits."""
    read_samples: Callable[[], NDArray[Any] | None] = lambda: None
    """The upright samples as stored (H×W, H×W×3 or H×W×4), if it has more."""
    pixel_size: PixelSize | None = None
    inverted: bool = False
    """Its lowest sample is white."""
    profile: object = None
    number: int = 1
    count: int = 1


def pages_of(image: ImageSource) -> list[Page]:
    """A TIFF may have many. Any other file has one: the picture that is indexed."""
    if isinstance(image, Image.Image):
        return [Page(lambda: image, lambda: np.asarray(image) if image.mode in DEEP_MODES else None)]
    content = read_content(image)
    name = recognize(content)
    if name == "tiff":
        with explained(content, name):
            if not raw.camera_format(content):
                return _Tiff(content).pages()
    if name == "png":
        return [_png_page(content)]
    return [Page(lambda: content)]


def page_of(pages: list[Page], number: int) -> Page:
    if not 1 <= number <= len(pages):
        raise NotFoundError(
            "no_page", f"There is no page {number}. The file has {len(pages)}, numbered from 1."
        )
    return pages[number - 1]


def _png_page(content: bytes) -> Page:
    size = pixel_sizes.of_png(content)
    if content[_PNG_DEPTH : _PNG_DEPTH + 1] != b"\x10":
        return Page(lambda: content, pixel_size=size)
    with explained(content, "png"):
        image = PngImageFile(io.BytesIO(content))
        header = from_header(image, lambda _: image)

    def samples() -> NDArray[Any]:
        with explained(content, "png"):
            check_size(*header.size)
            return upright(opencv.deep_samples(content), header.orientation)

    return Page(lambda: content, samples, size, profile=header.profile)


class _Tiff:
    def __init__(self, content: bytes) -> None:
        self._content = content

    def pages(self) -> list[Page]:
        """A stack that cannot be read to its end is refused, or its last pages would be missed in silence."""
        chain = list(tiff.directories(self._content))
        found = [(place, tags) for place, tags in enumerate(chain) if not tiff.is_preview(tags)] or [
            (0, chain[0])
        ]
        description = str(chain[0].get(Tag.ImageDescription, ""))
        cut_off = chain[-1].next and (chain[-1].next >= len(self._content) or len(chain) >= MAX_FRAMES)
        if cut_off or pixel_sizes.promised_pages(description) > len(found):
            message = f"Only {len(found):,} pages of this stack can be found. It is cut short, or too long."
            raise InputError("truncated_image", message)
        return [
            Page(
                partial(self._image, place) if len(found) > 1 else lambda: self._content,
                partial(self._samples, place, tags),
                pixel_sizes.of_tiff(tags, description),
                tiff.is_inverted(tags),
                tags.get(Tag.InterColorProfile),
                number,
                len(found),
            )
            for number, (place, tags) in enumerate(found, 1)
        ]

    @cached_property
    def _file(self) -> TiffImageFile:
        """It remembers where its pages are, so a long stack is not walked again for each."""
        return TiffImageFile(io.BytesIO(self._content))

    @contextmanager
    def _at(self, place: int) -> Iterator[TiffImageFile]:
        with explained(self._content, "tiff"):
            self._file.seek(place)
            check_size(*self._file.size)
            yield self._file

    def _image(self, place: int) -> Image.Image:
        with self._at(place) as image:
            return image.copy()

    def _samples(self, place: int, tags: Directory) -> NDArray[Any] | None:
        with explained(self._content, "tiff"):
            return tiff.deep_page(self._content, place, tags, lambda: self._image(place))
