import cv2
import numpy as np
import pytest
from PIL import Image
from tests.support.scenes import scene

import vitrail
from vitrail.vision.key.features import BLOCKS, FEATURE_COUNT, features
from vitrail.vision.key.layers import layer, map_linearly
from vitrail.vision.key.patches import measure_patches
from vitrail.vision.key.patterns import count_patterns
from vitrail.vision.key.pooling import histogram, moments


def test_a_histogram_shares_a_sample_between_bins_and_clips_it():
    shares = histogram(np.array([[3, 1], [0.25, 9], [-5, 0.5]], np.float32), np.array([3, 2])) ** 2
    assert shares.reshape(2, 3) == pytest.approx(np.array([[9, 3, 2], [0, 0, 2]]) / 16, abs=1e-3)


def test_moments_hold_the_cholesky_factor_and_the_means():
    channels = np.array([[2, 0, 0], [1, 3, 0], [-1, 1, 2]]) @ np.random.default_rng(0).normal(1, 1, (3, 400))
    covariance = np.cov(channels, bias=True) + 0.01 * np.eye(3)
    factor = np.linalg.cholesky(covariance)
    expected = factor / (6 * np.sqrt(np.diag(factor) * np.sqrt(np.diag(covariance))))[:, None]
    np.fill_diagonal(expected, np.log(np.diag(factor)) / 4)
    assert moments(channels.astype(np.float32), np.arange(3), True) == pytest.approx(
        [*expected[np.tril_indices(3)], *channels.mean(axis=1) / 3], abs=1e-4
    )


def test_moments_that_are_not_centered_count_each_sample_both_ways():
    channels = np.random.default_rng(0).normal(1, 1, (7, 45)).astype(np.float32)
    chosen = np.array([6, 0, 2, 3, 5])
    doubled = moments(np.hstack([channels, -channels]), chosen, True)
    assert moments(channels, chosen, False) == pytest.approx(doubled[:-5], abs=1e-5)


def test_a_layer_is_the_map_it_was_made_from():
    random = np.random.default_rng(0)
    matrix, bias, mean = random.normal(size=(37, 11)), random.normal(size=11), random.normal(size=37)
    vector, part = random.normal(size=37).clip(0).astype(np.float32), np.empty(11, np.float32)
    map_linearly(vector, layer(matrix, bias, mean), 0.25, part)
    expected = (vector - mean) @ matrix + bias
    assert part == pytest.approx(0.5 * expected / np.linalg.norm(expected), abs=1e-4)


def test_patterns_tell_a_pit_from_an_edge():
    pit = np.array([[99, 99, 99], [99, 0, 99], [99, 99, 99]], np.int16)
    edge = np.array([[0, 0, 20], [0, 0, 20], [0, 0, 20]], np.int16)
    counted = count_patterns((pit, edge, pit)).reshape(3, 10, 6)
    assert np.argwhere(counted).tolist() == [[0, 8, 5], [1, 3, 3], [2, 8, 5]]


@pytest.mark.parametrize("shape", [(16, 16), (32, 48), (24, 600)])
def test_patch_energies_match_a_plain_computation(shape):
    gray = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    framed = np.pad(gray.astype(np.float32), 1, mode="edge")
    above, below = framed[:-2, 1:-1], framed[2:, 1:-1]
    bend = 2.0 * gray - above - below
    energies = measure_patches(vitrail.decompose(Image.fromarray(gray))).energies
    for kind, response in enumerate([abs(below - above), bend.clip(0), (-bend).clip(0)]):
        means = cv2.blur(response, (16, 16))[8:-7:8, 8:-7:8]
        assert energies[0, kind, 2] == pytest.approx(np.log1p(means).ravel(), abs=1e-4)


def test_every_block_tells_scenes_apart_better_than_mirror_images():
    first, other = scene(1, (200, 160)), scene(2, (200, 160))
    mirrored = first.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    vectors = np.array([features(vitrail.decompose(image)) for image in (first, mirrored, other)])
    assert (vectors.shape, vectors.dtype) == ((3, FEATURE_COUNT), np.float32)
    for name, block in BLOCKS.items():
        to_mirrored, to_other = np.linalg.norm(vectors[1:, block] - vectors[0, block], axis=1)
        assert to_mirrored < to_other, name
