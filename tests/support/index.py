"""Building the search index, and holding its answers against an exact scan."""

import numpy as np
from tests.support.jobs import finish_jobs

from vitrail.filters import Filters
from vitrail.store.catalog.selection import select
from vitrail.store.index import nearest, segments
from vitrail.store.index.keys import as_stored, spaces

SEARCH = spaces(1).search


def add(shelf, keys, **row):
    return dict(zip(shelf.add_keys(keys, **row), keys, strict=True))


def layout(index, space=SEARCH):
    with index.database.transaction() as cursor:
        return segments.layout(cursor, space)


def build_all(index):
    """Returns the number of keys in each file."""
    finish_jobs(index)
    return [file.keys for file in layout(index).files]


def found(index, key, limit=20, **filters):
    with index.database.transaction() as cursor:
        hits = nearest.KeyIndex(cursor, SEARCH, select(cursor, Filters(**filters))).nearest(key, limit)
    assert hits == sorted(hits)
    return [hit.image_id for hit in hits]


def recall(index, stored, queries, **filters):
    """`stored` maps ids to keys. Scores within 0.001 are ties."""
    ids, keys = np.array(list(stored)), as_stored(np.array(list(stored.values())))
    shares = []
    for query in queries:
        hits = found(index, query, **filters)
        assert len(hits) == 20
        assert set(hits) <= stored.keys()
        scores = keys @ as_stored(query)
        shares.append(np.isin(hits, ids[scores > np.sort(scores)[-20] - 0.001]).mean())
    return np.mean(shares)
