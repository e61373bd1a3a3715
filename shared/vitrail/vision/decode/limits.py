"""How large an image may be. Every format is checked here before any of its pixels is decoded."""

from vitrail.errors import TooLargeError
from vitrail.vision.decode import turns

MAX_PIXELS = 120_000_000
MAX_JPEG_PIXELS = 250_000_000  # JPEG is decoded at reduced scale, so it can afford more.
MAX_COSTLY_PIXELS = 64_000_000  # For decoders that need some 16 bytes a pixel.
MAX_SIDE = 100_000
MAX_DEEP_BYTES = 1_000_000_000
MAX_FRAMES = 10_000
"""Counting stops here. The file is still read."""


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width * height > limit or max(width, height) > MAX_SIDE:
        raise TooLargeError(
            "too_many_pixels",
            f"The image is {width:,} × {height:,} pixels. "
            f"The limit for its kind is {limit // 10**6} megapixels, and {MAX_SIDE:,} pixels a side.",
        )
    turns.make_room(width * height, limit)
