import numpy as np
import pytest
from bench import appearances
from tests.support.jobs import finish_jobs, take_steps
from tests.support.scenes import scene

from vitrail.catalog.collections import set_objects
from vitrail.catalog.models import ObjectsRequest
from vitrail.catalog.status import status
from vitrail.errors import ConflictError
from vitrail.search import index_builder
from vitrail.search.actions import search
from vitrail.search.models import SearchRequest
from vitrail.search.object_features import schedule_objects
from vitrail.store.catalog import collections


def picture(seed):
    return np.asarray(scene(seed))


def photo_of(seed):
    photo, _ = appearances.photographed(picture(seed), picture(99), np.random.default_rng(seed), 0.2)
    return appearances.saved(photo)


def collage_of(seeds):
    return appearances.saved(appearances.collage([picture(seed) for seed in seeds], np.random.default_rng(0)))


def switch(index, name, on):
    assert set_objects(index, ObjectsRequest(name=name, objects=on)).objects == on


@pytest.fixture
def find(index):
    return lambda **fields: search(index, SearchRequest(mode="objects", **fields)).results


@pytest.fixture
def covers(index, shelf):
    ids = [shelf.add(scene(seed), collection="shop", item=f"sku{seed}") for seed in range(4)]
    switch(index, "shop", True)
    finish_jobs(index)
    return ids


def ids(results):
    return [result.id for result in results]


def test_a_photo_leads_to_its_item_and_a_collage_to_all_of_its_pictures(find, covers):
    (found,) = find(image=photo_of(2), per_item=True)
    assert (found.id, found.item, found.appearance.in_query) == (covers[2], "sku2", True)
    assert found.overlap.box == pytest.approx((0, 0, 1, 1), abs=0.01)
    assert sorted(ids(find(image=collage_of([0, 1, 3, 7])))) == [covers[0], covers[1], covers[3]]
    assert find(image=photo_of(8)) == []
    assert find(image=photo_of(2), q="sku1") == []


def test_a_picture_finds_the_collage_that_comes_later(index, shelf, find, covers):
    sheet = shelf.add(collage_of([0, 5, 6, 7]), collection="shop")
    assert status(index).objects.pending == 1
    finish_jobs(index)
    assert status(index).objects.pending == 0
    (found,) = find(id=[covers[0]], exclude_self=True)
    assert (found.id, found.appearance.in_query) == (sheet, False)
    assert ids(find(id=[sheet])) == [sheet, covers[0]]


def test_only_collections_with_objects_on_are_searched_and_take_space(
    index, shelf, find, covers, monkeypatch
):
    monkeypatch.setattr(index_builder, "LONGEST_TAIL", 2)
    other = shelf.add(scene(5), collection="other")
    shelf.hold([covers[1]], collection="other")
    finish_jobs(index)
    assert find(image=photo_of(5)) == []
    with pytest.raises(ConflictError, match="off in the collection 'other'"):
        find(image=photo_of(5), collection="other")

    switch(index, "other", True)
    switch(index, "shop", False)
    assert find(image=photo_of(2)) == []
    finish_jobs(index)
    assert shelf.sql("SELECT image_id FROM object_keys ORDER BY 1") == [(covers[1],), (other,)]
    assert ids(find(image=photo_of(5))) == [other]

    switch(index, "shop", True)
    finish_jobs(index)
    assert shelf.sql("SELECT DISTINCT built FROM segments WHERE key_table = 'object_keys'") == [(True,)]
    assert ids(find(image=photo_of(2))) == [covers[2]]
    shelf.remove([covers[2]])
    assert find(image=photo_of(2)) == []

    switch(index, "shop", False)
    switch(index, "other", False)
    finish_jobs(index)
    assert (
        shelf.sql("SELECT 1 FROM object_keys UNION SELECT 1 FROM segments WHERE key_table = 'object_keys'")
        == []
    )
    with pytest.raises(ConflictError, match="off in every collection"):
        find(image=photo_of(1))


def test_switching_in_the_middle_of_the_work_leaves_the_right_features(index, shelf, covers):
    shelf.add(scene(5), collection="other")
    for name, on in [("other", True), ("shop", False), ("other", False), ("shop", True)]:
        switch(index, name, on)
        schedule_objects(index)
        take_steps(index)
    finish_jobs(index)
    assert [row.image_id for row in shelf.sql("SELECT image_id FROM object_keys ORDER BY 1")] == covers


def test_deleting_a_collection_frees_the_features_of_images_that_others_keep(index, shelf, covers):
    shelf.hold(covers, collection="other")
    crawl, shop = shelf.crawl("shop")
    shelf.sql("DELETE FROM list_rows WHERE crawl_id = %s; DELETE FROM crawls WHERE id = %s", crawl, crawl)
    with index.database.transaction() as cursor:
        assert collections.delete(cursor, shop)
    finish_jobs(index)
    assert shelf.sql("SELECT 1 FROM object_keys") == []


def test_a_crowd_of_copies_is_found_whole_and_hides_nothing_from_a_filter(index, shelf, find):
    content = appearances.saved(picture(0))
    crowd = [shelf.add(content + bytes(number), collection="shop", item=f"n{number}") for number in range(40)]
    switch(index, "shop", True)
    finish_jobs(index)
    assert sorted(ids(find(image=photo_of(0), limit=100))) == crowd
    assert ids(find(image=photo_of(0), q="n39")) == crowd[-1:]
