"""Finding text so small that a thumbnail cannot show whether a character has changed."""

import cv2
import numpy as np

from vitrail.vision.copies.appearance import flat_pixels
from vitrail.vision.decode import Pixels

_TALLEST = 7  # Pixels of a thumbnail. In a taller line, one changed digit shows.
_INK = 14  # Gray levels against the ground.
_QUIET = 3.5
# The lines that it takes, by the share of the image that is flat. Ripples and twigs can pass for a few.
_FLAT_SHARES, _LINES_NEEDED = (0.25, 0.4, 0.55), (14, 5, 1)
_FLAT_NEARBY, _AMID_TEXTURE = 0.3, 0.25  # With less that is flat around it, a line counts this little.
_ALONE, _LONGEST_WORD = 0.55, 45
_PAGE_REDUCTION, _PAGE_MARGINS = 1.8, 0.06


def has_small_print(rgb: Pixels, gray: Pixels, flat_share: float, reduction: float) -> bool:
    """A photograph's one credit line does not count. A page, a form, a window or a product's label does.

    `reduction` is how many times wider than the thumbnail the file is.
    """
    if reduction > _PAGE_REDUCTION and flat_share > _PAGE_MARGINS and _is_page(rgb, gray):
        return True
    ground = np.asarray(cv2.medianBlur(gray, 11), np.uint8)
    needed = float(np.interp(flat_share, _FLAT_SHARES, _LINES_NEEDED))
    return _has_lines(gray, ground, needed) or _has_lines(gray.T.copy(), ground.T.copy(), needed)


def _has_lines(gray: Pixels, ground: Pixels, needed: float) -> bool:
    """Low, wide runs of ink, uneven along their length, on an even ground that shows above and below."""
    ink = cv2.absdiff(gray, ground)
    # Compression rings around strong ink, which would make the line seem taller.
    strong = ink > np.maximum(_INK, cv2.dilate(ink, np.ones((7, 7), np.uint8)) // 5)
    words = cv2.morphologyEx(strong.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 3), np.uint8))
    _, _, boxes, _ = cv2.connectedComponentsWithStats(words)
    _, tops, widths, heights, areas = boxes.T
    low = (heights >= 2) & (heights <= _TALLEST) & (widths >= np.maximum(7, 1.5 * heights))
    inside = (tops >= 2) & (tops + heights <= len(gray) - 2)
    boxes = boxes[low & inside & (areas > 0.4 * widths * heights)]
    if len(boxes) < needed:
        return False
    lines, flat = 0.0, flat_pixels(gray)
    for left, top, width, height, _ in boxes.tolist():
        around = np.s_[top - 2 : top + height + 2, left : left + width]
        strip = ink[around].astype(np.float32)
        rows, columns = strip.mean(axis=1), strip[2:-2].mean(axis=0)
        clear = max(rows[:2].min(), rows[-2:].min()) < min(3 * _QUIET, max(_QUIET, 0.15 * rows.max()))
        even = np.ptp(ground[around]) < min(30, 4 + 0.5 * rows.max())
        if not (clear and even):
            continue
        nearby = flat[max(top - 12, 0) : top + height + 12, max(left - 12, 0) : left + width + 12].mean()
        # The smallest words run together. Only alone on a plain ground are they surely not a ripple.
        alone = nearby > _ALONE and width < _LONGEST_WORD and height > 2
        if abs(np.diff(columns[1:-1], 2)).mean() > (0.05 if alone else 0.16) * columns.mean():
            lines += 1 if nearby > _FLAT_NEARBY else _AMID_TEXTURE
    return lines >= needed


def _is_page(rgb: Pixels, gray: Pixels) -> bool:
    """Dense text shrinks to a pale, colorless texture on paper, in which no line stands alone."""
    paper = np.quantile(gray[::3, ::3], 0.85)
    if paper < 150 or (abs(gray[::3, ::3] - paper) < 10).mean() < 0.25:
        return False
    if (np.ptp(rgb[::3, ::3], axis=2) < 40).mean() < 0.75:
        return False
    # The gaps between the lines reach the paper everywhere, as the lights in a texture do not.
    gaps = cv2.erode(
        cv2.morphologyEx(gray, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)), np.ones((7, 7), np.uint8)
    )
    fine = cv2.blur(cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((3, 3), np.uint8)), (7, 7)) > 6
    return bool((fine & (gaps > paper - 45)).mean() > max(0.05, 0.55 * fine.mean()))
