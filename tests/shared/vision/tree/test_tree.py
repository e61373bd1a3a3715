import itertools
import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tests.support.scenes import encoded, scene

import vitrail
from vitrail.errors import InputError
from vitrail.vision.tree import stages
from vitrail.vision.tree.options import Options

LEVELS = ("clusters", "regions", "areas")


def decomposed(pixels, **options):
    return vitrail.decompose(Image.fromarray(np.array(pixels, np.uint8)), **options)


def counts(tree):
    return tree.coefficients.MC, tree.coefficients.C, tree.coefficients.CR, tree.coefficients.IA


def test_gray_is_bt709():
    tree = decomposed([[(255, 0, 0), (0, 255, 0), (0, 0, 255), (90, 90, 90)]])
    assert tree.gray.tolist() == [[54, 182, 18, 90]]


def test_four_quadrants_stay_apart_at_every_level():
    tree = decomposed(np.kron([[0, 70], [140, 210]], np.ones((10, 15))))
    for level in LEVELS:
        assert np.array_equal(getattr(tree, level), np.kron([[0, 1], [2, 3]], np.ones((10, 15))))
    assert (tree.coefficients.M, tree.coefficients.D, tree.coefficients.PX) == (150, 0, 600)


def test_an_l_shape_is_two_rectangles_and_one_region():
    tree = decomposed([[0, 255, 255], [0, 255, 255], [0, 0, 0]])
    assert tree.clusters.tolist() == [[0, -1, -1], [0, -1, -1], [0, 1, 1]]
    assert tree.regions.tolist() == [[0, -1, -1], [0, -1, -1], [0, 0, 0]]
    assert counts(tree) == (5, 2, 1, 1)


def test_each_stage_joins_under_its_own_tolerance():
    bounds = {"cluster_tolerance": 1, "region_tolerance": 4, "area_tolerance": 16, "area_min_size": 1}
    tree = decomposed([[10, 12, 20, 20, 50, 50, 200]], **bounds)
    assert tree.clusters.tolist() == [[0, 0, 1, 1, 2, 2, 3]]
    assert tree.regions.tolist() == [[0, 0, 0, 0, 1, 1, 2]]
    assert tree.areas.tolist() == [[0, 0, 0, 0, 0, 0, 1]]
    assert (tree.coefficients.M, tree.coefficients.D) == (3.5, 2.5)


def test_color_divides_what_brightness_cannot():
    row = [[(200, 0, 0), (0, 59, 0)]]
    assert counts(decomposed(row, area_min_size=1)) == (2, 2, 2, 2)
    assert counts(decomposed(row, cluster_color=100)) == (2, 1, 1, 1)


def test_a_small_region_joins_its_most_alike_neighbor():
    assert decomposed([[0, 0, 0, 130, 200, 200, 200]], area_min_size=2).areas.tolist() == [
        [0, 0, 0, 1, 1, 1, 1]
    ]


def test_a_flat_shape_is_one_region_amid_noise():
    pixels = np.random.default_rng(0).integers(100, 250, (120, 120, 3), np.uint8)
    cv2.circle(pixels, (60, 60), 40, (0, 0, 0), 3)
    cv2.line(pixels, (20, 110), (110, 20), (0, 0, 0), 2)
    assert len(np.unique(decomposed(pixels).regions[pixels[..., 0] == 0])) == 1


@pytest.mark.parametrize(
    ("options", "inside", "brightness"),
    [
        ({}, [1, 1, 1, 1, 0], [100, 75, 50, 25, 100 / 256]),
        ({"sensitivity": (75, 100)}, [1, 1, 0, 0, 0], [100, 75, 50, 25, 100 / 256]),
        ({"sensitivity": (50, 75), "brightness": "white"}, [0, 0, 1, 1, 0], [0, 25, 50, 75, 25500 / 256]),
    ],
)
def test_the_sensitivity_range_follows_the_convention(options, inside, brightness):
    tree = decomposed([[0, 64, 128, 192, 255]], **options)
    assert tree.microclusters.tolist() == [inside]
    assert tree.brightness.tolist() == [brightness]


def test_a_coarse_grid_counts_cells_but_sizes_areas_in_pixels():
    tree = decomposed([[0, 0, 200, 200, 200]] * 3, grid_step=2, area_min_size=1)
    assert tree.areas.tolist() == [[0, 0, 1, 1, 1]] * 3
    assert (tree.coefficients.MC, tree.coefficients.M) == (6, 7.5)


def test_a_lower_fill_lets_a_cluster_span_gaps():
    dotted = [[0, 255, 0, 255, 0]]
    assert decomposed(dotted).clusters.tolist() == [[0, -1, 1, -1, 2]]
    assert decomposed(dotted, cluster_min_fill=0.5).clusters.tolist() == [[0, -1, 0, -1, 0]]


def test_an_image_with_no_microclusters_has_zero_coefficients():
    values = decomposed(np.full((9, 9), 255)).coefficients.as_dict()
    assert values.pop("PX") == 81
    assert set(values.values()) == {0}


@pytest.mark.parametrize("shape", [(1, 1), (2, 5000), (5000, 2)])
def test_odd_shapes_are_one_cluster(shape):
    assert counts(decomposed(np.zeros(shape))) == (shape[0] * shape[1], 1, 1, 1)


def test_the_working_size_is_a_limit():
    image = scene(1, (600, 400))
    assert pytest.approx(32_500, rel=0.01) == vitrail.decompose(image).coefficients.PX
    assert vitrail.decompose(image, working_pixels=None).areas.shape == (400, 600)
    assert vitrail.decompose(image, working_pixels=10**6).areas.shape == (400, 600)


def test_a_path_bytes_and_a_pil_image_agree(tmp_path):
    path = tmp_path / "scene.png"
    path.write_bytes(encoded(scene(2), "PNG"))
    first, *others = (vitrail.decompose(source) for source in (path, str(path), path.read_bytes(), scene(2)))
    assert all(np.array_equal(first.areas, other.areas) for other in others)


@pytest.mark.parametrize(
    "wrong",
    [
        {"grid_step": 0},
        {"sensitivity": (60, 40)},
        {"area_tolerance": float("nan")},
        {"brightness": "red"},
        {"tint": 1},
    ],
)
def test_a_wrong_option_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        decomposed([[0]], **wrong)


@st.composite
def images(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.integers(1, 24)), draw(st.integers(1, 24))
    blotches = cv2.resize(random.integers(0, 330, (4, 4, 3)).astype(np.float32), size)
    return (blotches + random.normal(0, draw(st.sampled_from([0, 4, 40])), blotches.shape)).clip(0, 255)


percents = st.sampled_from([0, 2, 10, 40, 100])
sizes = st.none() | st.integers(1, 60)
any_options = st.fixed_dictionaries(
    {},
    optional={
        "sensitivity": st.tuples(st.integers(0, 40), st.integers(60, 100)),
        "brightness": st.sampled_from(["black", "white"]),
        "area_min_size": st.integers(1, 80),
        **{
            f"{s}_{bound}": percents
            for s in ("cluster", "region", "area")
            for bound in ("tolerance", "color")
        },
        **{f"{stage}_max_size": sizes for stage in ("cluster", "region", "area")},
        **{f"{stage}_min_fill": st.floats(0, 1) for stage in ("region", "area")},
    },
)


def groups(labels):
    return [labels == label for label in range(labels.max() + 1)]


def box_pixels(mask):
    return np.prod(np.ptp(np.nonzero(mask), axis=1) + 1)


@settings(max_examples=60)
@given(images(), any_options, st.tuples(st.integers(1, 3), st.integers(1, 3)), st.sampled_from([0, 0.6, 1]))
def test_levels_nest_and_repeat(pixels, options, step, fill):
    tree = decomposed(pixels, **options, grid_step=step, cluster_min_fill=fill)
    for lower, upper in itertools.pairwise(getattr(tree, level) for level in LEVELS):
        assert np.array_equal(lower < 0, upper < 0)
        assert all(len(np.unique(upper[group])) == 1 for group in groups(lower))
    assert counts(tree)[1:] == tuple(getattr(tree, level).max() + 1 for level in LEVELS)
    assert pytest.approx(tree.microclusters.sum()) == tree.coefficients.M * tree.coefficients.IA
    again = decomposed(pixels, **json.loads(tree.options.model_dump_json()))
    assert again.options == tree.options
    assert np.array_equal(again.areas, tree.areas)


@settings(max_examples=60)
@given(images(), any_options)
def test_clusters_are_rectangles_within_their_bounds(pixels, options):
    tree, bounds = decomposed(pixels, **options), Options.of(**options)
    for group in groups(tree.clusters):
        gray, *colors = np.ptp(tree.planes[:, group], axis=1)
        assert group.sum() == box_pixels(group) <= (bounds.cluster_max_size or np.inf)
        assert gray <= bounds.cluster_tolerance * 256 / 100
        assert max(colors) <= bounds.cluster_color * 510 / 100


@settings(max_examples=60)
@given(images(), any_options)
def test_regions_and_areas_are_connected_bounded_and_tabled(pixels, options):
    tree = decomposed(pixels, **options)
    bounds = vars(tree.options)
    for stage, labels, lower in (("region", tree.regions, tree.clusters), ("area", tree.areas, tree.regions)):
        for group, row in zip(groups(labels), getattr(tree, f"{stage}_table"), strict=True):
            assert cv2.connectedComponents(group.astype(np.uint8), connectivity=4)[0] == 2
            assert row[stages.SIZE] == group.sum()
            assert row[stages.GRAY] == pytest.approx(tree.gray[group].mean(), abs=0.01)
            if len(np.unique(lower[group])) > 1:
                assert group.sum() <= (bounds[f"{stage}_max_size"] or np.inf)
                assert group.sum() / box_pixels(group) >= bounds[f"{stage}_min_fill"] - 1e-6


@settings(max_examples=40)
@given(images(), any_options)
def test_the_contacts_are_the_areas_that_touch(pixels, options):
    tree = decomposed(pixels, **options)
    touching = {
        frozenset(pair)
        for labels in (tree.areas, tree.areas.T)
        for pair in zip(labels[1:].flat, labels[:-1].flat, strict=True)
        if min(pair) >= 0 and pair[0] != pair[1]
    }
    assert set(map(frozenset, tree.area_contacts.tolist())) == touching


@settings(max_examples=40)
@given(images(), st.integers(1, 80))
def test_only_an_isolated_area_is_below_the_least_size(pixels, least):
    tree = decomposed(pixels, area_min_size=least)
    islands = cv2.connectedComponents(tree.microclusters.astype(np.uint8), connectivity=4)[1]
    for group in groups(tree.areas):
        assert group.sum() >= least or np.array_equal(group, islands == islands[group][0])
