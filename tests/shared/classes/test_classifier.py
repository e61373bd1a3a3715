import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.classes import keys_of

from vitrail.classes import classifier
from vitrail.classes.classifier import FOLDS, MAX_EXAMPLES, Classifier, quota
from vitrail.errors import InputError


def sample(sizes, seed, spread=1.0):
    keys = np.concatenate([keys_of(kind, seed, size, spread) for kind, size in enumerate(sizes)])
    return keys, np.repeat(np.arange(len(sizes)), sizes)


@pytest.mark.parametrize("sizes", [[1, 1], [5, 5, 5], [2, 300]])
def test_a_few_examples_classify_new_keys_however_uneven_the_classes(sizes):
    keys, truth = sample([20] * len(sizes), 1)
    labels, confidence = Classifier.fit(*sample(sizes, 0)).predict(keys)
    assert list(labels) == list(truth)
    assert ((confidence > 1 / len(sizes)) & (confidence < 1)).all()


def test_the_closed_form_gives_the_accuracy_of_fitting_each_fold():
    keys, truth = sample([20] * 4, 0, spread=8)
    folds = (np.tile(np.arange(20), 4) + truth) % FOLDS
    right = sum(
        (
            Classifier.fit(keys[folds != n], truth[folds != n]).predict(keys[folds == n])[0]
            == truth[folds == n]
        ).sum()
        for n in range(FOLDS)
    )
    assert 30 < right < 75
    assert Classifier.fit(keys, truth).accuracy == right / 80


def test_confidence_is_about_the_share_that_is_right():
    keys, truth = sample([300] * 4, 1, spread=7)
    labels, confidence = Classifier.fit(*sample([60] * 4, 0, spread=7)).predict(keys)
    assert confidence.mean() == pytest.approx((labels == truth).mean(), abs=0.08)


def test_lone_examples_give_no_accuracy_and_one_class_no_classifier():
    assert Classifier.fit(*sample([1, 1], 0)).accuracy is None
    with pytest.raises(InputError, match="at least two"):
        Classifier.fit(*sample([9], 0))


def test_a_stored_classifier_answers_the_same():
    keys, truth = sample([4, 4], 0)
    fitted = Classifier.fit(keys, ["é" if kind else "cat" for kind in truth])
    for one, other in zip(
        fitted.predict(keys), Classifier.from_bytes(fitted.to_bytes()).predict(keys), strict=True
    ):
        assert list(one) == list(other)


def test_large_classes_give_up_examples_first(monkeypatch):
    monkeypatch.setattr(classifier, "MAX_EXAMPLES", 25)
    assert list(Classifier.fit(*sample([3, 40, 90], 0)).tested) == [3, 11, 11]


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=50))
def test_the_quota_is_the_largest_that_fits(sizes):
    most = quota(sizes)
    assert sum(min(size, most) for size in sizes) <= MAX_EXAMPLES
    assert most >= max(sizes) or sum(min(size, most + 1) for size in sizes) > MAX_EXAMPLES
