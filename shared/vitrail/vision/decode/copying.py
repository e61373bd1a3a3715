"""The copy of an image that a crawl keeps: the file itself, or a JPEG with a given shorter side."""

import warnings
from contextlib import suppress
from typing import NamedTuple, cast

import simplejpeg

from vitrail.vision.decode import jpeg
from vitrail.vision.decode.decoding import decode_sized
from vitrail.vision.decode.formats import recognize
from vitrail.vision.decode.resizing import THUMBNAIL_PIXELS

ORIGINAL = 2**31 - 1
"""As a size, the file itself. Other sizes are a shorter side in pixels."""
FULL_SIZE = ORIGINAL - 1
"""As a size, all the pixels, but not the same bytes."""

_QUALITY = 95  # As img2dataset's.
_LONGEST_JPEG_SIDE = 65_500


class Copy(NamedTuple):
    content: bytes
    size: int
    """The largest size that it answers."""

    @property
    def ending(self) -> str:
        return ending_of(recognize(self.content))


def copy_of(content: bytes, size: int) -> Copy:
    """Short of the original, it is an upright sRGB JPEG without metadata, and is never enlarged."""
    if size == ORIGINAL:
        return Copy(content, ORIGINAL)
    with suppress(ValueError):
        if recognize(content) == "jpeg" and jpeg.is_bare_jpeg(content) and content.endswith(b"\xff\xd9"):
            height, width, colors, _ = simplejpeg.decode_jpeg_header(content)
            if colors == "YCbCr" and min(width, height) <= size:
                return Copy(content, ORIGINAL)
    picture = decode_sized(content, lambda width, height: sized(width, height, size))
    encoded = cast(bytes, simplejpeg.encode_jpeg(picture.rgb, _QUALITY, colorsubsampling="420"))
    return Copy(encoded, FULL_SIZE if min(picture.width, picture.height) <= size else size)


def as_jpeg(content: bytes) -> bytes:
    """The file itself, if it is a JPEG that any loader reads as upright RGB. Otherwise a full-size copy."""
    with suppress(ValueError, OSError, SyntaxError):
        is_whole = recognize(content) == "jpeg" and b"\xff\xd9" in content[-4096:]
        if is_whole and simplejpeg.decode_jpeg_header(content)[2] in ("YCbCr", "Gray"):
            with warnings.catch_warnings(action="ignore"):  # Pillow warns about odd metadata.
                if jpeg.open_jpeg(content).orientation <= 1:
                    return content
    return copy_of(content, FULL_SIZE).content


def sized(width: int, height: int, size: int) -> tuple[int, int]:
    """The width and height of an image's copy."""
    scale = (
        1 if size == ORIGINAL else min(1, size / min(width, height), _LONGEST_JPEG_SIDE / max(width, height))
    )
    return max(1, round(width * scale)), max(1, round(height * scale))


def is_sharper_than_thumbnail(width: int, height: int, size: int) -> bool:
    kept_width, kept_height = sized(width, height, size)
    return kept_width * kept_height >= min(width * height, THUMBNAIL_PIXELS)


def ending_of(format_name: str) -> str:
    return {"jpeg": "jpg", "tiff": "tif"}.get(format_name, format_name)
