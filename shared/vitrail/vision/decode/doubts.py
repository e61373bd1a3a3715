"""Which images release 0.1.0 may have misread. It laid transparency on white and took the first frame."""

import numpy as np

from vitrail.vision.decode.formats import may_have_frames
from vitrail.vision.decode.frames import BLANK_CONTRAST, contrast
from vitrail.vision.decode.thumbnails import decode_thumbnail

_WHITE = 250
_LEAST_WHITE_SHARE = 0.02


def may_be_misread(thumbnail: bytes, format_name: str, size: int, pixels: int) -> bool:
    """An opaque still that shows something was read rightly. A RAW file passed for a TIFF."""
    if format_name in ("avif", "heic"):  # Their color tags were ignored, which no thumbnail shows.
        return True
    if may_have_frames(format_name, size, pixels):
        return True
    rgb = decode_thumbnail(thumbnail)
    return contrast(rgb) < BLANK_CONTRAST or bool(np.mean(rgb.min(axis=2) >= _WHITE) >= _LEAST_WHITE_SHARE)
