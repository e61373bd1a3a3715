import cv2
import numpy as np
import pytest
from PIL import Image
from tests.support.scenes import scene

import vitrail
from vitrail.vision.features import BLOCKS, FEATURE_COUNT, features
from vitrail.vision.patterns import count_patterns
from vitrail.vision.pooling import histogram, moments
from vitrail.vision.windows import measure_windows


def test_a_histogram_shares_a_sample_between_bins_and_clips_it():
    shares = histogram(np.array([3.0, 1.0]), (np.array([0.25, 9]), 3), (np.array([-5.0, 0.5]), 2)) ** 2
    assert shares.reshape(2, 3) == pytest.approx(np.array([[9, 3, 2], [0, 0, 2]]) / 16, abs=1e-3)


def test_moments_hold_the_cholesky_factor_and_the_means():
    channels = np.array([[2, 0, 0], [1, 3, 0], [-1, 1, 2]]) @ np.random.default_rng(0).normal(1, 1, (3, 400))
    covariance = np.cov(channels, bias=True) + 0.01 * np.eye(3)
    factor = np.linalg.cholesky(covariance)
    expected = factor / (6 * np.sqrt(np.diag(factor) * np.sqrt(np.diag(covariance))))[:, None]
    np.fill_diagonal(expected, np.log(np.diag(factor)) / 4)
    assert moments(channels) == pytest.approx(
        [*expected[np.tril_indices(3)], *channels.mean(axis=1) / 3], abs=1e-4
    )


def test_patterns_tell_a_pit_from_an_edge():
    pit = np.array([[99, 99, 99], [99, 0, 99], [99, 99, 99]], np.int16)
    edge = np.array([[0, 0, 20], [0, 0, 20], [0, 0, 20]], np.int16)
    assert np.argwhere(count_patterns(pit).reshape(10, 6)).tolist() == [[8, 5]]
    assert np.argwhere(count_patterns(edge).reshape(10, 6)).tolist() == [[3, 3]]


def test_window_energies_match_a_plain_computation():
    gray = np.random.default_rng(1).integers(0, 256, (32, 48), np.uint8)
    framed = np.pad(gray.astype(np.float32), 1, mode="edge")
    above, below = framed[:-2, 1:-1], framed[2:, 1:-1]
    bend = 2.0 * gray - above - below
    energies = measure_windows(vitrail.decompose(Image.fromarray(gray))).energies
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
