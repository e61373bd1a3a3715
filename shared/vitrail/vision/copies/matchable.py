"""One image, made ready for matching and judging."""

from functools import cached_property
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from vitrail.vision.copies.keypoints import Keypoints, find_keypoints
from vitrail.vision.copies.signature import SIDE, cell_means, content_box, to_gray
from vitrail.vision.decode import THUMBNAIL_PIXELS, Pixels, decode_thumbnail, resize

_VISIBLE_STEP = 6  # Gray levels between neighbors.
_LEAST_DETAIL = 0.01  # The share of an image that must have such steps.


class Original(Protocol):
    """What is known of the file that a thumbnail stands for. A stored image's row is one."""

    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def bytes(self) -> int: ...
    @property
    def format(self) -> str: ...


class FileFacts(NamedTuple):
    """An `Original` for an image that is not stored."""

    width: int
    height: int
    bytes: int = 0
    format: str = ""


class Matchable:
    """An image made ready for matching. Keep it to match again: each part is computed once, when needed."""

    def __init__(self, rgb: Pixels, original: Original | None = None) -> None:
        """Without `original`, these pixels are taken for the whole file."""
        self.original = original or FileFacts(rgb.shape[1], rgb.shape[0])
        self.rgb = resize(rgb, THUMBNAIL_PIXELS) if rgb[..., 0].size > 1.05 * THUMBNAIL_PIXELS else rgb
        self.gray = to_gray(self.rgb)

    @classmethod
    def from_thumbnail(cls, thumbnail: bytes, original: Original | None = None) -> "Matchable":
        return cls(decode_thumbnail(thumbnail), original)

    @cached_property
    def nearly_plain(self) -> bool:
        """Whether it shows so little that looking like another image proves nothing."""
        steps = cv2.morphologyEx(self.gray, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return bool((steps >= _VISIBLE_STEP).mean() < _LEAST_DETAIL)

    @cached_property
    def quality(self) -> tuple[float, ...]:
        """Sorts versions of a picture, the best last. It sees one image alone, so a verdict overrules it."""
        return self.original.width * self.original.height, self.original.bytes

    @cached_property
    def keypoints(self) -> Keypoints:
        return find_keypoints(self.gray)

    @cached_property
    def mirrored_keypoints(self) -> Keypoints:
        return find_keypoints(self.gray[:, ::-1].copy())

    @cached_property
    def content(self) -> tuple[int, int, int, int]:
        return content_box(self.gray)

    @cached_property
    def content_cells(self) -> NDArray[np.float32]:
        """The content at a signature's size, as a unit vector with no mean."""
        cells = cell_means(self.gray, self.content, SIDE)
        cells -= cells.mean()
        return cells / np.float32(np.linalg.norm(cells) + 1e-3)
