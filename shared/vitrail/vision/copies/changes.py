"""What the differences between two copies amount to: a mark, other text, another color, another shape."""

from functools import cached_property

import cv2
import numpy as np

from vitrail.vision.copies.alignment import Plane, blurred
from vitrail.vision.copies.appearance import EDGE, SMALLEST_SHAPE, outlines
from vitrail.vision.copies.differences import Differences
from vitrail.vision.copies.keypoints import Transform
from vitrail.vision.copies.matchable import Matchable
from vitrail.vision.copies.overlap import bounds
from vitrail.vision.decode import Box

_ONE_SIDED = 0.4
_MOST_BOXES = 12
_SQUARE = np.ones((3, 3), np.uint8)


class Changes(Differences):
    """Nothing here decides whether two images differ, only how."""

    @cached_property
    def _edges(self) -> Plane:
        return np.asarray(np.maximum(*self.slopes) * self.shared)

    @property
    def changed_detail(self) -> float:
        """The share of detail that lies where the images differ."""
        detail = np.maximum(self._edges - 2, 0)
        return float(detail[self.changed].sum() / (detail.sum() + 1))

    @cached_property
    def shapes_in_common(self) -> int:
        """In a drawing, the outlines that are nearly untouched."""
        count, shapes = outlines(self._edges)
        sizes, touched = (
            np.bincount(shapes[part], minlength=count)[1:] for part in (self.shared, self.changed)
        )
        return int(((sizes >= SMALLEST_SHAPE) & (touched < 0.1 * sizes)).sum())

    @cached_property
    def redrawn(self) -> float:
        """The share of clear edges that only one image has, or that run another way in the other."""
        a, b = (
            cv2.Sobel(gray, -1, 1, 0, ksize=1) + 1j * cv2.Sobel(gray, -1, 0, 1, ksize=1)
            for gray in (self.gray_a, self.gray_b)
        )
        edges = self._edges > EDGE
        a, b = a[edges], b[edges]
        apart = (a * b.conj()).real < 0.3 * abs(a) * abs(b) + 0.05 * np.maximum(abs(a), abs(b)) ** 2
        apart &= self.changed[edges]
        return float(apart.sum() / (len(apart) + 1))

    @property
    def only_color_changed(self) -> bool:
        """Whether the detail is the same where the images differ."""
        if self.shape_excess <= 1:
            return True
        inner = cv2.erode(self.changed.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
        a, b = (cv2.Laplacian(blurred(gray, 0.5), -1)[inner] for gray in (self.gray_a, self.gray_b))
        alike = a @ b > 0.7 * np.linalg.norm(a) * np.linalg.norm(b)
        return bool(alike and (self.hue_changed or self.excess["color"].max() > 2))

    @cached_property
    def marking(self) -> float:
        """From 1, if something was put on `a`, to -1 for `b`. The outline of a mark is in its image alone."""
        difference = (self.gray_a - self.gray_b) * cv2.dilate(self.changed.astype(np.uint8), _SQUARE)
        clear = (abs(difference) > max(5, 0.15 * abs(difference).max())).astype(np.uint8)
        outline = cv2.morphologyEx(
            cv2.morphologyEx(clear, cv2.MORPH_CLOSE, _SQUARE), cv2.MORPH_GRADIENT, _SQUARE
        )
        steeper = np.subtract(*self.slopes)[outline > 0]
        # A watermark only lightens, and also flattens the detail under it.
        lighter = difference.sum() / (abs(difference).sum() + 1e-3)
        return float(steeper.sum() / (abs(steeper).sum() + 1e-3) + 0.35 * lighter**5)

    @property
    def marked(self) -> bool:
        return abs(self.marking) > _ONE_SIDED

    @property
    def looks_like_text(self) -> bool:
        """Whether both images have far stronger edges where they differ than elsewhere."""
        return all(
            slope[self.changed].mean() > max(14, 1.5 * slope[self.shared].mean()) for slope in self.slopes
        )

    def boxes(self, a: Matchable, b: Matchable) -> tuple[tuple[Box, ...], tuple[Box, ...]]:
        """The largest places that differ, on each image."""
        joined = cv2.dilate(self.changed.astype(np.uint8), np.ones((7, 9), np.uint8))
        places = cv2.connectedComponentsWithStats(joined)[2][1:]
        places = places[np.argsort(-places[:, cv2.CC_STAT_AREA], kind="stable")[:_MOST_BOXES], :4]
        corners = places[:, None, :2] + places[:, None, 2:] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - 0.5

        def on(image: Matchable, onto: Transform) -> tuple[Box, ...]:
            moved = (corners @ onto[:2, :2].T + onto[:2, 2] + 0.5).clip(0, image.gray.shape[::-1])
            return tuple(bounds(polygon, image.gray) for polygon in moved)

        return on(a, self.aligned.onto_a), on(b, self.aligned.onto_b)
