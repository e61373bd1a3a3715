"""Opening an image file: the right decoder, and the size limits, checked before any pixel is read."""

import io
from collections.abc import Callable
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pi_heif.as_plugin import HeifImageFile
from PIL import Image, ImageOps
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ExifTags import Base as Tag
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from vitrail.errors import TooLargeError
from vitrail.vision.decode.color import from_deep
from vitrail.vision.decode.formats import tiff_tags

MAX_PIXELS = 120_000_000
MAX_JPEG_PIXELS = 250_000_000  # JPEG is decoded at reduced scale, so it can afford more.
MAX_SIDE = 100_000
MAX_DEEP_BYTES = 1_000_000_000

# Naming the decoder keeps content away from Pillow's other plugins and from its process-wide size limit.
_DECODERS: dict[str, Callable[[IO[bytes]], Image.Image]] = {
    "jpeg": JpegImageFile,
    "png": PngImageFile,
    "gif": GifImageFile,
    "webp": WebPImageFile,
    "avif": AvifImageFile,
    "heic": HeifImageFile,
    "tiff": TiffImageFile,
    "bmp": BmpImageFile,
}
_PNG_16_BIT_COLOR = (b"\x10\x02", b"\x10\x04", b"\x10\x06")  # The header's bit depth and color type.
_TIFF_INVERTED_GRAY, _TIFF_GRAY, _TIFF_RGB = 0, 1, 2
_TIFF_PLANES, _TIFF_NOT_ALPHA = 2, 0

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def open_image(content: bytes, format_name: str) -> Image.Image:
    """The first picture in a file, not yet loaded where the decoder allows that."""
    if format_name == "tiff" and (deep := _open_deep_tiff(content)):
        return deep
    if format_name == "webp" and content[12:16] == b"VP8X":
        # This decoder allocates the canvas as it opens the file.
        check_size(int.from_bytes(content[24:27], "little") + 1, int.from_bytes(content[27:30], "little") + 1)
    image = _DECODERS[format_name](io.BytesIO(content))
    check_size(*image.size, limit=MAX_JPEG_PIXELS if format_name == "jpeg" else MAX_PIXELS)
    if format_name == "png" and content[24:26] in _PNG_16_BIT_COLOR:
        deep = from_deep(_deep_samples(content))
        deep.info = {name: value for name, value in image.info.items() if name != "transparency"}
        return deep
    return image


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width * height > limit or max(width, height) > MAX_SIDE:
        raise TooLargeError(
            "too_many_pixels",
            f"The image is {width:,} × {height:,} pixels. "
            f"The limit for its kind is {limit // 10**6} megapixels, and {MAX_SIDE:,} pixels a side.",
        )


def _open_deep_tiff(content: bytes) -> Image.Image | None:
    """None for a TIFF that Pillow reads without loss."""
    tags = tiff_tags(content)
    bits, photometric = tags.get(Tag.BitsPerSample, (1,)), tags.get(Tag.PhotometricInterpretation)
    if bits[0] <= 8:
        return None
    if len(bits) > 1 and tags.get(Tag.PlanarConfiguration) == _TIFF_PLANES:
        raise ValueError("separate planes of more than 8 bits are unsupported")
    if photometric not in (_TIFF_INVERTED_GRAY, _TIFF_GRAY, _TIFF_RGB):
        return None
    limit = min(MAX_PIXELS, MAX_DEEP_BYTES * 8 // sum(bits))
    check_size(tags[Tag.ImageWidth], tags[Tag.ImageLength], limit)
    # Pillow knows more kinds of compression, and keeps the depth of 16-bit gray.
    samples = np.asarray(TiffImageFile(io.BytesIO(content))) if bits == (16,) else _deep_samples(content)
    if samples.ndim == 3 and tags.get(Tag.ExtraSamples) == (_TIFF_NOT_ALPHA,):
        samples = samples[..., :3]
    image = from_deep(samples)
    image.info["icc_profile"] = tags.get(Tag.InterColorProfile)
    return ImageOps.invert(image) if photometric == _TIFF_INVERTED_GRAY else image


def _deep_samples(content: bytes) -> NDArray[Any]:
    """Pillow keeps only the high byte of 16-bit color, which leaves 12-bit data 16 dark levels."""
    samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise ValueError("its pixel data cannot be decoded")
    if samples.ndim == 3:
        for row in samples:
            row[:, [0, 2]] = row[:, [2, 0]]
    return samples
