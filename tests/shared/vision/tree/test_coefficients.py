import numpy as np
import pytest

from vitrail.vision.key.coefficient_key import coefficient_key
from vitrail.vision.tree.coefficients import Coefficients

EXAMPLE = Coefficients(MC=1000, C=200, CR=50, IA=5, PX=2000, M=200.0, D=30.0)


def test_ratios_follow_the_paper():
    assert EXAMPLE.as_dict() == {
        "MC": 1000,
        "C": 200,
        "CR": 50,
        "IA": 5,
        "PX": 2000,
        "M": 200,
        "D": 30,
        "K1": 0.2,
        "K2": 0.25,
        "K3": 0.1,
        "K12": 0.05,
        "K23": 0.025,
        "K123_MC": 0.005,
        "K123_PX": 0.0025,
    }


def test_blur_coefficients_are_the_inverses():
    assert pytest.approx([5, 4, 10, 20, 40, 200, 400]) == list(EXAMPLE.blur.values())


def test_the_papers_key_is_finite_and_ranks_by_likeness():
    near = Coefficients(MC=1000, C=210, CR=55, IA=5, PX=2000, M=200.0, D=35.0)
    empty = Coefficients(MC=0, C=0, CR=0, IA=0, PX=2000, M=0.0, D=0.0)
    keys = np.array([coefficient_key(each) for each in (EXAMPLE, near, empty)])
    assert (keys.shape, keys.dtype) == ((3, 12), np.float32)
    assert 0 < np.linalg.norm(keys[0] - keys[1]) < np.linalg.norm(keys[0] - keys[2]) < np.inf
