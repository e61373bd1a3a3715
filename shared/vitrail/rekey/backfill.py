"""The steps that workers take to carry a rekey through."""

from dataclasses import replace
from typing import Any

from vitrail import broker
from vitrail.catalog.removal import remove_crawl
from vitrail.context import Context
from vitrail.crawls import submit
from vitrail.lists import rows_from_urls
from vitrail.rekey.actions import SECONDS_TO_LIST
from vitrail.search.index_builder import is_up_to_date
from vitrail.store.catalog import collections, images, indexing
from vitrail.store.crawl import crawls, loading, origin_queues
from vitrail.store.db import locks
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.index import key_versions, keys, segments
from vitrail.store.monitoring import workers
from vitrail.vision.decode import decode
from vitrail.vision.tree.coefficients import Coefficients
from vitrail.vision.versions import key_version

_THUMBNAILS_AT_ONCE = 200
_ROWS_AT_ONCE = 10_000


def advance_rekey(context: Context) -> None:
    """Take the next step. Any worker may call this at any time, and may be killed during it."""
    with context.database.transaction() as cursor:
        if not (key_versions.in_state(cursor, "building") or key_versions.in_state(cursor, "retired")):
            return
    with context.database.autocommit() as session:
        if not locks.try_for_session(session, locks.Lock.REKEY):
            return
        if retired := key_versions.in_state(session, "retired"):
            if retired.rested:  # Searches that began before the switch have ended.
                _clear_away(context, retired)
        elif building := key_versions.in_state(session, "building"):
            (_follow_crawl if building.crawl_id else _follow_sweep)(context, building)


def describe_thumbnails(context: Context) -> bool:
    """Give the next few images their new keys, and say whether there may be more."""
    with context.database.transaction() as cursor:
        if not (claim := key_versions.claim_images(cursor, _THUMBNAILS_AT_ONCE)):
            return False
    version, image_ids = claim
    with context.database.transaction() as cursor:
        thumbnails, stored = images.thumbnails(cursor, image_ids), images.by_id(cursor, image_ids)
    describe = key_version(version).describe
    # The stored coefficients came from the original, which a thumbnail cannot match.
    described = {
        image_id: replace(describe(decode(thumbnails[image_id])), coefficients=Coefficients(*image.counts))
        for image_id, image in stored.items()
    }
    with context.database.transaction() as cursor:
        indexing.add_missing_keys(cursor, version, described)
    return True


def _follow_crawl(context: Context, building: Any) -> None:
    with context.database.transaction() as cursor:
        crawl = crawls.get(cursor, building.crawl_id)
    if crawl.loading:
        _list_urls(context, building)
    elif crawl.state in ("done", "cancelled"):
        remove_crawl(context, crawl.id)
        with context.database.transaction() as cursor:
            collections.delete(cursor, crawl.collection_id)


def _list_urls(context: Context, building: Any) -> None:
    after = building.reached
    while True:
        with submit.growing(context, building.crawl_id, SECONDS_TO_LIST) as (cursor, crawl):
            if not (found := key_versions.next_urls(cursor, building.version, after, _ROWS_AT_ONCE)):
                crawls.stop_loading(cursor, crawl.id)
                return
            rows = list(rows_from_urls(row.url for row in found))
            origin_queues.activate(cursor, crawl.id, loading.add_rows(cursor, crawl, None, rows))
        after = found[-1].image_id


def _follow_sweep(context: Context, building: Any) -> None:
    with context.database.transaction() as cursor:
        processes = workers.live_processes(cursor)
    if building.reached < building.last_image:
        broker.fill_queue(context, broker.REKEY_TASK, processes)
        return
    with context.database.transaction() as cursor:
        if lacking := key_versions.first_lacking(cursor, building.version):
            if building.rested:
                key_versions.move_on(cursor, building.version, lacking - 1)
            return
    if is_up_to_date(context):
        with context.database.transaction() as cursor:
            if not duplicate_jobs.running(cursor):  # A job holds keys in memory.
                key_versions.switch(cursor)


def _clear_away(context: Context, retired: Any) -> None:
    for space in keys.spaces(retired.version):
        with context.database.autocommit() as session:
            layout = segments.layout(session, space)
            for segment in (*layout.segments, *layout.leftovers):
                segments.drop(session, space, segment)
            for after in range(0, retired.last_image, _ROWS_AT_ONCE):
                key_versions.delete_keys(session, space.table, space.version, after, after + _ROWS_AT_ONCE)
    with context.database.transaction() as cursor:
        key_versions.forget(cursor, retired.version)
