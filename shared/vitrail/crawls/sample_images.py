"""Drawn pictures for the sample crawl: a few subjects, many variations, some edited copies."""

import colorsys
import io
import math
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

Color = tuple[int, int, int]
Size = tuple[int, int]

_SIZES = [(600, 400), (600, 400), (520, 400), (400, 400), (360, 480)]
_VARIATIONS = 12


class Drawing(NamedTuple):
    name: str
    subject: str
    jpeg: bytes


def sample_drawings() -> Iterator[Drawing]:
    for number in range(1, _VARIATIONS + 1):
        for subject in SUBJECTS:
            image = draw(subject, number)
            versions = {f"{subject}-{number}": image}
            if number == _VARIATIONS:
                width, height = image.size
                versions[f"{subject}-{number}-cropped"] = image.crop((width // 8, height // 8, width, height))
                versions[f"{subject}-{number}-mirrored"] = ImageOps.mirror(image)
            for name, version in versions.items():
                file = io.BytesIO()
                version.save(file, "JPEG", quality=88)
                yield Drawing(name, subject, file.getvalue())


def draw(subject: str, seed: int) -> Image.Image:
    random = Random(f"{subject} {seed}")
    return SUBJECTS[subject](random, random.choice(_SIZES)).filter(ImageFilter.SMOOTH)


def _mountains(random: Random, size: Size) -> Image.Image:
    width, height = size
    hue = random.uniform(0.5, 0.75)
    image, pen = _sky(size, _color(hue, 0.55, 0.75), _color(random.uniform(0.02, 0.14), 0.45, 1))
    pen.circle(
        (random.uniform(0, width), height * random.uniform(0.15, 0.3)), random.uniform(18, 40), "#fff3d6"
    )
    for layer in range(5):
        ridge = [height * (0.38 + 0.12 * layer) + random.uniform(-45, 45) for _ in range(5)]
        for roughness in (22, 11, 5, 3):
            middles = [(a + b) / 2 + random.uniform(-roughness, roughness) for a, b in pairwise(ridge)]
            ridge = [y for pair in zip(ridge, middles, strict=False) for y in pair] + ridge[-1:]
        points = [(width * step / (len(ridge) - 1), y) for step, y in enumerate(ridge)]
        pen.polygon(
            [*points, (width, height), (0, height)], _color(hue, 0.25 + 0.1 * layer, 0.78 - 0.15 * layer)
        )
    return image


def _city(random: Random, size: Size) -> Image.Image:
    width, height = size
    hue = random.uniform(0.58, 0.8)
    image, pen = _sky(size, _color(hue, 0.7, 0.3), _color(hue + 0.25, 0.5, 0.85))
    for layer in range(2):
        left = -10
        while left < width:
            right, top = left + random.randint(34, 70), int(height * random.uniform(0.2, 0.55)) + 70 * layer
            pen.rectangle(
                (left, top, right, height), _color(hue, 0.45, random.uniform(0.3, 0.4) - 0.18 * layer)
            )
            for x, y in product(range(left + 6, right - 8, 11), range(top + 9, height, 16)):
                if random.random() < 0.4:
                    pen.rectangle(
                        (x, y, x + 5, y + 8), _color(0.13, random.uniform(0.2, 0.6), 0.75 + 0.2 * layer)
                    )
            left = right + random.randint(2, 12)
    return image


def _flowers(random: Random, size: Size) -> Image.Image:
    image, pen = _sky(size, _color(0.3, 0.55, 0.42), _color(0.38, 0.7, 0.2))
    hue = random.uniform(0.8, 1.15)
    for _ in range(random.randint(7, 12)):
        x, y, radius = random.uniform(0, size[0]), random.uniform(0, size[1]), random.uniform(40, 85)
        petals, shade, turn = random.randint(6, 10), hue + random.uniform(-0.05, 0.05), random.random()
        for reach, saturation in ((1, 0.35), (0.65, 0.7)):
            outline = []
            for angle in np.linspace(0, math.tau, 180):
                length = radius * reach * (0.45 + 0.55 * abs(math.cos(petals * (angle + turn) / 2)))
                outline.append((x + length * math.cos(angle), y + length * math.sin(angle)))
            pen.polygon(outline, _color(shade, saturation, 0.96), _color(shade, 0.8, 0.6))
        pen.circle((x, y), radius / 6, _color(0.13, 0.8, 0.95))
    return image


def _glass(random: Random, size: Size) -> Image.Image:
    image, pen = _sky(size, (30, 28, 36), (30, 28, 36))
    hue, step = random.random(), random.randint(55, 75)
    columns, rows = range(-step, size[0] + 2 * step, step), range(-step, size[1] + 2 * step, step)
    corner = {
        (x, y): (x + random.uniform(-0.35, 0.35) * step, y + random.uniform(-0.35, 0.35) * step)
        for x, y in product(columns, rows)
    }
    for x, y in product(columns[:-1], rows[:-1]):
        for third in ((x + step, y), (x, y + step)):
            pane = [corner[x, y], corner[third], corner[x + step, y + step]]
            pen.polygon(
                pane, _color(hue + random.gauss(0, 0.1), random.uniform(0.4, 0.9), random.uniform(0.55, 1))
            )
            pen.line([*pane, pane[0]], (30, 28, 36), 4)
    return image


def _cells(random: Random, size: Size) -> Image.Image:
    hue = random.uniform(0.85, 1)
    image, pen = _sky(size, _color(hue, 0.1, 0.93), _color(hue, 0.16, 0.88))
    for _ in range(size[0] * size[1] // 3200):
        center, radius = (random.uniform(0, size[0]), random.uniform(0, size[1])), random.uniform(15, 25)
        stained = random.random() < 0.08
        pen.circle(center, radius, _color(hue, 0.42, 0.82), _color(hue, 0.55, 0.66), 2)
        pen.circle(center, radius / 2, _color(0.76, 0.6, 0.5) if stained else _color(hue, 0.27, 0.88))
    return image


def _bricks(random: Random, size: Size) -> Image.Image:
    image, pen = _sky(size, (205, 198, 186), (180, 172, 160))
    hue, height = random.uniform(0, 0.1), random.randint(22, 36)
    for top in range(0, size[1], height):
        left = -random.randint(0, 2 * height)
        while left < size[0]:
            right = left + int(height * random.uniform(1.6, 3))
            color = _color(hue + random.gauss(0, 0.012), random.uniform(0.45, 0.7), random.uniform(0.4, 0.78))
            pen.rounded_rectangle((left, top, right - 5, top + height - 5), 3, color)
            left = right
    return image


def _sky(size: Size, top: Color, bottom: Color) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = ImageOps.colorize(Image.linear_gradient("L").resize((1, size[1])), top, bottom).resize(size)
    return image, ImageDraw.Draw(image)


def _color(hue: float, saturation: float, value: float) -> Color:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return round(255 * red), round(255 * green), round(255 * blue)


SUBJECTS: dict[str, Callable[[Random, Size], Image.Image]] = {
    "mountains": _mountains,
    "city": _city,
    "flowers": _flowers,
    "glass": _glass,
    "cells": _cells,
    "bricks": _bricks,
}
