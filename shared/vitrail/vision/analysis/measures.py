"""Compiled loops over a label image: what each part holds, and where its outline runs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.jit import kernel

Labels = NDArray[np.int32]


class Totals(NamedTuple):
    """A row for each part."""

    sums: NDArray[np.int64]  # pixels, x, y, gray, red, green, blue
    boxes: NDArray[np.int32]  # left, top, and just past the part: right, bottom
    grays: NDArray[np.uint8]  # darkest, lightest


class Outlines(NamedTuple):
    """Closed loops along pixel edges: clockwise around a part, the other way around its holes."""

    parts: NDArray[np.int32]  # the part of each loop
    ends: NDArray[np.int64]  # where each loop's corners end
    corners: NDArray[np.int32]  # x, y


def totals(labels: Labels, count: int, rgb: NDArray[np.uint8], gray: NDArray[np.uint8]) -> Totals:
    return Totals(*_add_up(np.ascontiguousarray(labels), count, rgb, gray))


def outlines(labels: Labels) -> Outlines:
    framed = np.ascontiguousarray(np.pad(labels, 1, constant_values=-1))
    # A border between two pixels belongs to two loops at most, and gives each one corner at most.
    borders = np.count_nonzero(framed[1:] != framed[:-1]) + np.count_nonzero(framed[:, 1:] != framed[:, :-1])
    return Outlines(*_trace(framed, 2 * int(borders)))


def neighbors(labels: Labels, count: int) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The parts that share an edge with part n are `others[starts[n]:starts[n + 1]]`, in rising order."""
    pairs = []
    for here, there in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        touching = (here != there) & (here >= 0) & (there >= 0)
        one, other = here[touching].astype(np.int64), there[touching].astype(np.int64)
        pairs += [_distinct(one * count + other), _distinct(other * count + one)]
    parts, others = np.divmod(_distinct(np.concatenate(pairs)), max(count, 1))
    return np.searchsorted(parts, np.arange(count + 1)), others


def warm_up() -> None:
    labels = np.zeros((2, 2), np.int32)
    totals(labels, 1, np.zeros((2, 2, 3), np.uint8), np.zeros((2, 2), np.uint8))
    outlines(labels)


def _distinct(values: NDArray[np.int64]) -> NDArray[np.int64]:
    # np.unique hashes integers, which is many times slower than sorting them.
    values.sort()
    return values[np.diff(values, prepend=-1) > 0]


@kernel
def _add_up(
    labels: Labels, count: int, rgb: NDArray[np.uint8], gray: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.uint8]]:
    sums = np.zeros((count, 7), np.int64)
    boxes = np.empty((count, 4), np.int32)
    grays = np.empty((count, 2), np.uint8)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            part, value = labels[y, x], gray[y, x]
            if part < 0:
                continue
            if sums[part, 0] == 0:
                boxes[part, 0], boxes[part, 1], boxes[part, 2] = x, y, x + 1
                grays[part, 0] = grays[part, 1] = value
            boxes[part, 0] = min(boxes[part, 0], x)
            boxes[part, 2] = max(boxes[part, 2], x + 1)
            boxes[part, 3] = y + 1
            grays[part, 0] = min(grays[part, 0], value)
            grays[part, 1] = max(grays[part, 1], value)
            sums[part, 0] += 1
            sums[part, 1] += x
            sums[part, 2] += y
            sums[part, 3] += value
            for channel in range(3):
                sums[part, 4 + channel] += rgb[y, x, channel]
    return sums, boxes, grays


@kernel
def _trace(framed: Labels, most: int) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int32]]:
    parts, ends = np.empty(most // 4, np.int32), np.empty(most // 4, np.int64)
    corners = np.empty((most, 2), np.int32)
    top_edge_done = np.zeros(framed.shape, np.bool_)
    loops = count = 0
    for row in range(1, framed.shape[0] - 1):
        for column in range(1, framed.shape[1] - 1):
            part = framed[row, column]
            if part < 0 or framed[row - 1, column] == part or top_edge_done[row, column]:
                continue
            # Walk over the part's pixels, heading (dx, dy), with the outside on the left hand.
            x, y, dx, dy = column, row, 1, 0
            while not (dx == 1 and top_edge_done[y, x]):
                top_edge_done[y, x] |= dx == 1
                ahead = framed[y + dy, x + dx] == part
                if ahead and framed[y + dy - dx, x + dx + dy] != part:
                    x, y = x + dx, y + dy
                    continue
                corners[count, 0], corners[count, 1] = x - (dx + dy < 0), y - (dy - dx < 0)
                count += 1
                if ahead:
                    x, y, dx, dy = x + dx + dy, y + dy - dx, dy, -dx
                else:
                    dx, dy = -dy, dx
            parts[loops], ends[loops] = part, count
            loops += 1
    return parts[:loops], ends[:loops], corners[:count]
