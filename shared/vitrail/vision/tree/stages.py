"""The three stages as compiled loops. `decomposition.decompose` calls them and explains the rules."""

from typing import NamedTuple

import numpy as np
from numpy import float32, int16, int32, uint16, uint32, uint64
from numpy.typing import NDArray

from vitrail.vision.jit import kernel
from vitrail.vision.quads import Quad, any_above, highest, load, lowest, quad, store

OUTSIDE = -1

# The columns of a table of groups. Sizes and boxes count cells; BOTTOM and RIGHT lie just past the group.
SIZE, GRAY, RED_GREEN, YELLOW_BLUE, TOP, LEFT, BOTTOM, RIGHT = range(8)

_LARGEST_CLUSTER = 2**23  # The sums of its cells must fit 32 bits.

# Once a round joins only one group in this many, a last round tries every touching pair instead of each
# group's most alike neighbor. That keeps time linear and still leaves no flat shape in pieces.
_CONVERGED = 3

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
    """One word per cell: a 1 and the three values, in 16 bits each. Outside the sensitivity range it is 0."""
    _, rows, columns = cells.shape
    planes, words = cells.reshape(3, rows * columns), np.empty(rows * columns, uint64)
    gray, red_green, yellow_blue = planes[0], planes[1], planes[2]
    least, most = int16(np.ceil(darkest)), int16(np.floor(lightest))
    for at in range(len(words)):
        word = uint64(uint16(red_green[at])) | uint64(uint16(yellow_blue[at])) << uint64(16)
        word = uint64(1) | uint64(uint16(gray[at])) << uint64(16) | word << uint64(32)
        words[at] = word if (least <= gray[at]) & (gray[at] <= most) else uint64(0)
    return words.reshape(rows, columns)


@kernel
def grow_rectangles(packed: NDArray[np.uint64], bounds: Bounds) -> tuple[NDArray[np.int32], Groups, Pairs]:
    """Cover the microclusters with rectangles. Returns the cells' labels, the clusters and their contacts."""
    rows, columns = uint64(packed.shape[0]), uint64(packed.shape[1])
    words = packed.reshape(packed.size)
    cells = words.view(int16)
    labels = np.empty(packed.shape, int32)
    groups = np.empty((packed.size, 8), float32)
    pairs = np.empty((2 * packed.size + 1, 2), uint32)
    solid = bounds.min_fill == 1
    allowed = quad(0, int(bounds.tolerance), int(bounds.color), int(bounds.color))
    largest = uint64(min(bounds.max_size, _LARGEST_CLUSTER))
    one = uint64(1)
    # The latest rectangle in each column, and the row just below it. Sentinels pad both ends.
    owner, floor = np.full(packed.shape[1] + 2, OUTSIDE, int32), np.zeros(packed.shape[1] + 2, uint32)
    floor[0] = floor[-1] = rows
    free = np.empty(len(floor), uint32)

    def extend(
        low: Quad, high: Quad, total: Quad, start: uint64, stride: uint64, length: uint64, area: uint64
    ) -> tuple[bool, tuple[Quad, Quad, Quad]]:
        """Try to add a strip of cells. If `solid`, an empty cell fails: its first lane is 0, not 1."""
        end = start + stride * length
        while True:
            if solid or words[start]:
                cell = load(cells, start)
                low, high, total = lowest(low, cell), highest(high, cell), total + cell
            start += stride
            if start >= end:
                break
        fits = not any_above(high - low, allowed) and (
            area <= largest if solid else bounds.min_fill * area <= total[SIZE] <= largest
        )
        return bool(fits), (low, high, total)

    count = pair_count = uint64(0)
    for row in range(packed.shape[0]):
        top = uint64(row)
        # Here and below, always writing and conditionally counting avoids an unpredictable branch.
        free_count = turn = uint64(0)
        for column in range(one, columns + one):
            free[free_count] = column
            free_count += uint64(floor[column] <= top)
        while turn < free_count:
            left = uint64(free[turn])
            corner = top * columns + left - one
            if not words[corner]:
                owner[left] = OUTSIDE
                turn += one
                continue
            low = high = total = load(cells, corner)
            height = width = one
            can_widen = can_deepen = True
            while can_widen or can_deepen:
                can_widen = can_widen and floor[left + width] <= top
                if can_widen:
                    area = (width + one) * height
                    can_widen, grown = extend(low, high, total, corner + width, columns, height, area)
                    if can_widen:
                        (low, high, total), width = grown, width + one
                can_deepen = can_deepen and bool(top + height < rows)
                if can_deepen:
                    area = width * (height + one)
                    can_deepen, grown = extend(low, high, total, corner + height * columns, one, width, area)
                    if can_deepen:
                        (low, high, total), height = grown, height + one

            right, bottom = left + width, top + height
            for beside in (left - one, right):
                pairs[pair_count, 0], pairs[pair_count, 1] = owner[beside], count
                pair_count += uint64((floor[beside] > top) & (owner[beside] != OUTSIDE))
            last = int32(OUTSIDE)
            for column in range(left, right):
                above = owner[column]
                pairs[pair_count, 0], pairs[pair_count, 1] = above, count
                pair_count += uint64((above != last) & (above != OUTSIDE))
                last, owner[column], floor[column] = above, count, bottom
            size = float32(total[SIZE])
            groups[count, SIZE] = size
            for mean in (GRAY, RED_GREEN, YELLOW_BLUE):
                groups[count, mean] = float32(total[mean]) / size
            groups[count, TOP], groups[count, LEFT] = int32(top), int32(left - one)
            groups[count, BOTTOM], groups[count, RIGHT] = int32(bottom), int32(right - one)
            count += one
            turn += width
        for column in range(columns):
            labels[top, column] = owner[column + one] if packed[top, column] else OUTSIDE
    return labels, groups[:count].copy(), pairs[:pair_count].copy()


@kernel
def join_groups(parts: Groups, touching: Pairs, bounds: Bounds) -> tuple[NDArray[np.uint32], Groups, Pairs]:
    """Join touching parts. Returns each part's group, the table of groups, and the pairs that still touch."""
    count, pair_count = len(parts), uint64(len(touching))
    means, boxes = np.empty((count, 4), float32), np.empty((count, 4), float32)
    for group in range(count):
        store(means, group, load(parts, 2 * group))
        store(boxes, group, load(parts, 2 * group + 1))
    pairs = touching.copy()
    group_of_part = np.arange(count).astype(uint32)
    leader, nearest = np.empty(count, uint32), np.empty(count, uint64)
    per_level, per_color = 1 / max(bounds.tolerance, 1e-3), 1 / max(bounds.color, 1e-3)
    scale = quad(0.0, per_level, per_color, per_color)
    shaped = bounds.min_fill > 0 or bounds.max_size < np.inf
    # Positive floats sort like their bits, so one integer holds a distance and the neighbor it leads to.
    nobody, too_far = uint64(2**64 - 1), uint64(float32(1).view(uint32) + 1) << uint64(32)
    least_size = float32(bounds.min_size)
    trials = np.empty((max(count, len(pairs)) + 1, 2), uint32)

    def distance(one: uint32, other: uint32) -> float32:
        steps = (load(means, one) - load(means, other)) * scale
        squares = steps * steps
        return float32(squares[GRAY] + squares[RED_GREEN] + squares[YELLOW_BLUE])

    def box_around(one: uint32, other: uint32) -> Quad:
        first, second = load(boxes, one), load(boxes, other)
        near, far = lowest(first, second), highest(first, second)
        return quad(near[0], near[1], far[2], far[3])

    def misshapen(one: uint32, other: uint32) -> bool:
        size, box = means[one, SIZE] + means[other, SIZE], box_around(one, other)
        return bool(size > bounds.max_size or size < bounds.min_fill * (box[2] - box[0]) * (box[3] - box[1]))

    def root(group: uint32) -> uint32:
        group = uint32(leader[leader[group]])  # Two hops usually suffice, so the loop predicts well.
        while leader[group] != group:
            leader[group] = leader[leader[group]]
            group = leader[group]
        return group

    converged = False
    while True:
        for group in range(count):
            leader[group], nearest[group] = group, nobody
        # Select the candidate pairs without branching, so that the joining loop's branches predict well.
        tried = uint64(0)
        for pair in range(pair_count):
            one, other = pairs[pair, 0], pairs[pair, 1]
            if shaped and misshapen(one, other):
                continue
            apart = distance(one, other)
            if converged:
                trials[tried, 0], trials[tried, 1] = one, other
                tried += uint64(apart <= 1)
            else:
                rank = uint64(float32(apart).view(uint32)) << uint64(32)
                nearest[one] = min(nearest[one], rank | uint64(other))
                nearest[other] = min(nearest[other], rank | uint64(one))
        for group in range(0 if converged else count):
            trials[tried, 0], trials[tried, 1] = group, uint32(nearest[group])
            small = means[group, SIZE] < least_size
            tried += uint64(nearest[group] < (nobody if small else too_far))

        absorbed = False
        for turn in range(tried):
            one, other = root(trials[turn, 0]), root(trials[turn, 1])
            small = means[one, SIZE] < least_size
            if (one == other) | ((distance(one, other) > 1) & (not small)):
                continue
            if shaped and misshapen(one, other):
                continue
            absorbed |= small
            one, other = min(one, other), max(one, other)
            leader[other] = one
            first, second = load(means, one), load(means, other)
            size = first[SIZE] + second[SIZE]
            share = second[SIZE] / size
            mean = first + (second - first) * quad(share, share, share, share)
            store(means, one, quad(size, mean[GRAY], mean[RED_GREEN], mean[YELLOW_BLUE]))
            store(boxes, one, box_around(one, other))

        # A root has a lower index than its members, so one pass renumbers the groups.
        kept = uint32(0)
        for group in range(count):
            leads = leader[group] == group
            inherited = leader[leader[group]]
            leader[group] = kept if leads else inherited
            store(means, kept, load(means, group))
            store(boxes, kept, load(boxes, group))
            kept = uint32(kept + leads)
        for part in range(len(parts)):
            group_of_part[part] = leader[group_of_part[part]]
        kept_pairs = uint64(0)
        for pair in range(pair_count):
            one, other = leader[pairs[pair, 0]], leader[pairs[pair, 1]]
            pairs[kept_pairs, 0], pairs[kept_pairs, 1] = one, other
            kept_pairs += uint64(one != other)
        if converged:
            break
        converged = (count - int(np.int64(kept))) * _CONVERGED <= count and not absorbed
        count, pair_count = int(np.int64(kept)), kept_pairs

    groups = np.empty((kept, 8), float32)
    for group in range(len(groups)):
        store(groups, 2 * group, load(means, group))
        store(groups, 2 * group + 1, load(boxes, group))
    return group_of_part, groups, pairs[:kept_pairs].copy()
