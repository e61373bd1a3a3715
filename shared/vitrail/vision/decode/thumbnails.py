"""The JPEG that is kept of each image. A transparent image's also holds its ground and its alpha channel."""

import zlib
from typing import cast

import numpy as np
import simplejpeg

from vitrail.vision.decode.picture import Picture
from vitrail.vision.decode.resizing import Pixels

_QUALITY = 75
# The alpha channel is an APP9 segment, which other programs skip. It follows the JFIF header.
_JFIF_END, _APP9, _LABEL = 20, b"\xff\xe9", b"Vitrail alpha\0"
_LONGEST_SEGMENT = 65_535


def encode_thumbnail(rgb: Pixels) -> bytes:
    """A JPEG of these pixels, with no metadata."""
    return cast(bytes, simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), _QUALITY, colorsubsampling="420"))


def decode_thumbnail(thumbnail: bytes) -> Pixels:
    return cast(Pixels, simplejpeg.decode_jpeg(thumbnail))


def thumbnail_of(picture: Picture) -> bytes:
    """At thumbnail size, the alpha channel always fits into its segment."""
    jpeg = encode_thumbnail(picture.rgb)
    if picture.alpha is None:
        return jpeg
    segment = _LABEL + bytes([picture.ground]) + zlib.compress(picture.alpha.tobytes(), 1)
    if (length := len(segment) + 2) > _LONGEST_SEGMENT:
        return jpeg
    return jpeg[:_JFIF_END] + _APP9 + length.to_bytes(2) + segment + jpeg[_JFIF_END:]


def thumbnail_picture(thumbnail: bytes) -> Picture:
    """The reverse of `thumbnail_of`. Size and format are the thumbnail's own."""
    rgb = decode_thumbnail(thumbnail)
    height, width = rgb.shape[:2]
    if not thumbnail.startswith(_LABEL, _JFIF_END + 4):
        return Picture(rgb, width, height, "jpeg")
    start = _JFIF_END + 4 + len(_LABEL)
    alpha = np.frombuffer(zlib.decompressobj().decompress(thumbnail[start + 1 :], width * height), np.uint8)
    return Picture(rgb, width, height, "jpeg", alpha=alpha.reshape(height, width), ground=thumbnail[start])
