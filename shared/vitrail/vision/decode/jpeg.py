"""JPEG, which is decoded at reduced scale."""

import io
import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import cast

import simplejpeg
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from vitrail.vision.decode import fine_detail
from vitrail.vision.decode.jpeg_size import standard_bytes
from vitrail.vision.decode.limits import MAX_JPEG_PIXELS, check_size
from vitrail.vision.decode.opened import Opened, from_header
from vitrail.vision.decode.picture import Picture
from vitrail.vision.decode.resizing import Fit, Pixels, reduction_for, resize_to

_SMALL_PIXELS = 2_000_000  # Such an image is within every limit, and need not wait for its turn.
# JFIF, a comment, the three kinds of table, and the header of a baseline or a progressive frame.
_BARE_MARKERS = {bytes([0xFF, kind]) for kind in (0xE0, 0xFE, 0xDB, 0xC4, 0xDD, 0xC0, 0xC2)}
_SCAN, _END = b"\xff\xda", b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_BASELINE_FRAMES, _PROGRESSIVE_FRAME = (b"\xff\xc0", b"\xff\xc1"), b"\xff\xc2"
_MOST_SEGMENTS = 10_000


def is_bare_jpeg(content: bytes) -> bool:
    """Whether only tables come before the pixels, with no metadata that could turn or recolor them."""
    position = 2
    for _ in range(16):
        marker = content[position : position + 2]
        if marker not in _BARE_MARKERS:
            return marker == _SCAN
        position += 2 + int.from_bytes(content[position + 2 : position + 4])
    return False


def decode_bare(content: bytes, fit: Fit) -> Picture | None:
    """The commonest file needs no Pillow, which takes a twentieth of the decoding time to open it."""
    with suppress(ValueError):
        if is_bare_jpeg(content):
            height, width, colors, _ = simplejpeg.decode_jpeg_header(content)
            if colors in ("YCbCr", "Gray") and 0 < width * height <= _SMALL_PIXELS:
                size = fit(width, height)
                rgb = _decode(content, width, height, reduction_for(width, height, size))
                return Picture(resize_to(rgb, size), width, height, "jpeg")
    return None


def with_detail(picture: Picture, content: bytes) -> Picture:
    """Add what the file tells of the detail that shrinking has removed."""
    measured = fine_detail.is_worth_measuring(picture.width, picture.height)
    finest = fine_detail.of_jpeg(content) if measured else None
    return replace(picture, standard_bytes=standard_bytes(content), fine_detail=finest)


def open_jpeg(content: bytes) -> Opened:
    """Further pictures in a JPEG are previews and gain maps, so it has one frame."""
    stream = io.BytesIO(content)
    image = JpegImageFile(stream)
    width, height = image.size
    check_size(width, height, MAX_JPEG_PIXELS)
    if not content.endswith(_END) and content.find(_END, stream.tell()) < 0:
        content = _with_end_marker(content)
        image = JpegImageFile(io.BytesIO(content))

    def load(reduction: int) -> Pixels | Image.Image:
        if image.mode != "CMYK":
            with suppress(ValueError):
                return _decode(content, width, height, reduction)
        # Pillow takes unusual and damaged files, at the same scale.
        image.draft(None, (max(1, width // reduction), max(1, height // reduction)))
        return image

    return from_header(image, load)


def _decode(content: bytes, width: int, height: int, reduction: int) -> Pixels:
    least = {"min_width": math.ceil(width / reduction), "min_height": math.ceil(height / reduction)}
    return cast(Pixels, simplejpeg.decode_jpeg(content, **least))


def _with_end_marker(content: bytes) -> bytes:
    """Supply the marker if nothing else is missing. Where that cannot be told, the file stays as it is."""
    # A download that stopped may be filled up with zeros, which would pass for pixels.
    ended = content[: len(content.rstrip(b"\0")) + 4] + _END
    try:
        colors = "cmyk" if simplejpeg.decode_jpeg_header(ended)[2] in ("CMYK", "YCCK") else "gray"
        simplejpeg.decode_jpeg(ended, colors, min_width=1, min_height=1)
    except ValueError as error:
        if re.search("premature end|0xd9 instead of RST", str(error), re.IGNORECASE):
            raise EOFError("truncated") from error
        if "extraneous bytes before marker 0xd9" not in str(error):
            return content
    return ended if _has_all_scans(content) else content


def _has_all_scans(content: bytes) -> bool:
    """A file that is cut between two scans decodes without complaint. So does any arithmetic-coded one."""
    position, progressive = 2, False
    lacking: set[tuple[int, int]] | None = None
    for _ in range(_MOST_SEGMENTS):
        if not (found := _SEGMENT.search(content, position)):
            break
        position = found.end() + int.from_bytes(content[found.end() : found.end() + 2])
        marker, body = found[0], content[found.end() + 2 : position]
        if marker in (*_BASELINE_FRAMES, _PROGRESSIVE_FRAME):
            progressive = marker == _PROGRESSIVE_FRAME
            lacking = {(component, coefficient) for component in body[6::3] for coefficient in range(64)}
        elif marker == _SCAN and lacking and len(body) > 3:
            first, last, bits = body[-3:] if progressive else (0, 63, 0)
            if bits % 16 == 0:  # The scan brings its coefficients to full precision.
                lacking -= {(component, one) for component in body[1:-3:2] for one in range(first, last + 1)}
    return lacking == set()
