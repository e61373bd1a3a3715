"""Pictures and maps of one level of a tree."""

import io
import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vitrail.vision.tree.decomposition import Labels, Tree
from vitrail.vision.tree.stages import OUTSIDE

Level = Literal["microclusters", "clusters", "regions", "areas"]

DRAWN_PIXELS = 500_000

_PAPER = 255
_BORDER_INK = 24
# The smaller the parts, the fainter their borders, or the borders would be all that one sees.
_BORDER_OPACITY = {"microclusters": 0.12, "clusters": 0.3, "regions": 0.5, "areas": 0.8}


def level_labels(tree: Tree, level: Level) -> Labels:
    """Each working-size pixel's part, from 0 up, or -1 outside the sensitivity range."""
    if level != "microclusters":
        labels: Labels = getattr(tree, level)
        return labels
    inside = tree.cell_clusters >= 0
    cells = np.where(inside, inside.cumsum().reshape(inside.shape) - 1, OUTSIDE).astype(np.int32)
    rows, columns = tree.rgb.shape[:2]
    row_step, column_step = tree.options.grid_step
    return cells[np.arange(rows) // row_step][:, np.arange(columns) // column_step]


def draw_level(tree: Tree, level: Level) -> NDArray[np.uint8]:
    """Paint each part in its mean color, with borders between parts and white where there is none.

    A small tree is enlarged by a whole factor, up to DRAWN_PIXELS, so that borders stay thin.
    """
    labels = level_labels(tree, level)
    scale = max(1, math.isqrt(DRAWN_PIXELS // labels.size))
    picture = _mean_colors(tree.rgb, labels)[labels].repeat(scale, axis=0).repeat(scale, axis=1)
    border = np.zeros(picture.shape[:2], bool)
    border[scale::scale] = (labels[1:] != labels[:-1]).repeat(scale, axis=1)
    border[:, scale::scale] |= (labels[:, 1:] != labels[:, :-1]).repeat(scale, axis=0)
    opacity = _BORDER_OPACITY[level]
    picture[border] = picture[border] * (1 - opacity) + _BORDER_INK * opacity
    return picture


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def _mean_colors(rgb: NDArray[np.uint8], labels: Labels) -> NDArray[np.uint8]:
    """A row for each part, and a last one that the label -1 picks."""
    inside = labels != OUTSIDE
    parts = labels[inside]
    sums = np.stack([np.bincount(parts, channel) for channel in rgb[inside].T], axis=1)
    means = np.rint(sums / np.bincount(parts)[:, None])
    return np.vstack([means, [_PAPER] * 3]).astype(np.uint8)
