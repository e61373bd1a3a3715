import io
from typing import get_args

import numpy as np
import pytest
from PIL import Image

import vitrail
from vitrail.vision.analysis.draw import Level, draw_level, encode_png, level_labels

RED, BLUE, WHITE = (200, 30, 30), (30, 30, 200), (255, 255, 255)


def stripes():
    pixels = np.empty((40, 90, 3), np.uint8)
    pixels[:, :30], pixels[:, 30:60], pixels[:, 60:] = RED, BLUE, WHITE
    return Image.fromarray(pixels)


def test_areas_get_their_color_and_a_border():
    picture = draw_level(vitrail.decompose(stripes()), "areas")
    scale = picture.shape[0] // 40
    row = picture[5]
    assert picture.shape == (40 * scale, 90 * scale, 3)
    assert [tuple(row[x * scale]) for x in (10, 40, 80)] == [RED, BLUE, WHITE]
    assert list(np.flatnonzero(row.max(axis=1) < 100)) == [30 * scale, 60 * scale]


@pytest.mark.parametrize(
    ("level", "count"), [("microclusters", "MC"), ("clusters", "C"), ("regions", "CR"), ("areas", "IA")]
)
def test_each_level_has_as_many_labels_as_its_coefficient(level, count):
    noise = np.random.default_rng(0).integers(0, 256, (31, 47, 3), np.uint8)
    tree = vitrail.decompose(Image.fromarray(noise), grid_step=(2, 3), sensitivity=(40, 100))
    labels = level_labels(tree, level)
    assert labels.shape == (31, 47)
    assert list(np.unique(labels)) == list(range(-1, getattr(tree.coefficients, count)))


@pytest.mark.parametrize("level", get_args(Level))
@pytest.mark.parametrize("size", [(1, 1), (5000, 2), (20, 20)])
def test_a_blank_image_is_drawn_white(level, size):
    png = encode_png(draw_level(vitrail.decompose(Image.new("RGB", size, "white")), level))
    assert np.asarray(Image.open(io.BytesIO(png))).min() == 255
