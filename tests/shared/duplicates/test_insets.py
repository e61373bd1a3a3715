import numpy as np
from bench import appearances
from tests.support.duplicates import found, outcomes, run_job, table, written
from tests.support.jobs import finish_jobs
from tests.support.scenes import scene

from vitrail.catalog.collections import set_objects
from vitrail.catalog.models import ObjectsRequest
from vitrail.duplicates import insets


def picture(seed):
    return np.asarray(scene(seed))


def photo_of(seed):
    photo, _ = appearances.photographed(picture(seed), picture(50 + seed), np.random.default_rng(3), 0.2)
    return appearances.saved(photo)


def turn_on(index, name):
    set_objects(index, ObjectsRequest(name=name, objects=True))


def test_a_rerun_finds_a_photographed_picture_once_objects_are_on(index, shelf):
    photo, cover, _ = shelf.add(photo_of(1)), shelf.add(scene(1)), shelf.add(scene(2))
    assert found(index, run_job(index)) == []
    turn_on(index, "default")
    finish_jobs(index)
    job = run_job(index)
    assert found(index, job) == [[cover, photo]]
    assert outcomes(index, job) == [("variant", "true"), ("best", "true"), ("unique", "true")]
    assert table([written(index, job)])[0]["reason"] == insets.REASON
    assert found(index, run_job(index, level="fast")) == []


def test_a_collage_does_not_join_its_photos_into_one_group(index, shelf):
    pictures = [picture(seed) for seed in range(9)]
    shelf.add(appearances.saved(appearances.collage(pictures, np.random.default_rng(0))))
    for seed in range(3):
        shelf.add(scene(seed))
    turn_on(index, "default")
    job = run_job(index)
    assert [len(group) for group in found(index, job)] == [2]
    assert [keep for _, keep in outcomes(index, job, drop_variants=True)] == ["false", "true", "true", "true"]


def test_a_picture_that_appears_in_the_other_collection_has_leaked(index, shelf):
    shelf.add(photo_of(1), collection="train")
    shelf.add(scene(1), collection="test")
    shelf.add(scene(2), collection="test")
    turn_on(index, "test")
    job = run_job(index, collection="test", against="train")
    assert outcomes(index, job) == [("leaked", "false"), ("unique", "true")]
