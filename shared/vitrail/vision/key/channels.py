"""From raw measurements to the samples that the features pool. The last axis runs over the samples."""

import numpy as np
from numpy import float32, uint32, uint64

from vitrail.vision.jit import kernel
from vitrail.vision.key.pooling import Floats
from vitrail.vision.tree.stages import (
    BOTTOM,
    GRAY,
    LEFT,
    RED_GREEN,
    RIGHT,
    SIZE,
    TOP,
    YELLOW_BLUE,
    Groups,
    Pairs,
)

# The rows of `patch_channels`.
LEVEL, UPRIGHT, SLANTED, SQUARE = _WAYS = np.arange(48).reshape(4, 3, 4)
"""The energies in four directions, as their overall level and three contrasts between directions.

Each is indexed [kind, step]. The kinds are edges, lines beyond what the edges explain, and light lines
against dark ones.
"""
SPECTRUM = np.arange(48, 52)
"""The patch's detail, and how it falls off by step."""
DIRECTEDNESS = np.arange(52, 55)
COLORS = np.arange(55, 58)
"""Gray and two tints."""
COLOR_EDGES = np.arange(58, 62)
GROUPS = np.arange(62, 70)
PLACE = np.arange(70, 74)
"""y, y², x² and x, from the middle."""
DOWNWARD, RIGHTWARD = np.arange(74, 86).reshape(2, 6)
"""How fine detail, gray, uprightness and slant change across the patch, then the sizes of the first two."""
_CHANNELS = 86

# For the level and each contrast: how much of the lines the edges explain, and the weights of what is left
# of the lines and of their polarity.
_KIND_WEIGHTS = np.array([[1, 3, 1], [0.7, 1.5, 0.7], [0.7, 1.5, 0.7], [0.3, 1, 0]], float32)
_LOG2 = np.log2(np.arange(33).clip(1)).astype(float32)


@kernel
def patch_channels(
    columns: int, energies: Floats, color_edges: Floats, colors: Floats, groups: Floats
) -> tuple[Floats, Floats]:
    """The channels named above, and the samples for a histogram of place, detail and uprightness."""
    count = colors.shape[1]
    channels = np.empty((_CHANNELS, count), float32)
    _by_direction(energies, channels[: _WAYS.size].reshape(4, 3, 4, count))
    level, upright, slanted = channels[LEVEL[0, 0] :], channels[UPRIGHT[0, 0] :], channels[SLANTED[0, 0] :]
    for step in range(3):
        falling, directed = channels[SPECTRUM[step + 1]], channels[DIRECTEDNESS[step]]
        for at in range(count):
            falling[at] = float32(2) * (level[step, at] - level[step + 1, at])
        for at in range(count):
            up, slant = upright[step, at], slanted[step, at]
            directed[at] = np.sqrt(up * up + slant * slant) * float32(1.5)
    detail = channels[SPECTRUM[0]]
    for at in range(count):
        detail[at] = (level[0, at] + level[1, at] + level[2, at]) * float32(0.2)

    _scale(colors[0], 1 / 85, channels[COLORS[0]])
    for plane in range(1, 3):
        for at in range(count):
            channels[COLORS[plane], at] = _tint(colors[plane, at]) * float32(0.6)
    _scale(color_edges.reshape(-1), 1.0, channels[COLOR_EDGES[0] :].reshape(-1))
    _scale(groups.reshape(-1), 0.6, channels[GROUPS[0] :].reshape(-1))

    fine = np.empty((4, count), float32)
    for at in range(count):
        fine[0, at] = (level[0, at] + level[1, at]) * float32(0.3)
        fine[1, at] = colors[0, at] * float32(0.84 / 85)
        fine[2, at] = (upright[0, at] + upright[1, at]) * float32(0.75)
        fine[3, at] = (slanted[0, at] + slanted[1, at]) * float32(0.75)
    for trait in range(4):
        _changes(fine[trait], columns, channels[DOWNWARD[trait]], channels[RIGHTWARD[trait]])
    for change in (DOWNWARD, RIGHTWARD):
        for trait in range(2):
            signed, size = channels[change[trait]], channels[change[4 + trait]]
            for at in range(count):
                size[at] = abs(signed[at])

    place, layout = channels[PLACE[0] :], np.empty((5, count), float32)
    _places(count // columns, columns, place)
    for at in range(count):
        layout[0, at] = 1
        layout[1, at] = place[0, at] * float32(2 / 0.7) + float32(1.5)
        layout[2, at] = abs(place[3, at]) * float32(3 / 0.7) - float32(0.5)
        layout[3, at] = detail[at] * float32(1.2) - float32(0.5)
        layout[4, at] = upright[1, at] * float32(1.5) + float32(1)
    return channels, layout


@kernel
def group_samples(
    clusters: Groups, regions: Groups, areas: Groups, contacts: Pairs
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """For histograms of cluster shapes, area shapes, region colors, area colors and steps between areas."""
    cluster_shapes = np.empty((3, len(clusters)), float32)
    for at in range(len(clusters)):
        height, width = clusters[at, BOTTOM] - clusters[at, TOP], clusters[at, RIGHT] - clusters[at, LEFT]
        cluster_shapes[0, at] = np.sqrt(clusters[at, SIZE])
        cluster_shapes[1, at] = _LOG2[uint32(min(int(height), len(_LOG2) - 1))]
        cluster_shapes[2, at] = _LOG2[uint32(min(int(width), len(_LOG2) - 1))]

    region_colors, area_colors = _colors(regions, 2.25, 4.0), _colors(areas, 3.0, 3.0)
    area_shapes = np.empty((4, len(areas)), float32)
    for at in range(len(areas)):
        height, width = areas[at, BOTTOM] - areas[at, TOP], areas[at, RIGHT] - areas[at, LEFT]
        area_shapes[0, at] = area_colors[0, at] = np.sqrt(areas[at, SIZE])
        area_shapes[1, at] = np.log2(areas[at, SIZE]) / 3 - 2
        area_shapes[2, at] = np.log2(height / width) / 1.2 + 2
        area_shapes[3, at] = areas[at, SIZE] / (height * width) * 4 - 0.5

    steps = np.empty((4, (len(contacts) + 2) // 3), float32)  # Every third stretch of border is enough.
    for at in range(steps.shape[1]):
        one, other = contacts[uint64(3 * at), 0], contacts[uint64(3 * at), 1]
        steps[0, at] = 1
        for mean, weight in ((GRAY, 1 / 4), (RED_GREEN, 1 / 2.5), (YELLOW_BLUE, 1 / 2.5)):
            steps[mean, at] = np.sqrt(abs(areas[one, mean] - areas[other, mean])) * float32(weight)
    return cluster_shapes, area_shapes, region_colors, area_colors, steps


@kernel
def _colors(groups: Groups, bin_width: float, middle: float) -> Floats:
    samples = np.empty((4, len(groups)), float32)
    for at in range(len(groups)):
        for column in range(4):
            samples[column, at] = groups[at, column]
    _scale(samples[GRAY], 1 / 85, samples[GRAY])
    tints = samples[RED_GREEN:].reshape(-1)
    for at in range(len(tints)):
        tints[at] = _tint(tints[at]) * float32(1 / bin_width) + float32(middle)
    return samples


@kernel
def _by_direction(energies: Floats, ways: Floats) -> None:
    steps, kinds, _, count = energies.shape
    for step in range(steps):
        for kind in range(kinds):
            given = energies[step, kind]
            for at in range(count):
                across, falling, down, rising = given[0, at], given[1, at], given[2, at], given[3, at]
                straight, diagonal = across + down, falling + rising
                ways[0, kind, step, at] = (straight + diagonal) / float32(4)
                ways[1, kind, step, at] = (across - down) * float32(0.8)
                ways[2, kind, step, at] = (falling - rising) * float32(0.8)
                ways[3, kind, step, at] = straight - diagonal
        for way in range(4):
            explained, line, polarity = _KIND_WEIGHTS[way, 0], _KIND_WEIGHTS[way, 1], _KIND_WEIGHTS[way, 2]
            edges, lights, darks = ways[way, 0, step], ways[way, 1, step], ways[way, 2, step]
            for at in range(count):
                light, dark = lights[at], darks[at]
                lights[at] = (light + dark - float32(2) * explained * edges[at]) * (line / float32(2))
                darks[at] = (light - dark) * polarity


@kernel
def _places(rows: int, columns: int, place: Floats) -> None:
    for row in range(rows):
        y = float32(2 * row + 1) / float32(rows) - float32(1)
        for column in range(columns):
            x, at = float32(2 * column + 1) / float32(columns) - float32(1), uint64(row * columns + column)
            place[0, at], place[1, at] = y * float32(0.7), y * y
            place[2, at], place[3, at] = x * x, x * float32(0.7)


@kernel
def _tint(color: float32) -> float32:
    """A compressive curve: it expands faint colors, which are most common, and compresses strong ones."""
    return float32(np.copysign(np.sqrt(abs(color) + float32(4)) - float32(2), color))


@kernel
def _scale(values: Floats, weight: float, scaled: Floats) -> None:
    for at in range(len(values)):
        scaled[at] = values[at] * float32(weight)


@kernel
def _changes(values: Floats, columns: int, downward: Floats, rightward: Floats) -> None:
    """How a map changes from the patch above to the one below, and from left to right."""
    last = len(values) - columns
    for start in range(0, last + 1, columns):
        above, below = max(start - columns, 0), min(start + columns, last)
        for at in range(columns):
            left, right = uint64(start + max(at - 1, 0)), uint64(start + min(at + 1, columns - 1))
            downward[uint64(start + at)] = values[uint64(below + at)] - values[uint64(above + at)]
            rightward[uint64(start + at)] = values[right] - values[left]
