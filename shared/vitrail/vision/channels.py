"""From the windows' raw measurements to the channels that the features pool. The last axis is the windows."""

import numpy as np
from numpy import float32

from vitrail.vision.jit import kernel
from vitrail.vision.pooling import Floats

# For the level and each preference: how much of the lines the edges explain, and the weights of what is left
# of the lines and of their polarity.
_KIND_WEIGHTS = np.array([[1, 3, 1], [0.7, 1.5, 0.7], [0.7, 1.5, 0.7], [0.3, 1, 0]], float32)


@kernel
def by_direction(energies: Floats) -> Floats:
    """Recast four directions as a level and three preferences: upright, slanted and square.

    Each is indexed [kind, step], where the kinds become edges, lines beyond what the edges explain, and light
    lines against dark ones.
    """
    steps, kinds, _, count = energies.shape
    result = np.empty((4, kinds, steps, count), float32)
    for step in range(steps):
        for kind in range(kinds):
            given = energies[step, kind]
            for at in range(count):
                across, falling, down, rising = given[0, at], given[1, at], given[2, at], given[3, at]
                straight, diagonal = across + down, falling + rising
                result[0, kind, step, at] = (straight + diagonal) / float32(4)
                result[1, kind, step, at] = (across - down) * float32(0.8)
                result[2, kind, step, at] = (falling - rising) * float32(0.8)
                result[3, kind, step, at] = straight - diagonal
        for way in range(4):
            explained, line, polarity = _KIND_WEIGHTS[way, 0], _KIND_WEIGHTS[way, 1], _KIND_WEIGHTS[way, 2]
            edges, lights, darks = result[way, 0, step], result[way, 1, step], result[way, 2, step]
            for at in range(count):
                light, dark = lights[at], darks[at]
                lights[at] = (light + dark - float32(2) * explained * edges[at]) * (line / float32(2))
                darks[at] = (light - dark) * polarity
    return result


@kernel
def summaries(level: Floats, upright: Floats, slanted: Floats, gray: Floats) -> tuple[Floats, Floats, Floats]:
    """Each window's detail and how it falls off by step, how directed its edges are, and four fine traits."""
    count = len(gray)
    spectrum, directedness = np.empty((4, count), float32), np.empty((3, count), float32)
    fine = np.empty((4, count), float32)
    for step in range(3):
        for at in range(count):
            spectrum[step + 1, at] = float32(2) * (level[0, step, at] - level[0, step + 1, at])
            up, slant = upright[0, step, at], slanted[0, step, at]
            directedness[step, at] = np.sqrt(up * up + slant * slant) * float32(1.5)
    for at in range(count):
        spectrum[0, at] = (level[0, 0, at] + level[0, 1, at] + level[0, 2, at]) / float32(5)
        fine[0, at] = (level[0, 0, at] + level[0, 1, at]) * float32(0.3)
        fine[1, at] = gray[at] * float32(0.84 / 85)
        fine[2, at] = (upright[0, 0, at] + upright[0, 1, at]) * float32(0.75)
        fine[3, at] = (slanted[0, 0, at] + slanted[0, 1, at]) * float32(0.75)
    return spectrum, directedness, fine


@kernel
def tint(color: Floats) -> Floats:
    """Spread out faint colors, where most of a photo lies, and draw in strong ones."""
    result = np.empty(color.shape, float32)
    for row in range(len(color)):
        for at in range(color.shape[1]):
            value = color[row, at]
            result[row, at] = np.copysign(np.sqrt(abs(value) + float32(4)) - float32(2), value)
    return result


@kernel
def changes(maps: Floats, columns: int) -> tuple[Floats, Floats]:
    """How each map changes from the window above to the one below, and from left to right."""
    downward, rightward = np.empty(maps.shape, float32), np.empty(maps.shape, float32)
    last = maps.shape[1] - columns
    for index in range(len(maps)):
        values = maps[index]
        for start in range(0, last + 1, columns):
            above, below = max(start - columns, 0), min(start + columns, last)
            for at in range(columns):
                left, right = start + max(at - 1, 0), start + min(at + 1, columns - 1)
                downward[index, start + at] = values[below + at] - values[above + at]
                rightward[index, start + at] = values[right] - values[left]
    return downward, rightward
