"""Choosing the frame or page that stands for a file that has several."""

import itertools
from collections.abc import Sequence

import numpy as np
from PIL import Image

from vitrail.errors import VitrailError
from vitrail.vision.decode.color import DEEP_MODES
from vitrail.vision.decode.limits import MAX_FRAMES, MAX_PIXELS, check_size
from vitrail.vision.decode.opened import Opened, from_pillow
from vitrail.vision.decode.resizing import Pixels, resize_to

BLANK_CONTRAST = 4

_CLEAR_CONTRAST, _CLEARLY_MORE = 25, 1.05
_MOST_FRAMES_TRIED = 500
_GLANCE_SIDE = 64


def contrast(pixels: Pixels) -> float:
    """The standard deviation of the channel that varies most, at a size where noise has averaged out."""
    return float(resize_to(pixels, (_GLANCE_SIDE, _GLANCE_SIDE)).std(axis=(0, 1)).max())


def is_blank(image: Image.Image) -> bool:
    return _frame_contrast(image) < BLANK_CONTRAST


def open_frames(image: Image.Image, frames: Sequence[int]) -> Opened:
    """The present frame, unless it is blank. Then one that shows something, once it has faded in."""
    count = min(len(frames), MAX_FRAMES)
    if count <= 1 or (most := _frame_contrast(image)) >= BLANK_CONTRAST:
        return from_pillow(image, max(count, 1))
    first, pixels, found = image.tell(), 0, False
    best, most = from_pillow(image.copy(), count), max(BLANK_CONTRAST, 2 * most)
    for frame in itertools.islice((one for one in frames if one != first), _MOST_FRAMES_TRIED):
        if (pixels := pixels + image.width * image.height) > 2 * MAX_PIXELS:
            break
        try:
            image.seek(frame)
            check_size(*image.size)
            present = _frame_contrast(image)
        except Exception as error:
            # Damage behind a good frame is no reason to refuse it. Before one, the picture itself is lost.
            if found and not isinstance(error, VitrailError):
                break
            raise
        if present > _CLEARLY_MORE * most:
            best, most, found = from_pillow(image.copy(), count), present, True
        elif most >= _CLEAR_CONTRAST:
            break
    return best


def _frame_contrast(image: Image.Image) -> float:
    if image.mode in DEEP_MODES:  # Its range is not known yet, so only equal samples are surely blank.
        low, high = image.getextrema()
        return 0 if low == high else _CLEAR_CONTRAST
    size = min(image.width, 4 * _GLANCE_SIDE), min(image.height, 4 * _GLANCE_SIDE)
    sample = image.resize(size, Image.Resampling.NEAREST).convert("RGBA")
    return contrast(np.asarray(sample.convert("RGBa")))
