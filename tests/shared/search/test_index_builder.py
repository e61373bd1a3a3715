from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.index import add, build_all, layout, recall
from tests.support.shelf import Shelf, random_keys

from vitrail.context import Context
from vitrail.search import index_builder
from vitrail.search.index_builder import LARGEST, QUIET, choose_merge
from vitrail.settings import Settings
from vitrail.store.db import migrations
from vitrail.store.index import segments
from vitrail.store.index.segments import Segment


def test_segments_are_built_and_merged(index, shelf):
    stored = add(shelf, random_keys(0, 150))
    assert build_all(index) == []
    stored |= add(shelf, random_keys(1, 1350))
    assert build_all(index) == [1500]
    stored |= add(shelf, random_keys(2, 300))
    assert build_all(index) == [1500, 300]
    stored |= add(shelf, random_keys(3, 10))
    assert recall(index, stored, random_keys(4, 10)) >= 0.97

    add(shelf, random_keys(5, 300))
    assert build_all(index) == [2110]
    assert layout(index).tail is None


def test_merging_waits_while_a_crawl_runs(index, shelf):
    add(shelf, random_keys(0, 300))
    shelf.sql("UPDATE crawls SET state = 'running', total = total + 1")
    build_all(index)
    add(shelf, random_keys(1, 300))
    assert build_all(index) == [300, 300]
    shelf.sql("UPDATE crawls SET state = 'done'")
    assert build_all(index) == [600]


def test_a_segment_that_loses_its_images_is_rebuilt_and_at_last_goes(index, shelf):
    add(shelf, random_keys(0, 600))
    build_all(index)
    shelf.remove(list(range(1, 301)))
    assert build_all(index) == [300]
    shelf.remove(list(range(301, 601)))
    assert build_all(index) == []
    assert shelf.sql("TABLE segments") == []


def test_a_killed_build_leaves_nothing_and_is_done_again(index, shelf, monkeypatch):
    stored, replace = add(shelf, random_keys(0, 400)), segments.replace

    def replace_and_die(*arguments):
        replace(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(segments, "replace", replace_and_die)
        with pytest.raises(KeyboardInterrupt):
            build_all(index)
    assert shelf.sql("SELECT digest FROM segment_files") == []
    assert recall(index, stored, random_keys(2, 2)) == 1

    shelf.sql("UPDATE job_leases SET expires_at = now()")
    assert build_all(index) == [400]
    assert index_builder.is_up_to_date(index)


def test_an_index_with_graphs_answers_rightly_all_through_its_upgrade(empty_database_url):
    index = Context(Settings(database_url=empty_database_url))
    with closing(index.database):
        with index.database.transaction() as cursor:
            migrations.apply(cursor, [step for step in migrations._STEPS if step not in (18, 19, 20)])
        shelf = Shelf(index.database)
        stored = add(shelf, random_keys(0, 400))
        shelf.sql("CREATE INDEX graph ON search_keys USING hnsw ((key::halfvec(128)) halfvec_ip_ops)")

        migrations.migrate(index.database)

        assert shelf.sql("SELECT to_regclass('graph')") == [(None,)]
        assert recall(index, stored, random_keys(1, 3)) == 1
        assert build_all(index) == [400]
        assert recall(index, stored, random_keys(1, 3)) >= 0.97


@given(st.lists(st.integers(1, LARGEST // 2), max_size=40))
def test_merging_ends_with_few_segments_that_hold_everything(sizes):
    parts = [Segment(number, size, True) for number, size in enumerate(sizes)]
    while chosen := choose_merge(parts, QUIET):
        merged = chosen[0]._replace(keys=sum(part.keys for part in chosen))
        assert merged.keys <= LARGEST
        parts = [merged, *(part for part in parts if part not in chosen)]
    assert sum(part.keys for part in parts) == sum(sizes)
    assert len(parts) <= 13 + 2 * sum(sizes) // LARGEST
