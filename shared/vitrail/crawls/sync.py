"""Making a collection match a list.

A sync loads and fetches like any crawl. Only then do the collection's earlier rows go, so an image that is
still listed, under its old URL or a new one, is held throughout and keeps its id.
"""

from vitrail.catalog.removal import delete_target
from vitrail.context import Context
from vitrail.crawls import control
from vitrail.errors import ConflictError
from vitrail.store.catalog.removal import Target
from vitrail.store.crawl import crawls, syncs
from vitrail.store.crawl.crawls import CrawlRow


def is_mass_removal(gone: int, held: int) -> bool:
    return gone > held / 2 or (gone > held / 10 and gone > 10)


def refuse_mass_removal(context: Context, crawl: CrawlRow) -> None:
    with context.database.transaction() as cursor:
        gone, held = syncs.unlisted(cursor, crawl.id, crawl.collection_id)
    if is_mass_removal(gone, held):
        raise ConflictError(
            "mass_removal",
            f'This list would remove {gone:,} of the {held:,} URLs in "{crawl.collection}". '
            "The sync was not made, and needs your confirmation.",
        )


def complete_syncs(context: Context) -> None:
    """Each step can be repeated, so another worker goes on where a killed one stopped."""
    with context.database.transaction() as cursor:
        if not syncs.ready(cursor):
            return
    with context.database.autocommit() as session:
        if syncs.try_lock(session):
            for crawl_id in syncs.ready(session):
                _replace_earlier(context, crawls.get(session, crawl_id))


def _replace_earlier(context: Context, crawl: CrawlRow) -> None:
    with context.database.transaction() as cursor:
        gone, _ = syncs.unlisted(cursor, crawl.id, crawl.collection_id)
        earlier_crawls = syncs.to_replace(cursor, crawl.id, crawl.collection_id)
    for earlier in earlier_crawls:
        control.stop(context, earlier)
        with context.database.transaction() as cursor:
            syncs.mark_replaced(cursor, earlier, crawl.id)
        delete_target(context, Target(crawl_id=earlier))
    with context.database.transaction() as cursor:
        syncs.finish(cursor, crawl.id, gone)
