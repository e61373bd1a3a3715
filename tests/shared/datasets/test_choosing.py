"""The rules by which rows become samples."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from vitrail.client.dataset_folder import DatasetFolder
from vitrail.datasets.choosing import choose
from vitrail.datasets.models import DatasetRequest
from vitrail.datasets.records import folder_name
from vitrail.errors import InputError
from vitrail.store.datasets.candidates import Candidates


def candidates(images, seed=0, **columns):
    images = np.array(images, np.int64)
    lots = np.random.default_rng(seed).integers(-(2**62), 2**62, images.max() + 1)[images]
    usual = dict.fromkeys(Candidates._fields, 0 * images) | {"size": 0 * images + 256, "lot": lots}
    usual |= dict.fromkeys(("image_id", "digest", "component", "best", "picture"), images)
    return Candidates(**usual | {name: np.array(column, np.int64) for name, column in columns.items()})


def sides(choice):
    names = [name for name, count in choice.splits.items() for _ in range(count)]
    return dict(zip(choice.rows.tolist(), names, strict=True))


@given(
    st.lists(st.tuples(st.integers(1, 40), st.integers(0, 25)), min_size=1, max_size=40),
    st.integers(0, 99),
    st.booleans(),
)
def test_no_image_group_or_item_is_on_two_sides(rows, seed, drop):
    images, items = zip(*rows, strict=True)
    groups = [image - image % 3 + 100 if image % 2 else image for image in images]
    request = DatasetRequest(split="50/25/25", drop_duplicates=drop)
    choice = choose(candidates(images, seed, item=items, best=groups, picture=groups), request)
    found = defaultdict(set)
    for row, side in sides(choice).items():
        for key in (("image", images[row]), ("group", groups[row]), ("item", items[row] or -row - 1)):
            found[key].add(side)
    assert all(len(on) == 1 for on in found.values())
    assert len(choice.rows) == (len(set(groups)) if drop else len(rows))


def test_the_shares_are_met_and_more_images_move_few():
    request = DatasetRequest(split="80/10/10")
    before, after = (choose(candidates(range(1, count + 1)), request) for count in (2000, 2200))
    assert before.splits == {"train": 1600, "validation": 200, "test": 200}
    moved = sides(before).items() - sides(after).items()
    assert len(moved) < 20
    assert len(sides(before).items() - sides(choose(candidates(range(1, 2001), 1), request)).items()) > 400


def test_a_dropped_duplicate_joins_two_items_and_a_dropped_placeholder_does_not():
    request = DatasetRequest(split="50/0/50", drop_duplicates=True, drop_flagged=True)
    twins = candidates([1, 2, 3], item=[7, 7, 8], best=[1, 3, 3], picture=[1, 3, 3], rank=[0, 1, 0])
    assert sorted(choose(twins, request).splits.values()) == [0, 2]
    shared = candidates([1, 2, 2, 3], item=[7, 7, 8, 8], flagged=[0, 1, 1, 0])
    assert choose(shared, request).splits == {"train": 1, "test": 1}


def test_a_picture_stays_when_its_best_copy_is_left_out():
    rows = candidates([1, 2, 3], picture=[1, 1, 1], rank=[0, 2, 1], flagged=[1, 0, 0])
    choice = choose(rows, DatasetRequest(drop_duplicates=True, drop_flagged=True))
    assert (choice.rows.tolist(), choice.left_out.flagged, choice.left_out.duplicates) == ([2], 1, 1)


@pytest.mark.parametrize("split", ["80/10/10", "0.8,0.1,0.1", "80% 10% 10%", [80, 10, 10]])
def test_a_split_is_read_as_people_write_it(split):
    assert DatasetRequest(split=split).shares == [80, 10, 10]


@pytest.mark.parametrize("split", ["80/20", "80/10/20", "110/-5/-5", "nan/1/1", "most", ""])
def test_a_split_that_does_not_add_up_is_refused(split):
    with pytest.raises(ValidationError, match="add up to 100"):
        DatasetRequest(split=split)


@given(st.text(min_size=1), st.text(min_size=1))
def test_a_label_is_one_folder_of_its_own(one, another):
    name = folder_name(one * 9)
    assert "/" not in name
    assert not name.startswith(".")
    assert len(name.encode()) < 255
    assert (name == folder_name(another * 9)) == (one == another)


@pytest.mark.parametrize("name", ["../00000.tar", "/00000.tar", "train/../../00000.tar"])
def test_a_server_cannot_write_outside_the_folder(tmp_path, name):
    with pytest.raises(InputError, match="no data set has"):
        DatasetFolder(str(tmp_path / "out")).write(name, [b""])
