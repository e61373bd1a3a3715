"""The cases in which OpenCV decodes better than Pillow."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vitrail.vision.decode.opened import Opened, from_header
from vitrail.vision.decode.resizing import Pixels

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def open_opaque(image: Image.Image, content: bytes) -> Opened:
    """It is quicker at plain PNGs, and at WebPs, which Pillow reads as animations in twice the memory."""

    def load(_reduction: int) -> Pixels | Image.Image:
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        rgb: Any = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
        return image if rgb is None else rgb

    return from_header(image, load)


def deep_samples(content: bytes, page: int = 0) -> NDArray[Any]:
    """Pillow keeps only the high byte of 16-bit color, which leaves 12-bit data 16 dark levels."""
    encoded = np.frombuffer(content, np.uint8)
    if page:
        samples = next(
            iter(cv2.imdecodemulti(encoded, cv2.IMREAD_UNCHANGED, range=(page, page + 1))[1]), None
        )
    else:
        samples = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise ValueError("its pixel data cannot be decoded")
    if samples.ndim == 3:
        for row in samples:
            row[:, [0, 2]] = row[:, [2, 0]]
    return samples
