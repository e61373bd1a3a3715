"""The background job that carries a rekey through. Its subject is the new version."""

from collections.abc import Callable
from dataclasses import replace

from vitrail.catalog.removal import remove_crawl
from vitrail.context import Context
from vitrail.crawls import submit
from vitrail.jobs.backfill import fill_batch
from vitrail.lists import rows_from_urls
from vitrail.rekey.actions import SECONDS_TO_LIST
from vitrail.search.index_builder import is_up_to_date
from vitrail.store.catalog import collections, images, indexing
from vitrail.store.crawl import crawls, loading, origin_queues
from vitrail.store.db.database import Cursor
from vitrail.store.index import key_versions, keys, segments
from vitrail.store.jobs import jobs, leases
from vitrail.store.jobs.backfills import Backfill
from vitrail.store.jobs.jobs import Kind
from vitrail.store.jobs.leases import Lease
from vitrail.vision.decode import decode
from vitrail.vision.describe import Description
from vitrail.vision.tree.coefficients import Coefficients
from vitrail.vision.versions import key_version

_THUMBNAILS_AT_ONCE = 200
_ROWS_AT_ONCE = 10_000
_POLL_SECONDS = 1
_SECONDS_FOR_OLD_SEARCHES = 3


def step(context: Context, lease: Lease, _time_is_up: Callable[[], bool]) -> float:
    stages = {"fetching": _fetch, "describing": _describe, "indexing": _switch, "cleaning": _delete_old_keys}
    return stages[lease.stage](context, lease)


def _fetch(context: Context, lease: Lease) -> float:
    """Fill the crawl that fetches the images again, if there is one, and wait for its end."""
    with context.database.transaction() as cursor:
        building = key_versions.in_state(cursor, "building")
        if not (building and building.crawl_id):
            leases.begin_stage(cursor, lease, "describing", images.rough_count(cursor), parallel=True)
            return 0
        crawl = crawls.get(cursor, building.crawl_id)
    if crawl.loading:
        _list_urls(context, lease, crawl.id)
    elif crawl.state in ("done", "cancelled"):
        remove_crawl(context, crawl.id)
        with context.database.transaction() as cursor:
            collections.delete(cursor, crawl.collection_id)
    else:
        return _POLL_SECONDS
    return 0


def _list_urls(context: Context, lease: Lease, crawl_id: int) -> None:
    with submit.growing(context, crawl_id, SECONDS_TO_LIST) as (cursor, crawl):
        if found := key_versions.next_urls(cursor, lease.position, _ROWS_AT_ONCE):
            leases.advance(cursor, lease, len(found), found[-1].image_id)
            rows = list(rows_from_urls(row.url for row in found))
            origin_queues.activate(cursor, crawl_id, loading.add_rows(cursor, crawl, None, rows))
        else:
            crawls.stop_loading(cursor, crawl_id)


def _describe(context: Context, lease: Lease) -> float:
    """Give a batch of images their new keys, from their thumbnails."""
    version = lease.subject
    describe = key_version(version).describe

    def compute(thumbnails: dict[int, bytes]) -> dict[int, Description]:
        return {image_id: describe(decode(thumbnail)) for image_id, thumbnail in thumbnails.items()}

    def store(cursor: Cursor, described: dict[int, Description]) -> None:
        # The stored coefficients came from the original, which a thumbnail cannot match.
        for image_id, image in images.by_id(cursor, list(described)).items():
            described[image_id] = replace(described[image_id], coefficients=Coefficients(*image.counts))
        indexing.add_missing_keys(cursor, version, described)

    wanted = Backfill(Kind.REKEY, version, key_versions.lacks("search_keys", version))
    filled = fill_batch(context, lease, wanted, compute, store, _THUMBNAILS_AT_ONCE)
    if filled == 0:
        with context.database.transaction() as cursor:
            leases.begin_stage(cursor, lease, "indexing")
    return _POLL_SECONDS if filled is None else 0


def _switch(context: Context, lease: Lease) -> float:
    """Move searches to the new version once its index is built."""
    if not is_up_to_date(context):
        return _POLL_SECONDS
    with context.database.transaction() as cursor:
        if jobs.any_running(cursor, Kind.DUPLICATES):  # It holds keys of the old version in memory.
            return _POLL_SECONDS
        key_versions.switch(cursor)
        leases.begin_stage(cursor, lease, "cleaning", images.last_id(cursor))
    return _SECONDS_FOR_OLD_SEARCHES


def _delete_old_keys(context: Context, lease: Lease) -> float:
    with context.database.transaction() as cursor:
        retired, newest = key_versions.in_state(cursor, "retired"), images.last_id(cursor)
    assert retired
    spaces = keys.spaces(retired.version)
    last = lease.position + _ROWS_AT_ONCE
    with context.database.transaction() as cursor:
        images.block_deletes(cursor)
        for space in spaces:
            key_versions.delete_keys(cursor, space.table, space.version, lease.position, last)
        if last < newest:
            leases.advance(cursor, lease, _ROWS_AT_ONCE, last)
        else:
            for space in spaces:
                segments.delete_all(cursor, space)
            key_versions.forget(cursor, retired.version)
            leases.finish(cursor, lease)
    return 0
