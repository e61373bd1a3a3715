from tests.support.index import add
from tests.support.shelf import random_keys

from vitrail.catalog.status import refresh_counts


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
