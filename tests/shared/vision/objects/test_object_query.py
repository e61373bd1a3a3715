from functools import cache

import cv2
import numpy as np
import pytest
from bench import appearances
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.scenes import scene, smooth_scene

from vitrail.vision.decode import decode, encode_thumbnail
from vitrail.vision.objects import QUERY_PIXELS, ObjectQuery, thumbnail_features, without_lookalikes
from vitrail.vision.objects.alignment import moved
from vitrail.vision.objects.features import FEATURE, STORED, WORDS, probes_of
from vitrail.vision.objects.postings import Neighbors, Postings, write_postings


@cache
def picture(seed):
    return np.asarray(scene(seed))


class Stored:
    def __init__(self, *pictures):
        self.thumbnails = [encode_thumbnail(decode(appearances.saved(rgb)).rgb) for rgb in pictures]
        features = [thumbnail_features(one) for one in self.thumbnails]
        self.file = Postings(write_postings(range(len(pictures)), features))

    def find(self, rgb):
        query = ObjectQuery(decode(appearances.saved(rgb), pixels=QUERY_PIXELS).rgb)
        found = {one.id: query.confirm(one, self.thumbnails[one.id]) for one in query.candidates([self.file])}
        return without_lookalikes({number: one for number, one in found.items() if one})


@pytest.fixture(scope="module")
def stored():
    return Stored(*map(picture, range(4)))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 3), st.integers(0, 999), st.floats(0.1, 0.3))
def test_a_photographed_picture_is_found_with_its_corners(stored, number, seed, share):
    photo, homography = appearances.photographed(
        picture(number), picture(9), np.random.default_rng(seed), share
    )
    found = stored.find(photo)
    assert list(found) == [number]
    places = moved(np.multiply(found[number].outline, (480, 360)), homography) / (800, 600)
    assert np.abs(places - found[number].query_outline).max() < 0.012
    assert cv2.contourArea(np.float32(found[number].outline)) > 0.9


def test_a_picture_is_found_in_a_screenshot_either_way_round(stored):
    pages = [appearances.screenshot(picture(seed), np.random.default_rng(seed), 0.1) for seed in (1, 7)]
    assert [(number, one.in_query) for number, one in stored.find(pages[0]).items()] == [(1, True)]
    assert [(number, one.in_query) for number, one in Stored(*pages).find(picture(1)).items()] == [(0, False)]
    assert Stored(pages[0]).find(pages[1]) == {}


def test_a_banner_and_a_logo_alone_find_nothing():
    covers = [appearances.in_series(picture(seed), 1) for seed in range(3)]
    stored = Stored(*covers[:2])
    assert list(stored.find(covers[1])) == [1]
    assert stored.find(covers[2]) == {}


def test_a_cover_that_shares_half_its_design_gives_way_to_the_right_one():
    other = np.vstack([picture(0)[:210], picture(1)[210:]])
    assert list(Stored(other).find(picture(0))) == [0]
    photo, _ = appearances.photographed(picture(0), picture(9), np.random.default_rng(0), 0.3)
    assert list(Stored(other, picture(0)).find(photo)) == [1]


@pytest.mark.parametrize("size", [(1, 1), (5, 3), (3000, 2), (15, 15), (20, 2500), (480, 360)])
def test_slivers_and_pictures_without_detail_find_nothing(stored, size):
    for rgb in (np.asarray(smooth_scene(0, size)), np.zeros((*size[::-1], 3), np.uint8)):
        assert len(thumbnail_features(encode_thumbnail(rgb))) <= STORED.most
        assert stored.find(rgb) == {}
        assert Stored(rgb).find(picture(0)) == {}


def test_a_very_long_picture_is_found():
    strip = np.hstack([picture(seed)[:150] for seed in range(3)])
    assert list(Stored(strip).find(strip)) == [0]


def test_the_inverted_file_gives_the_neighbors_that_a_plain_scan_does():
    random = np.random.default_rng(0)
    probes = probes_of(picture(0)[:80, :80, 0], 5)
    features = np.zeros(2000, FEATURE)
    features["code"] = random.integers(0, 2**64, len(features), np.uint64)
    features["word"] = random.choice([0, WORDS - 1, *probes.words[0]], len(features))
    ids = np.arange(len(features)) + 2**40
    found = Neighbors.none(probes, 7, 99)
    Postings(write_postings(ids, np.split(features, len(features)))).search(probes, found, only=ids[::2])

    distances = []
    for word, (code, *planes), least, unit in zip(*(array[0] for array in probes[1:]), strict=True):
        differences = features["code"][::2][features["word"][::2] == word] ^ code
        costs = sum(
            2**at * np.bitwise_count(differences & plane).astype(int) for at, plane in enumerate(planes)
        )
        distances += list(least + unit * costs)
    assert sorted(found.distances[0]) == pytest.approx(sorted(distances)[:7])
    assert set(found.images[0]) <= set(ids[::2])


def test_features_are_those_that_indexes_hold():
    """If this fails, raise FEATURE_VERSION. A few words may differ with the processor's rounding."""
    words = thumbnail_features(encode_thumbnail(picture(0)[::2, ::2]))["word"]
    assert len(set(words.tolist()) & set(WORDS_OF_VERSION_1)) >= 10


WORDS_OF_VERSION_1 = [1020, 3670, 3822, 2285, 3890, 3252, 366, 296, 1507, 2548, 1699, 1079]
