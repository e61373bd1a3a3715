import io
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher
from PIL import Image
from tests.support.scenes import encoded, scene

import vitrail
from vitrail.vision.describe import warm_up
from vitrail.vision.key import (
    DEFAULT_COLOR,
    KEY_DIMENSIONS,
    channels,
    layers,
    part_scores,
    patches,
    patterns,
    pooling,
    projection,
    steer,
)
from vitrail.vision.key.features import features
from vitrail.vision.tree import stages


def key(image):
    return vitrail.describe(image).key


def test_a_description_agrees_with_the_decomposition():
    content = encoded(scene(1))
    description = pickle.loads(pickle.dumps(vitrail.describe(content)))
    assert description.coefficients == vitrail.decompose(content).coefficients
    assert (description.width, description.height, description.format) == (480, 360, "jpeg")
    assert Image.open(io.BytesIO(description.thumbnail)).format == "JPEG"
    assert np.array_equal(description.key, key(content))


@settings(max_examples=40)
@given(
    st.sampled_from([(1, 1), (2, 5000), (5000, 2), (1, 20_000), (20_000, 1), (7, 15), (17, 900), (181, 179)]),
    st.sampled_from([(0, 0), (255, 255), (0, 255), (245, 255)]),
)
def test_any_image_has_a_unit_key_and_compiles_nothing_new(shape, levels):
    modules = channels, layers, patterns, pooling, stages, patches
    kernels = [
        value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)
    ]
    warm_up()
    compiled = [len(kernel.signatures) for kernel in kernels]
    vector = key(Image.fromarray(np.random.default_rng(0).choice(levels, (*shape, 3)).astype(np.uint8)))
    assert (vector.shape, vector.dtype) == ((KEY_DIMENSIONS,), np.float32)
    assert vector @ vector == pytest.approx(1)
    assert [len(kernel.signatures) for kernel in kernels] == compiled
    assert [kernel.__name__ for kernel in kernels if len(kernel.signatures) > 1] == []


@pytest.mark.parametrize("color", [0, 0.25, DEFAULT_COLOR, 1])
def test_steering_mixes_the_two_cosines(color):
    one, other = key(scene(1)), key(scene(2))
    structure, tint = part_scores(one, other)
    assert steer(one, color) @ other == pytest.approx((1 - color) * structure + color * tint, abs=1e-6)
    assert steer(one, color) @ one == pytest.approx(1)
    assert np.array_equal(steer(one, DEFAULT_COLOR), one)


def test_the_structure_part_survives_a_change_of_color():
    structure, color = part_scores(key(scene(3)), key(scene(3).convert("L")))
    assert structure > 0.8 > 0.5 > color


@pytest.mark.parametrize(
    "edit",
    [
        lambda image: encoded(image.resize((192, 144)), quality=40),
        lambda image: image.resize((96, 72)),
        lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        lambda image: image.crop((20, 15, 460, 345)),
    ],
)
def test_an_edited_image_is_nearest_to_its_original(edit):
    originals = np.array([key(scene(seed)) for seed in range(6)])
    assert (originals @ key(edit(scene(0)))).argmax() == 0


def test_materials_group_by_kind_across_scale():
    def material(seed, grain, zoom):
        noise = np.random.default_rng(seed).normal(0, 1, (180, 180))
        noise = cv2.GaussianBlur(noise, (0, 0), grain[0] * zoom, sigmaY=grain[1] * zoom)
        return Image.fromarray((128 + 30 * noise / noise.std()).clip(0, 255).astype(np.uint8))

    grains = [(0.7, 0.7), (3, 3), (0.7, 8)]
    near, far = (
        np.array([key(material(seed, g, zoom)) for g in grains]) for seed, zoom in ((1, 1), (2, 1.4))
    )
    assert (near @ far.T).argmax(axis=1).tolist() == [0, 1, 2]


def test_the_structure_part_reads_the_tree():
    image = scene(4)
    coarse = vitrail.decompose(image, cluster_tolerance=60, cluster_color=60, area_min_size=3000)
    assert part_scores(key(image), projection.search_key(features(coarse)))[0] < 0.9


def test_importing_the_package_loads_no_compiler():
    code = (
        "import sys, vitrail.vision.tree.coefficients, vitrail.vision.key; sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
