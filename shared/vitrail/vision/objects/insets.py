"""Whether an appearance makes one image a version of the other, and which of them is the original."""

import numpy as np

from vitrail.vision.copies import Matchable
from vitrail.vision.copies.agreement import frame
from vitrail.vision.copies.margins import Beyond, beyond
from vitrail.vision.objects.alignment import Points, area
from vitrail.vision.objects.confirmation import Appearance

# Two shots of one scene also share much, but neither is a small part of the other, and they agree less.
_LEAST_SEEN, _LARGEST_PART = 0.55, 0.7
_PERSPECTIVE_PIXELS = 1.5


def is_inset(appearance: Appearance) -> bool:
    in_outer = appearance.query_outline if appearance.in_query else appearance.outline
    return appearance.overlap.agreement >= _LEAST_SEEN and area(np.array(in_outer)) < _LARGEST_PART


def is_set_apart(inner: Matchable, in_inner: Points, outer: Matchable, in_outer: Points) -> bool:
    """Whether the inner picture was pasted or photographed, and is not a detail cut from the outer one."""
    start, end = in_inner * frame(inner.gray)[2:] - 0.5, in_outer * frame(outer.gray)[2:] - 0.5
    start = np.column_stack([start, np.ones(len(start))])
    affine = np.linalg.lstsq(start, end)[0]
    if np.abs(start @ affine - end).max() > _PERSPECTIVE_PIXELS:
        return True
    return beyond(outer, inner, frame(inner.gray), np.vstack([affine.T, [0, 0, 1]])) != Beyond.MORE_PICTURE
