"""The three stages as compiled loops. `tree.decompose` is their front and explains the criteria."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint32, uint64
from numpy.typing import NDArray

from vitrail.vision.jit import kernel

OUTSIDE = -1
_FREE = -2
_BORDER = -3

# The columns of a table of groups. Sizes and boxes count cells; BOTTOM and RIGHT lie just past the group.
SIZE, GRAY, RED_GREEN, YELLOW_BLUE, TOP, LEFT, BOTTOM, RIGHT = range(8)

# Joining stops after a round in which fewer than one group in this many joined, which keeps time linear.
_SETTLED = 12

Groups = NDArray[np.float32]
Pairs = NDArray[np.uint32]


class Bounds(NamedTuple):
    """One stage's bounds, in gray levels and cells."""

    tolerance: float
    color: float
    min_fill: float
    min_size: float
    max_size: float


@kernel
def opponent_planes(rgb: NDArray[np.uint8]) -> NDArray[np.int16]:
    """Planes of BT.709 gray, red minus green, and yellow minus blue: (3, rows, columns)."""
    rows, columns, _ = rgb.shape
    count = rows * columns
    values = rgb.reshape(count * 3)
    gray, red_green, yellow_blue = planes = np.empty((3, count), np.int16)
    for at in range(count):
        red, green, blue = (
            np.int32(values[3 * at]),
            np.int32(values[3 * at + 1]),
            np.int32(values[3 * at + 2]),
        )
        gray[at] = uint32(2125 * red + 7154 * green + 721 * blue + 5000) // uint32(10000)
        red_green[at] = red - green
        yellow_blue[at] = ((red + green) >> 1) - blue
    return planes.reshape(3, rows, columns)


@kernel
def grow_rectangles(
    cells: NDArray[np.int16], darkest: float, lightest: float, bounds: Bounds
) -> tuple[NDArray[np.int32], Groups]:
    """Cover the microclusters with rectangles. Returns a label per cell and the table of clusters.

    The labels have one more row and column than the cells, all negative, which stop growth at the edge.
    """
    _, rows, columns = cells.shape
    pitch = columns + 1
    grid = np.full((rows + 1, pitch), _BORDER, np.int32)
    values = np.empty(((rows + 1) * pitch, 4), np.int16)
    for row in range(rows):
        for column in range(columns):
            grid[row, column] = _FREE if darkest <= cells[0, row, column] <= lightest else OUTSIDE
            for plane in range(3):
                values[uint64(row * pitch + column), plane] = cells[plane, row, column]
    labels = grid.reshape(grid.size)
    groups = np.empty((rows * columns, 8), float32)
    tolerance, color = int(bounds.tolerance), int(bounds.color)
    count = 0
    for top in range(rows):
        left = 0
        while left < columns:
            corner = uint64(top * pitch + left)
            if labels[corner] != _FREE:
                left += 1
                continue
            labels[corner] = count
            y_low = y_high = y_sum = np.int64(values[corner, 0])
            a_low = a_high = a_sum = np.int64(values[corner, 1])
            b_low = b_high = b_sum = np.int64(values[corner, 2])
            height = width = size = 1
            can_widen = can_deepen = True
            while can_widen or can_deepen:
                widen = can_widen and (width <= height or not can_deepen)
                start = corner + uint64(width if widen else height * pitch)
                stride, length = (pitch, height) if widen else (1, width)
                y0, y1, a0, a1, b0, b1 = y_low, y_high, a_low, a_high, b_low, b_high
                ys, as_, bs, filled = y_sum, a_sum, b_sum, size
                blocked: bool | np.bool_ = False
                for step in range(length):
                    at = start + uint64(step * stride)
                    if labels[at] == OUTSIDE:
                        continue
                    blocked |= labels[at] != _FREE
                    y, a, b = values[at, 0], values[at, 1], values[at, 2]
                    y0, y1, a0, a1, b0, b1 = (
                        min(y0, y),
                        max(y1, y),
                        min(a0, a),
                        max(a1, a),
                        min(b0, b),
                        max(b1, b),
                    )
                    ys, as_, bs, filled = ys + y, as_ + a, bs + b, filled + 1
                blocked |= (y1 - y0 > tolerance) | (a1 - a0 > color) | (b1 - b0 > color)
                blocked |= (filled > bounds.max_size) | (filled < bounds.min_fill * (height * width + length))
                if blocked:
                    can_widen, can_deepen = can_widen and not widen, can_deepen and widen
                    continue
                for step in range(length):
                    at = start + uint64(step * stride)
                    labels[at] = count if labels[at] == _FREE else OUTSIDE
                y_low, y_high, a_low, a_high, b_low, b_high = y0, y1, a0, a1, b0, b1
                y_sum, a_sum, b_sum, size = ys, as_, bs, filled
                width, height = width + widen, height + (not widen)
            at = uint64(count)
            groups[at, SIZE] = size
            groups[at, GRAY] = float32(y_sum) / float32(size)
            groups[at, RED_GREEN] = float32(a_sum) / float32(size)
            groups[at, YELLOW_BLUE] = float32(b_sum) / float32(size)
            groups[at, TOP], groups[at, LEFT] = top, left
            groups[at, BOTTOM], groups[at, RIGHT] = top + height, left + width
            count += 1
            left += width
    return grid, groups[:count]


@kernel
def touching_pairs(grid: NDArray[np.int32]) -> Pairs:
    """The labels on both sides of each straight stretch of border, from `grow_rectangles`' labels."""
    pitch = uint64(grid.shape[1])
    labels = grid.reshape(grid.size)
    pairs = np.empty((2 * grid.size, 2), uint32)
    count = uint64(0)
    # Each stretch is noted at its last cell. Writing always and counting sometimes avoids a branch.
    for at in range(uint64(grid.size - grid.shape[1] - 1)):
        here, right = labels[at], labels[at + uint64(1)]
        below, across = labels[at + pitch], labels[at + pitch + uint64(1)]
        pairs[count, 0], pairs[count, 1] = here, right
        count += uint64((here != right) & ((here | right) >= 0) & ((here != below) | (right != across)))
        pairs[count, 0], pairs[count, 1] = here, below
        count += uint64((here != below) & ((here | below) >= 0) & ((here != right) | (below != across)))
    return pairs[:count]


@kernel
def join_groups(parts: Groups, touching: Pairs, bounds: Bounds) -> tuple[NDArray[np.uint32], Groups, Pairs]:
    """Join touching parts. Returns each part's group, the table of groups, and the pairs that still touch."""
    groups, pairs = parts.copy(), touching.copy()
    count, pair_count = len(groups), len(pairs)
    group_of_part = np.arange(count).astype(uint32)
    leader = np.empty(count, uint32)
    nearest = np.empty(count, uint64)
    per_level = float32(1 / max(bounds.tolerance, 1e-3))
    per_color = float32(1 / max(bounds.color, 1e-3))
    shaped = bounds.min_fill > 0 or bounds.max_size < np.inf
    nobody = uint64(2**64 - 1)

    def distance(one: uint32, other: uint32) -> float32:
        y = (groups[one, GRAY] - groups[other, GRAY]) * per_level
        a = (groups[one, RED_GREEN] - groups[other, RED_GREEN]) * per_color
        b = (groups[one, YELLOW_BLUE] - groups[other, YELLOW_BLUE]) * per_color
        return float32(y * y + a * a + b * b)

    def misshapen(one: uint32, other: uint32) -> bool:
        size = groups[one, SIZE] + groups[other, SIZE]
        height = max(groups[one, BOTTOM], groups[other, BOTTOM]) - min(groups[one, TOP], groups[other, TOP])
        width = max(groups[one, RIGHT], groups[other, RIGHT]) - min(groups[one, LEFT], groups[other, LEFT])
        return bool(size > bounds.max_size or size < bounds.min_fill * height * width)

    def root(group: uint32) -> uint32:
        while leader[group] != group:
            leader[group] = leader[leader[group]]
            group = leader[group]
        return group

    while True:
        for group in range(count):
            leader[group], nearest[group] = group, nobody
        # Positive floats sort like their bits, so one integer holds a distance and the neighbor it leads to.
        for pair in range(pair_count):
            one, other = pairs[pair, 0], pairs[pair, 1]
            if shaped and misshapen(one, other):
                continue
            rank = uint64(float32(distance(one, other)).view(uint32)) << uint64(32)
            nearest[one] = min(nearest[one], rank | uint64(other))
            nearest[other] = min(nearest[other], rank | uint64(one))

        absorbed = False
        for group in range(count):
            if nearest[group] == nobody:
                continue
            one, other = root(uint32(group)), root(uint32(nearest[group]))
            small = groups[one, SIZE] < bounds.min_size
            if (one == other) | ((distance(one, other) > 1) & (not small)) or (
                shaped and misshapen(one, other)
            ):
                continue
            absorbed |= small
            one, other = min(one, other), max(one, other)
            leader[other] = one
            groups[one, SIZE] += groups[other, SIZE]
            share = groups[other, SIZE] / groups[one, SIZE]
            for mean in range(GRAY, TOP):
                groups[one, mean] += (groups[other, mean] - groups[one, mean]) * share
            for side in range(TOP, BOTTOM):
                groups[one, side] = min(groups[one, side], groups[other, side])
                groups[one, side + 2] = max(groups[one, side + 2], groups[other, side + 2])

        # A leader comes before its followers, so one pass turns leaders into new numbers.
        kept = uint32(0)
        for group in range(count):
            leads = leader[group] == group
            inherited = leader[leader[group]]
            leader[group] = kept if leads else inherited
            for column in range(8):
                groups[kept, column] = groups[group, column]
            kept = uint32(kept + leads)
        for part in range(len(parts)):
            group_of_part[part] = leader[group_of_part[part]]
        kept_pairs = uint64(0)
        for pair in range(pair_count):
            one, other = leader[pairs[pair, 0]], leader[pairs[pair, 1]]
            pairs[kept_pairs, 0], pairs[kept_pairs, 1] = one, other
            kept_pairs += uint64(one != other)
        settled = (count - kept) * _SETTLED <= count and not absorbed
        count, pair_count = int(np.int64(kept)), int(np.int64(kept_pairs))
        if settled:
            return group_of_part, groups[:count], pairs[:pair_count]
