"""What shows behind a transparent image: white, unless that would hide the image."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.decode.resizing import THUMBNAIL_PIXELS, Pixels, resize_to, shrunk_size

WHITE, GRAY, BLACK = 255, 128, 0

_FAINT = 25  # Levels of contrast that hardly show.
_LOST_SHAPES_SHARE, _LOST_SHAPES_PIXELS = 0.1, 12
_LOST_TO_SEEN_EDGES = 1.5
_NEARLY_BLACK = 12
_SQUARE = np.ones((3, 3), np.uint8)


def choose(on_white: Pixels, alpha: Pixels) -> int:
    """White where it shows the artwork, else black, else gray, for artwork that has both."""
    size = shrunk_size(alpha.shape[1], alpha.shape[0], THUMBNAIL_PIXELS)
    on_white, alpha = resize_to(on_white, size), resize_to(alpha, size)
    fitting = (one for one in (WHITE, BLACK) if not _hides(change(on_white, alpha, WHITE, one), alpha, one))
    return next(fitting, GRAY)


def change(rgb: Pixels, alpha: Pixels, ground: int, new_ground: int) -> Pixels:
    if new_ground == ground:
        return rgb
    clear = cv2.cvtColor(~alpha, cv2.COLOR_GRAY2RGB)
    return cast(Pixels, cv2.addWeighted(rgb, 1, clear, (new_ground - ground) / 255, 0))


def mostly_shows(rgb: Pixels, alpha: Pixels, ground: int) -> bool:
    solid = _solid(alpha)
    return bool(2 * np.count_nonzero(solid & _seen(rgb, alpha, ground)) > np.count_nonzero(solid))


def whiten_surround(rgb: Pixels) -> Pixels | None:
    """The image with the black around it made white. None if black does not surround it."""
    rim = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    if np.mean(rim.max(axis=1) <= _NEARLY_BLACK) < 0.5:
        return None
    black = np.pad(_strongest(rgb) <= _NEARLY_BLACK, 1, constant_values=True)
    _, labels = cv2.connectedComponents(black.view(np.uint8), connectivity=4)
    surround = labels[1:-1, 1:-1] == labels[0, 0]
    if not 0.02 < surround.mean() < 0.99:
        return None
    # The outermost pixels of the artwork are mixed with black, and would stay as a dark line.
    return np.where(cv2.dilate(surround.view(np.uint8), _SQUARE)[..., None], np.uint8(WHITE), rgb)


def _hides(rgb: Pixels, alpha: Pixels, ground: int) -> bool:
    """Whether whole shapes vanish into the ground, or more outline than there are edges left to see.

    A sticker's white rim or the sky in a cutout does neither.
    """
    solid = _solid(alpha).view(np.uint8)
    near_seen = cv2.dilate(_seen(rgb, alpha, ground).view(np.uint8), _SQUARE) > 0
    outline = solid > cv2.erode(solid, _SQUARE)
    lost = np.count_nonzero(outline & ~near_seen)
    if not lost:
        return False
    # The gradient marks both sides of an edge.
    edges = np.count_nonzero(_strongest(cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, _SQUARE)) > _FAINT) / 2
    if lost > _LOST_TO_SEEN_EDGES * edges:
        return True
    count, shapes = cv2.connectedComponents(solid)
    vanished = np.bincount(shapes[near_seen], minlength=count) == 0
    least = max(_LOST_SHAPES_PIXELS, _LOST_SHAPES_SHARE * np.count_nonzero(outline))
    return bool(np.count_nonzero(vanished[shapes[outline]]) >= least)


def _solid(alpha: Pixels) -> NDArray[np.bool_]:
    """Relative to the most opaque pixel, since a watermark is translucent throughout."""
    return alpha > int(alpha.max()) // 2


def _seen(rgb: Pixels, alpha: Pixels, ground: int) -> NDArray[np.bool_]:
    contrast = _strongest(cv2.absdiff(rgb, np.full_like(rgb, ground)))
    return contrast > max(1, _FAINT * int(alpha.max()) // 255)


def _strongest(rgb: cv2.typing.MatLike) -> Pixels:
    red, green, blue = cv2.split(rgb)
    return cast(Pixels, cv2.max(cv2.max(red, green), blue))
