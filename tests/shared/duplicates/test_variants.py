import numpy as np
import pytest
from PIL import Image
from tests.support.duplicates import (
    captioned,
    found,
    listed,
    mirrored,
    original,
    outcomes,
    picture,
    run_job,
    side_by_side,
    smaller,
    table,
    written,
)
from tests.support.shelf import collage, saved

from vitrail.duplicates import jobs, matching, removal
from vitrail.duplicates.models import CopiesRequest

BEST, VARIANT, UNIQUE = ("best", "true"), ("variant", "true"), ("unique", "true")
DUPLICATE, LEAKED = ("duplicate", "false"), ("leaked", "false")


def test_a_variant_stays_and_its_own_copy_goes(index, shelf):
    ids = [shelf.add(one) for one in (original(1), smaller(1), captioned(1), captioned(1, width=300))]
    job = run_job(index)
    assert (job.groups, job.copies, job.variants) == (1, 2, 1)
    assert outcomes(index, job) == [BEST, DUPLICATE, VARIANT, DUPLICATE]
    assert outcomes(index, job, drop_variants=True) == [BEST, DUPLICATE, ("variant", "false"), DUPLICATE]
    assert table([written(index, job)])[2]["reason"]
    (group,) = listed(index, job).groups
    assert [image.duplicate_of for image in group.images] == [None, ids[0], None, ids[2]]

    assert removal.remove_copies(index, job.id, group.id, CopiesRequest()).urls == 2
    job = jobs.get(index, job.id)
    assert (found(index, job), job.copies, job.variants) == ([[ids[0], ids[2]]], 0, 1)
    removed = removal.remove_copies(index, job.id, group.id, CopiesRequest(drop_variants=True))
    assert "1 variant" in removed.summary
    job = jobs.get(index, job.id)
    assert (outcomes(index, job), job.groups, job.copies, job.variants) == ([UNIQUE], 0, 0, 0)


@pytest.mark.parametrize("level", ["fast", "thorough"])
def test_other_text_is_not_collapsed(index, shelf, level):
    for text in ("64 GB", "68 GB"):
        shelf.add(captioned(1, text))
    assert [keep for _, keep in outcomes(index, run_job(index, level=level))] == ["true", "true"]


def test_dropping_variants_keeps_both_photos_of_a_collage(index, shelf):
    for content in (side_by_side(1, 2), original(1), original(2)):
        shelf.add(content)
    job = run_job(index)
    assert [keep for _, keep in outcomes(index, job)] == ["true"] * 3
    assert [keep for _, keep in outcomes(index, job, drop_variants=True)] == ["false", "true", "true"]


def test_a_variant_counts_as_leaked(index, shelf):
    shelf.add(original(1), collection="train")
    for content in (captioned(1), original(2), captioned(2)):
        shelf.add(content, collection="test")
    assert outcomes(index, run_job(index, collection="test", against="train")) == [LEAKED, BEST, VARIANT]


@pytest.mark.parametrize("level", ["fast", "thorough"])
def test_blank_images_are_no_evidence(index, shelf, level):
    for size in (100, 200, 300):
        shelf.add(Image.new("RGB", (size, size), "white"))
    assert outcomes(index, run_job(index, level=level)) == [UNIQUE] * 3


def test_nothing_goes_for_a_url_that_no_longer_answers(index, shelf):
    best, _ = shelf.add(original(1)), shelf.add(smaller(1))
    job = run_job(index, level="fast")
    shelf.sql("UPDATE list_rows SET outcome = 'failed', message = '404' WHERE image_id = %s", best)
    assert outcomes(index, job) == [("unchecked", ""), UNIQUE]


def pasted(seed):
    """A photo in a corner of a larger picture."""
    larger = collage(100 + seed, (720, 480))
    larger.paste(picture(seed), (300, 160))
    return saved(larger, quality=92)


def test_reruns_find_what_a_fresh_run_finds_in_any_order_of_arrival(index, shelf, monkeypatch):
    # So few candidates make a search as one-sided as it is in a large collection.
    monkeypatch.setattr(matching, "_RANKED_ON_SMALL_SIDE", 2)
    monkeypatch.setattr(matching, "_MISSES", 1)
    photos = [original(seed) for seed in range(1, 9)]
    later = [*map(pasted, range(1, 8)), smaller(1), mirrored(8), captioned(8), smaller(9), original(9)]
    ids = [shelf.add(content, collection="fresh") for content in photos + later]
    fresh = run_job(index, collection="fresh")
    assert fresh.variants >= 3

    orders = [ids, *(np.random.default_rng(seed).permutation(ids) for seed in range(3))]
    for number, order in enumerate(orders):
        for part in np.array_split(order, 3):
            shelf.hold(part.tolist(), collection=f"order {number}")
            job = run_job(index, collection=f"order {number}")
        for group in found(index, fresh):
            assert any(set(group) <= set(again) for again in found(index, job))
