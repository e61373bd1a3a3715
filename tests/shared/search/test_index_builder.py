"""The indexes that workers build, at a thirtieth of their real sizes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.shelf import random_keys
from tests.support.stack import wait_for

from vitrail.catalog.status import refresh_counts
from vitrail.errors import UnavailableError
from vitrail.filters import Filters
from vitrail.search import index_builder
from vitrail.search.index_builder import Pace, build_next, choose_merge, is_up_to_date
from vitrail.store.catalog.selection import select
from vitrail.store.index import nearest, segments
from vitrail.store.index.keys import as_stored, spaces
from vitrail.store.index.segments import Segment

SEARCH = spaces(1).search


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    for pace in ("QUIET", "BUSY"):
        monkeypatch.setattr(index_builder, pace, Pace(tail=300, parts=2, ratio=4))
    monkeypatch.setattr(index_builder, "_spaces", lambda _: [SEARCH])
    monkeypatch.setattr(nearest, "NARROW", 50)


def build_all(index):
    while not is_up_to_date(index):
        build_next(index)
    return layout(index).segments


def layout(index):
    with index.database.transaction() as cursor:
        return segments.layout(cursor, SEARCH)


def found(index, key, limit=20, **filters):
    with index.database.transaction() as cursor:
        hits = nearest.KeyIndex(cursor, SEARCH, select(cursor, Filters(**filters))).nearest(key, limit)
    assert hits == sorted(hits)
    return [hit.image_id for hit in hits]


def recall(index, stored, queries, **filters):
    """Against an exact scan of `stored`, a mapping from id to key. Scores within 0.001 are ties."""
    ids, keys = np.array(list(stored)), as_stored(np.array(list(stored.values())))
    shares = []
    for query in queries:
        hits = found(index, query, **filters)
        assert len(hits) == 20
        assert set(hits) <= stored.keys()
        scores = keys @ as_stored(query)
        shares.append(np.isin(hits, ids[scores > np.sort(scores)[-20] - 0.001]).mean())
    return np.mean(shares)


def add(shelf, keys, **row):
    return dict(zip(shelf.add_keys(keys, **row), keys, strict=True))


def test_segments_are_built_merged_and_used(index, shelf):
    stored = add(shelf, random_keys(0, 200))
    assert build_all(index) == []
    stored |= add(shelf, random_keys(1, 1300))
    assert build_all(index) == [Segment(0, 1500, 1500)]
    stored |= add(shelf, random_keys(2, 300))
    assert build_all(index) == [Segment(0, 1500, 1500), Segment(1500, 1800, 300)]
    stored |= add(shelf, random_keys(3, 10))
    assert recall(index, stored, random_keys(4, 10)) >= 0.95
    assert found(index, stored[1810], 1) == [1810]
    assert len(set(found(index, stored[1], 2000))) == 1810

    with index.database.transaction() as cursor:
        nearest.KeyIndex(cursor, SEARCH, select(cursor, Filters())).nearest(stored[1], 20)
        cursor.execute(
            "SELECT pg_stat_get_xact_numscans('search_keys_v%s_0_1500_1500'::regclass)", [SEARCH.version]
        )
        assert cursor.fetchone()[0] > 0

    add(shelf, random_keys(5, 300))
    assert build_all(index) == [Segment(0, 2110, 2110)]
    assert layout(index).leftovers == []


@pytest.mark.parametrize("name", ["search", "coefficient", "copy"])
def test_each_key_space_is_indexed_and_answers_as_a_scan_would(index, shelf, monkeypatch, name):
    space = getattr(spaces(1), name)
    monkeypatch.setattr(index_builder, "_spaces", lambda _: [space])
    ids = shelf.add_keys(random_keys(0, 600))
    vectors = as_stored(np.random.default_rng(0).normal(size=(600, space.dimensions)))
    shelf.sql(
        f"""UPDATE {space.table} SET key = vector::halfvec
            FROM unnest(%s::bigint[], %s::text[]) given (id, vector) WHERE image_id = id""",
        ids,
        [str(vector) for vector in vectors.tolist()],
    )
    build_next(index)

    shares = []
    with index.database.transaction() as cursor:
        for query in vectors[:10]:
            hits = nearest.KeyIndex(cursor, space, select(cursor, Filters())).nearest(query, 20)
            distances = np.linalg.norm(vectors - query, axis=1) if name == "coefficient" else -vectors @ query
            shares.append(
                np.isin([hit.image_id for hit in hits], np.take(ids, distances.argsort()[:20])).mean()
            )
        cursor.execute("SELECT pg_stat_get_xact_numscans(%s::regclass)", [f"{space.table}_v1_0_600_600"])
        assert cursor.fetchone()[0] >= 10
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


def test_deleted_images_leave_at_once_and_their_segment_is_rebuilt(index, shelf):
    stored = add(shelf, random_keys(0, 600))
    build_all(index)
    shelf.remove(list(range(1, 551)))
    left = {image_id: stored[image_id] for image_id in range(551, 601)}
    assert recall(index, left, random_keys(1, 3)) == 1
    shelf.sql("ANALYZE search_keys")
    assert build_all(index) == [Segment(0, 600, 50)]
    assert layout(index).leftovers == []


def test_a_build_blocks_nobody_and_survives_being_killed(index, shelf):
    stored = add(shelf, random_keys(0, 400))
    building = """SELECT pid FROM pg_stat_progress_create_index
                  WHERE datname = current_database() AND lockers_total > 0"""
    with ThreadPoolExecutor() as threads, index.database.transaction() as writer:
        writer.execute("DELETE FROM search_keys WHERE false")  # The build waits for this transaction.
        build = threads.submit(build_next, index)
        ((pid,),) = wait_for(lambda: shelf.sql(building))
        build_next(index)  # A second worker steps aside.
        stored |= add(shelf, random_keys(1, 5))
        assert recall(index, stored, random_keys(2, 2)) == 1
        shelf.sql("SELECT pg_terminate_backend(%s, 5000)", pid)
        with pytest.raises(UnavailableError):
            build.result()
    assert layout(index).leftovers == [Segment(0, 400, 400)]
    assert recall(index, stored, random_keys(2, 2)) == 1
    assert build_all(index) == [Segment(0, 405, 405)]


def test_building_waits_while_images_pour_in(index, shelf, monkeypatch):
    monkeypatch.setattr(index_builder, "BUSY", Pace(tail=3000, parts=8, ratio=1))
    add(shelf, random_keys(0, 400))
    shelf.sql("UPDATE images SET created_at = now() + interval '1 hour'")
    assert build_all(index) == []
    shelf.sql("UPDATE images SET created_at = now() - interval '1 minute'")
    assert build_all(index) == [Segment(0, 400, 400)]


def test_the_planner_learns_that_a_pending_list_has_been_indexed(index, shelf):
    add(shelf, random_keys(0, 600))
    shelf.sql("ALTER TABLE list_rows SET (autovacuum_enabled = off)")
    shelf.sql("UPDATE list_rows SET outcome = 'pending', image_id = NULL; ANALYZE list_rows")
    shelf.sql(
        "UPDATE list_rows SET outcome = 'indexed', image_id = position; SELECT pg_stat_force_next_flush()"
    )
    without_image = "SELECT null_frac FROM pg_stats WHERE (tablename, attname) = ('list_rows', 'image_id')"
    assert shelf.sql(without_image) == [(1,)]
    refresh_counts(index)
    assert shelf.sql(without_image) == [(0,)]


@given(st.lists(st.integers(0, 1000), max_size=40))
def test_merging_ends_with_few_segments_that_cover_everything(sizes):
    ends = np.cumsum([1 + size for size in sizes]).tolist()
    parts = [Segment(end - size - 1, end, size) for end, size in zip(ends, sizes, strict=True)]
    while merged := choose_merge(parts, 5000, Pace(0, 2, 4)):
        assert merged.keys <= 5000
        parts = sorted([merged, *(part for part in parts if not merged.after < part.last <= merged.last)])
    assert sum(part.keys for part in parts) == sum(sizes)
    assert [part.after for part in parts[1:]] == [part.last for part in parts[:-1]]
    assert len(parts) <= 7 + sum(sizes) // 2000
