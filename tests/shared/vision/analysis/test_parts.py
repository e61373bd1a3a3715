import csv
import io
import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import vitrail
from vitrail.errors import InputError, NotFoundError
from vitrail.vision.analysis.characteristics import LEVELS
from vitrail.vision.analysis.measures import outlines
from vitrail.vision.analysis.reports import REPORTS
from vitrail.vision.tree.coefficients import RATIOS, Coefficients


@pytest.fixture(scope="module")
def shapes():
    """On white: a bar of two grays, a black L that touches it, and a red square apart."""
    rgb = np.full((40, 60, 3), 255, np.uint8)
    rgb[0:10, 0:20], rgb[0:10, 20:40] = 96, 128
    rgb[10:30, 0:10] = rgb[20:30, 10:20] = 0
    rgb[28:38, 40:50] = (200, 0, 0)
    loose = {"cluster_tolerance": 2, "region_tolerance": 2, "area_tolerance": 15}
    return vitrail.analyze(Image.fromarray(rgb), **loose, pixel_size=0.5, unit="mm")


def report(kind, analysis, parts):
    return b"".join(REPORTS[kind].chunks(analysis, parts))


def test_each_area_has_the_characteristics_that_one_can_see(shapes):
    bar, ell, square = shapes.parts()
    assert ell.items() >= {
        "pixels": 300, "relative_size": 0.125, "left": 0, "top": 10, "right": 20, "bottom": 30,
        "fill": 0.75, "brightness": 100, "color": "#000000", "neighbor_ids": [0], "real_area": 75,
        "MC": 300, "C": 2, "CR": 1, "K1": 2 / 300, "K2": 0.5, "real_width": 10, "unit": "mm",
    }.items()  # fmt: skip
    assert (ell["center_x"], ell["center_y"]) == pytest.approx((25 / 3, 65 / 3))
    assert (bar["brightness_min"], bar["brightness"], bar["brightness_max"]) == (50, 56.25, 62.5)
    assert (square["color"], square["neighbors"], square["center_x"]) == ("#c80000", 0, 45)
    assert square["real_diameter"] == pytest.approx(2 * math.sqrt(25 / math.pi))


def test_brightness_follows_the_convention():
    image = Image.fromarray(np.array([[60, 68]], np.uint8))
    (part,) = vitrail.analyze(image, brightness="white").parts()
    assert (part["brightness_min"], part["brightness"], part["brightness_max"]) == (23.4375, 25, 26.5625)


def test_extraction_keeps_only_parts_within_all_bounds(shapes):
    chosen = shapes.parts().where(pixels=(100, 300), fill=(0.9, None))
    expected = np.zeros((40, 60), bool)
    expected[28:38, 40:50] = True
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(report("mask", shapes, chosen)))), expected * 255)
    cutout = np.asarray(Image.open(io.BytesIO(report("cutout", shapes, chosen))))
    assert (cutout[expected] == (200, 0, 0, 255)).all()
    assert not cutout[~expected].any()


def test_an_area_splits_into_parts_of_different_brightness(shapes):
    assert shapes.split(0)["brightness"].tolist() == [50, 62.5]
    assert sorted(shapes.split(1, "clusters")["pixels"]) == [100, 200]
    assert len(shapes.split(2, "microclusters")) == 100


def test_mistakes_are_named(shapes):
    with pytest.raises(NotFoundError, match="no area 3"):
        shapes.split(3)
    with pytest.raises(InputError, match=r"no 'size'.*pixels"):
        shapes.parts().where(size=(1, 2))
    with pytest.raises(InputError, match="low to high"):
        shapes.parts().where(pixels=(2, 1))
    with pytest.raises(InputError, match="needs a pixel size"):
        vitrail.analyze(Image.new("RGB", (4, 4))).parts()["real_area"]


def test_files_hold_the_same_parts(shapes):
    parts = shapes.parts("regions")
    table = list(csv.DictReader(io.StringIO(report("csv", shapes, parts).decode("utf-8-sig"))))
    assert [(row["parent"], row["pixels"], row["neighbor_ids"]) for row in table] == [
        ("0", "200", "1 2"),
        ("0", "200", "0"),
        ("1", "300", "0"),
        ("2", "100", ""),
    ]
    assert json.loads(report("json", shapes, parts))["parts"] == list(parts)
    square = ElementTree.fromstring(report("svg", shapes, parts))[3]
    assert square.attrib == {"id": "region-3", "fill": "#c80000", "d": "M50 28 50 38 40 38 40 28z"}


def test_the_skeleton_keeps_the_cells_that_ink_fills(shapes):
    cells = shapes.skeleton(10).cell_clusters >= 0
    assert cells.astype(int).tolist()[:2] == [[1, 1, 1, 1, 0, 0], [1, 0, 0, 0, 0, 0]]


def test_area_sizes_are_counted_by_powers_of_two(shapes):
    assert shapes.size_counts().tolist() == [0, 0, 0, 0, 0, 0, 1, 0, 2, 0, 0, 0]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("kind", REPORTS)
def test_a_blank_image_still_gives_every_file(kind, level):
    blank = vitrail.analyze(Image.new("RGB", (9, 7), "white"))
    assert len(blank.parts(level).sorted("neighbors").where(K1=(0, 1))) == 0
    assert report(kind, blank, blank.parts(level))


@pytest.mark.parametrize("working_pixels", [32_500, None])
def test_real_sizes_depend_on_neither_the_working_size_nor_the_crop(working_pixels):
    image = Image.new("RGB", (1200, 1000), "white")
    image.paste(0, (300, 200, 700, 500))
    image.paste(0, (0, 900, 1200, 1000))  # a data bar
    analysis = vitrail.analyze(image, crop=(0, 0, 1, 0.9), pixel_size=0.1, working_pixels=working_pixels)
    assert analysis.parts()["real_area"].sum() == pytest.approx(40 * 30, rel=0.05 if working_pixels else 1e-9)


SHAPES = st.tuples(st.integers(1, 12), st.integers(1, 12))


@settings(max_examples=40)
@given(
    arrays(np.uint8, SHAPES, elements=st.sampled_from([0, 10, 30, 120, 255]), fill=st.nothing()),
    st.tuples(st.integers(1, 3), st.integers(1, 3)),
    st.sampled_from(LEVELS),
)
def test_every_row_agrees_with_the_pixels_of_its_part(gray, step, level):
    analysis = vitrail.analyze(Image.fromarray(gray), grid_step=step, area_min_size=4, cluster_min_fill=0.6)
    tree, parts = analysis.tree, analysis.parts(level)
    labels = parts.labels()
    lower = [analysis.parts(each).labels() for each in LEVELS]
    assert parts["pixels"].sum() == tree.microclusters.sum()
    for row in parts:
        inside = labels == row["id"]
        ys, xs = np.nonzero(inside)
        box = [row[side] for side in ("left", "top", "right", "bottom")]
        assert box == [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
        assert row["brightness"] == pytest.approx(tree.brightness[inside].mean())
        framed = np.pad(inside, 1)
        around = framed[2:, 1:-1] | framed[:-2, 1:-1] | framed[1:-1, 2:] | framed[1:-1, :-2]
        assert row["neighbor_ids"] == sorted(set(labels[around & ~inside].tolist()) - {-1})
        own = Coefficients(*(len(np.unique(each[inside])) for each in lower), PX=len(xs), M=0, D=0)
        assert all(row[name] == getattr(own, name) for name in ("MC", "C", "CR", "IA", *RATIOS))
        if level != "areas":
            assert set(lower[LEVELS.index(level) + 1][inside].tolist()) == {row["parent"]}


@given(arrays(np.int32, SHAPES, elements=st.integers(-1, 2), fill=st.nothing()))
def test_outlines_enclose_exactly_their_parts(labels):
    traced = outlines(labels)
    windings = np.zeros((3, *labels.shape), int)
    for part, corners in zip(traced.parts, np.split(traced.corners, traced.ends), strict=False):
        for (x, y), (_, next_y) in zip(corners, np.roll(corners, -1, axis=0), strict=True):
            windings[part, min(y, next_y) : max(y, next_y), :x] += np.sign(next_y - y)
    assert np.array_equal(windings, labels == np.arange(3)[:, None, None])
