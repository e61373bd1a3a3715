import numpy as np
import pytest
from tests.support.index import SEARCH, add, build_all, found, layout, recall
from tests.support.shelf import random_keys

from vitrail.filters import Filters
from vitrail.store.catalog.selection import select
from vitrail.store.index import nearest
from vitrail.store.index.keys import as_stored, spaces


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    """So that a few thousand keys take every path that millions do."""
    monkeypatch.setattr(nearest, "FEW", 50)
    monkeypatch.setattr(nearest, "MOST_TESTED", 1000)


def test_a_key_is_found_at_once_however_late_it_comes(index, shelf):
    stored = add(shelf, random_keys(0, 600))
    late = shelf.sql("DELETE FROM search_keys WHERE image_id = 300 RETURNING key::text")[0][0]
    build_all(index)
    stored |= add(shelf, random_keys(1, 5))
    shelf.sql("INSERT INTO search_keys VALUES (300, 1, %s)", late)

    assert layout(index).files
    assert [found(index, stored[image_id], 1) for image_id in (1, 300, 605)] == [[1], [300], [605]]
    assert sorted(found(index, stored[1], 2000)) == sorted(stored)


def test_deleted_images_leave_at_once_and_the_page_is_still_full(index, shelf):
    stored = add(shelf, random_keys(0, 600))
    build_all(index)
    shelf.remove(list(range(1, 571)))
    left = {image_id: stored[image_id] for image_id in range(571, 601)}
    assert recall(index, left, random_keys(1, 3)) == 1


def test_reading_a_part_of_a_large_segment_finds_the_neighbors(index, shelf, monkeypatch):
    monkeypatch.setattr(nearest, "_LEAST_READ", 0)
    monkeypatch.setattr(nearest, "_READ_OF_A_MILLION", 0)
    centers = 20 * random_keys(9, 30)
    stored = add(shelf, random_keys(0, 6000, np.repeat(centers, 200, axis=0)))
    build_all(index)
    assert recall(index, stored, random_keys(1, 30, centers)) >= 0.97
    assert len(found(index, centers[0], 6000)) == 6000


@pytest.mark.parametrize("collection", [None, "broad", "narrow"])
def test_several_keys_at_once_each_get_their_own_neighbors(index, shelf, collection):
    groups = {"broad": add(shelf, random_keys(0, 900), collection="broad")}
    groups["narrow"] = add(shelf, random_keys(1, 12), collection="narrow")
    build_all(index)
    groups["narrow"] |= add(shelf, random_keys(2, 3), collection="narrow")
    passing = groups.get(collection) or groups["broad"] | groups["narrow"]
    wanted = [min(passing), max(passing)]

    with index.database.transaction() as cursor:
        searcher = nearest.KeyIndex(cursor, SEARCH, select(cursor, Filters(collection=collection)))
        near = searcher.roughly_nearest(np.array([passing[image_id] for image_id in wanted]), 10)
    assert [(ids[0], len(ids)) for ids in near] == [(image_id, 10) for image_id in wanted]
    assert set().union(*near) <= passing.keys()


@pytest.mark.parametrize("name", ["search", "coefficient", "copy"])
def test_each_key_space_is_indexed_and_answers_as_a_scan_would(index, shelf, name):
    space = getattr(spaces(1), name)
    ids = shelf.add_keys(random_keys(0, 600))
    vectors = as_stored(np.random.default_rng(0).normal(size=(600, space.dimensions)))
    shelf.sql(
        f"""UPDATE {space.table} SET key = vector::halfvec
            FROM unnest(%s::bigint[], %s::text[]) given (id, vector) WHERE image_id = id""",
        ids,
        [str(vector) for vector in vectors.tolist()],
    )
    build_all(index)
    assert [sum(file.keys for file in layout(index, space).files), layout(index, space).tail] == [600, None]

    shares = []
    with index.database.transaction() as cursor:
        for query in vectors[:10]:
            hits = nearest.KeyIndex(cursor, space, select(cursor, Filters())).nearest(query, 20)
            distances = np.linalg.norm(vectors - query, axis=1) if name == "coefficient" else -vectors @ query
            shares.append(
                np.isin([hit.image_id for hit in hits], np.take(ids, distances.argsort()[:20])).mean()
            )
    assert np.mean(shares) >= 0.95


def test_any_filter_gives_a_full_page_in_order(index, shelf):
    direction = random_keys(9, 1)[0]
    groups = {
        "broad": add(shelf, random_keys(0, 1200), collection="broad"),
        "tenth": add(shelf, random_keys(1, 150), collection="tenth"),
        "narrow": add(shelf, random_keys(2, 25), collection="narrow"),
        "far": add(shelf, random_keys(3, 200, -30 * direction), collection="far"),
    }
    build_all(index)
    groups["tenth"] |= add(shelf, random_keys(4, 30), collection="tenth")
    for name, stored in groups.items():
        assert recall(index, stored, random_keys(5, 8, 10 * direction), collection=name) >= 0.95, name


def test_a_crowd_of_placeholders_hides_nothing(index, shelf):
    placeholder = 10 * random_keys(9, 1)[0]
    keys = np.concatenate([random_keys(0, 500), random_keys(1, 2000, placeholder, 0.002)])
    stored = add(shelf, np.random.default_rng(0).permutation(keys))
    build_all(index)
    assert [(file.crowded, file.keys) for file in layout(index).files] == [(False, 500), (True, 2000)]
    assert recall(index, stored, random_keys(2, 20, 0.15 * placeholder)) >= 0.95


@pytest.mark.parametrize("share", [0.02, 0.06, 0.3])
def test_a_thin_filter_keeps_its_recall_amid_a_crowd(index, shelf, share):
    placeholder = 10 * random_keys(9, 1)[0]
    keys = np.concatenate([random_keys(0, 2000), random_keys(1, 2000, placeholder, 0.002)])
    stored = {}
    for batch in np.split(np.random.default_rng(0).permutation(keys), 20):
        stored |= add(shelf, batch[: round(share * len(batch))], collection="thin")
        add(shelf, batch[round(share * len(batch)) :], collection="rest")
    build_all(index)
    for queries in (random_keys(2, 8), random_keys(3, 8, 0.15 * placeholder)):
        assert recall(index, stored, queries, collection="thin") >= 0.95


def test_a_crowd_of_equal_keys_comes_in_the_order_of_ids(index, shelf):
    (key,) = random_keys(0, 1)
    ids = shelf.add_keys([key] * 600)
    build_all(index)
    assert found(index, key, 50) == ids[:50]
