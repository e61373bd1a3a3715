"""The three stages as compiled loops. `tree.decompose` is their front and explains the criteria."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint32, uint64
from numpy.typing import NDArray

from vitrail.vision.jit import kernel

OUTSIDE = -1

# A packed cell has six lanes of 10 bits: 9 for a value, and a guard bit that catches carries.
_LANE = uint64(511)
_HALF_BITS = uint64(30)
_HALF = uint64(sum(511 << 10 * lane for lane in range(3)))
_GUARDS = uint64(sum(512 << 10 * lane for lane in range(6)))
_TAKEN = _HALF | _HALF << _HALF_BITS
_EMPTY = uint64(0)

# The columns of a table of groups. Sizes and boxes count cells; BOTTOM and RIGHT lie just past the group.
SIZE, GRAY, RED_GREEN, YELLOW_BLUE, TOP, LEFT, BOTTOM, RIGHT = range(8)

# Once a round joins only one group in this many, a last round tries every touching pair instead of each
# group's most alike neighbor. That keeps time linear and still leaves no flat shape in pieces.
_SETTLED = 3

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
def pack_cells(cells: NDArray[np.int16], darkest: float, lightest: float) -> NDArray[np.uint64]:
    """One word per cell, with a taken row below and a taken column to the right that stop growth.

    The six lanes hold the three values and then their complements, so that a lane-wise maximum over cells
    keeps both the highest and the lowest of each. A cell outside the sensitivity range is 0 and changes none.
    """
    _, rows, columns = cells.shape
    words = np.full((rows + 1, columns + 1), _TAKEN, uint64)
    for row in range(rows):
        gray, red_green, yellow_blue, word = cells[0, row], cells[1, row], cells[2, row], words[row]
        for at in range(columns):
            half = uint64(gray[at] | (red_green[at] + 255) << 10 | (yellow_blue[at] + 255) << 20)
            word[at] = (half | (half ^ _HALF) << _HALF_BITS) if darkest <= gray[at] <= lightest else _EMPTY
    return words


@kernel
def _extend(
    words: NDArray[np.uint64], extremes: uint64, start: uint64, stride: uint64, length: uint64
) -> tuple[uint64, uint64]:
    """The lane-wise maximum with a strip of cells, and how many of these are not empty."""
    filled, end = uint64(0), start + stride * length
    while start != end:
        word = words[start]
        larger = ((word | _GUARDS) - extremes) & _GUARDS
        extremes ^= (extremes ^ word) & (larger - (larger >> uint64(9)))
        filled += uint64(word != _EMPTY)
        start += stride
    return extremes, filled


@kernel
def _fits(extremes: uint64, allowed: uint64, size: uint64, cells: uint64, bounds: Bounds) -> bool:
    # A value plus a complement is the spread plus 511, which reaches a guard bit if the spread is too wide.
    if ((extremes & _HALF) + (extremes >> _HALF_BITS) - allowed) & _GUARDS:
        return False
    return bool(bounds.min_fill * np.int64(cells) <= np.int64(size) <= bounds.max_size)


@kernel
def grow_rectangles(packed: NDArray[np.uint64], bounds: Bounds) -> tuple[NDArray[np.int32], Groups]:
    """Cover the microclusters with rectangles, using up `packed`. Returns its labels and the clusters."""
    rows, pitch = uint64(packed.shape[0] - 1), uint64(packed.shape[1])
    words = packed.reshape(packed.size)
    labels = np.full(packed.size, OUTSIDE, np.int32)
    groups = np.empty((packed.size, 8), float32)
    tolerance, color = int(bounds.tolerance), int(bounds.color)
    allowed = uint64(tolerance | color << 10 | color << 20)
    one = uint64(1)

    count = uint64(0)
    for top in range(rows):
        corner = row_start = uint64(top) * pitch
        while corner < row_start + pitch:
            extremes = words[corner]
            if extremes - one >= _TAKEN - one:  # empty or taken
                corner += one
                continue
            height = width = size = one
            can_widen = can_deepen = True
            while can_widen or can_deepen:
                if can_widen:
                    grown, filled = _extend(words, extremes, corner + width, pitch, height)
                    can_widen = _fits(grown, allowed, size + filled, (width + one) * height, bounds)
                    if can_widen:
                        extremes, size, width = grown, size + filled, width + one
                if can_deepen:
                    grown, filled = _extend(words, extremes, corner + height * pitch, one, width)
                    can_deepen = _fits(grown, allowed, size + filled, width * (height + one), bounds)
                    if can_deepen:
                        extremes, size, height = grown, size + filled, height + one

            gray = red_green = yellow_blue = uint64(0)
            at, row_end = corner, corner + width
            for _ in range(width * height):
                word = words[at]
                if word != _EMPTY:
                    words[at], labels[at] = _TAKEN, count
                gray += word & _LANE
                red_green += word >> uint64(10) & _LANE
                yellow_blue += word >> uint64(20) & _LANE
                wraps = at + one == row_end
                at += pitch - width + one if wraps else one
                row_end += pitch if wraps else uint64(0)
            left = corner - row_start
            groups[count, SIZE] = size
            groups[count, GRAY] = float32(gray) / float32(size)
            groups[count, RED_GREEN] = float32(red_green) / float32(size) - float32(255)
            groups[count, YELLOW_BLUE] = float32(yellow_blue) / float32(size) - float32(255)
            groups[count, TOP], groups[count, LEFT] = top, left
            groups[count, BOTTOM], groups[count, RIGHT] = uint64(top) + height, left + width
            count += one
            corner += width
    return labels.reshape(packed.shape), groups[:count].copy()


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

    settled = False
    while True:
        for group in range(count):
            leader[group], nearest[group] = group, nobody
        # Positive floats sort like their bits, so one integer holds a distance and the neighbor it leads to.
        for pair in range(0 if settled else pair_count):
            one, other = pairs[pair, 0], pairs[pair, 1]
            if shaped and misshapen(one, other):
                continue
            rank = uint64(float32(distance(one, other)).view(uint32)) << uint64(32)
            nearest[one] = min(nearest[one], rank | uint64(other))
            nearest[other] = min(nearest[other], rank | uint64(one))

        absorbed = False
        for turn in range(pair_count if settled else count):
            if settled:
                one, other = pairs[turn, 0], pairs[turn, 1]
            elif nearest[turn] != nobody:
                one, other = uint32(turn), uint32(nearest[turn])
            else:
                continue
            one, other = root(one), root(other)
            small = groups[one, SIZE] < bounds.min_size
            if (one == other) | ((distance(one, other) > 1) & (not small)):
                continue
            if shaped and misshapen(one, other):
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
        if settled:
            return group_of_part, groups[:kept].copy(), pairs[:kept_pairs].copy()
        settled = (count - int(np.int64(kept))) * _SETTLED <= count and not absorbed
        count, pair_count = int(np.int64(kept)), int(np.int64(kept_pairs))
