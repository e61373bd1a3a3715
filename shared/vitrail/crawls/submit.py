"""Turning lists into crawls.

A crawl is opened, given one list or several, and closed. Rows are committed in batches, so workers start on
the first while the rest still load, and memory does not grow with the list.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import BinaryIO

from vitrail import broker, disk
from vitrail.catalog.removal import remove_crawl
from vitrail.context import Context
from vitrail.crawls import sync
from vitrail.crawls.models import Closing, Crawl, CrawlOptions, ListOptions
from vitrail.crawls.progress import get_crawl
from vitrail.crawls.sitemaps import Sitemaps
from vitrail.errors import (
    BusyError,
    ConflictError,
    InputError,
    UnavailableError,
    VitrailError,
)
from vitrail.kept import files as kept_files
from vitrail.kept import sizes
from vitrail.lists import ListReading, Row, SitemapIndexError, read_list, read_sitemaps, rows_from_urls
from vitrail.net.download import download_into
from vitrail.redaction import hide_passwords, source_name
from vitrail.store.catalog import collections, images
from vitrail.store.crawl import crawls, loading, origin_queues, syncs
from vitrail.store.crawl.crawls import CrawlRow
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans

MAX_LIST_BYTES = 64 * 2**30
# If no rows come for this long, the list counts as cut short.
SECONDS_BETWEEN_BATCHES = 45
SECONDS_BETWEEN_LISTS = 3600

_SITEMAPS_SECONDS = 3000  # This leaves time to read them before the crawl stops waiting.
_FIRST_BATCH_ROWS = 500  # Few, so that workers start at once.
_BATCH_ROWS = 10_000
_BATCH_CHARACTERS = 8 * 2**20


def read_urls(urls: Sequence[str]) -> ListReading:
    return ListReading("urls", None, [], [], rows_from_urls(urls))


@contextmanager
def read_file(
    context: Context, file: BinaryIO, name: str, options: ListOptions, url: str | None = None
) -> Iterator[ListReading]:
    """`url` is where the file came from. If it is a sitemap index, its sitemaps are fetched first."""
    choices = {"column": options.column, "id_column": options.id_column, "encoding": options.encoding}
    with ExitStack() as held:
        try:
            try:
                reading = read_list(file, name=name, **choices)
            except SitemapIndexError as index:
                kept = held.enter_context(disk.temporary_file())
                sitemaps = Sitemaps(context.settings, kept, limit=MAX_LIST_BYTES, seconds=_SITEMAPS_SECONDS)
                sitemaps.fetch(index.sitemaps, url)
                reading = read_sitemaps(sitemaps.files, sitemaps.missing, **choices)
        except InputError as error:
            error.message = _sentence(error.message)
            raise
        yield reading


@contextmanager
def read_remote(context: Context, url: str, options: ListOptions) -> Iterator[ListReading]:
    """Download a list to a temporary file and read it from there."""
    with disk.temporary_file() as file:
        download_into(file, url, context.settings, limit=MAX_LIST_BYTES, seconds=SECONDS_BETWEEN_LISTS)
        file.seek(0)
        with read_file(context, file, source_name(url), options, url) as reading:
            yield reading


def open_crawl(context: Context, options: CrawlOptions, name: str) -> int:
    if options.keep_images:
        kept_files.prepare(context)
    with context.database.transaction() as cursor:
        fields = options.model_dump(include=CrawlOptions.model_fields.keys() - {"name", "objects"})
        fields["keep_images"] = sizes.as_number(options.keep_images)
        crawl = crawls.NewCrawl(name=_label(options.name or name), **fields)
        crawl_id = crawls.create(cursor, crawl, SECONDS_BETWEEN_LISTS)
        if options.objects:
            collections.set_objects(cursor, collections.find(cursor, options.collection), True)
        return crawl_id


def add_list(
    context: Context,
    crawl_id: int,
    reading: ListReading,
    name: str,
    id_column: str | None,
    *,
    by_hand: bool = False,
) -> None:
    """Load the rows. If the list breaks off, the rows before the break stay and the crawl says so."""
    summary = crawls.ListRow(
        name=_label(name),
        format=reading.format,
        url_column=reading.column,
        id_column=id_column,
        columns=reading.columns,
        candidates=reading.candidates,
        encoding=reading.encoding,
        by_hand=by_hand,
        arrow_schema=reading.arrow_schema,
    )
    usable = 0
    try:
        with growing(context, crawl_id, SECONDS_BETWEEN_BATCHES) as (cursor, crawl):
            list_id = crawls.add_list(cursor, crawl_id, summary)
        rows = reading.whole_rows() if crawl.sync else reading.rows
        for batch in _batches(islice(rows, room_in_sample(crawl))):
            with growing(context, crawl_id, SECONDS_BETWEEN_BATCHES) as (cursor, crawl):
                origin_queues.activate(cursor, crawl_id, loading.add_rows(cursor, crawl, list_id, batch))
            usable += sum(row.url is not None for row in batch)
            broker.wake_workers(context)
    except InputError as error:
        break_off(context, crawl_id, _sentence(error.message))
    except UnavailableError as error:
        if error.code != "disk_full":
            raise
        break_off(context, crawl_id, "PostgreSQL's disk is full. Make room, and add the list again.")
    else:
        with context.database.transaction() as cursor:
            crawls.end_list(cursor, list_id, usable)
            crawls.keep_loading(cursor, crawl_id, SECONDS_BETWEEN_LISTS)


@contextmanager
def needed_by_sync(context: Context, crawl_id: int) -> Iterator[None]:
    """If the block fails, a sync breaks off. A client that went on would remove all that this part names."""
    try:
        yield
    except VitrailError as error:
        with context.database.transaction() as cursor:
            is_sync = crawls.get(cursor, crawl_id).sync
        if is_sync and not isinstance(error, BusyError):
            break_off(context, crawl_id, error.message)
        raise


def close_crawl(context: Context, crawl_id: int, closing: Closing | None = None) -> Crawl:
    """Say that no more rows will come. An empty crawl, or a sync that is refused, is deleted."""
    if closing and closing.error:
        break_off(context, crawl_id, closing.error)
    with context.database.transaction() as cursor:
        crawls.lock(cursor, crawl_id)
        crawl = crawls.get(cursor, crawl_id)
        if crawl.loading and closing:
            syncs.set_folders(cursor, crawl_id, closing.folders, closing.unread)
    try:
        if not crawl.last_position and crawl.state != "cancelled":
            raise InputError("empty_list", crawl.list_error or "The list has no rows.")
        if crawl.loading and crawl.sync:
            sync.check_before_closing(context, crawl)
    except (InputError, ConflictError):
        remove_crawl(context, crawl_id)
        raise
    with context.database.transaction() as cursor:
        crawls.lock(cursor, crawl_id)
        if any(source.usable_rows is None for source in crawls.all_lists(cursor, crawl_id)):
            _break_off(cursor, crawl_id, "The crawl was closed while a list was still being read.")
        crawls.stop_loading(cursor, crawl_id)
    broker.wake_workers(context)
    return get_crawl(context, crawl_id)


def break_off(context: Context, crawl_id: int, reason: str) -> None:
    with context.database.transaction() as cursor:
        crawls.lock(cursor, crawl_id)
        _break_off(cursor, crawl_id, reason)


def _break_off(cursor: Cursor, crawl_id: int, reason: str) -> None:
    crawl = crawls.get(cursor, crawl_id)
    if not crawl.loading:
        return
    message = f"The list broke off after {crawl.last_position:,} rows, which were taken. {reason}"
    if crawl.sync:
        message += " Nothing was removed from the collection."
        syncs.cancel(cursor, crawl_id)
    crawls.stop_loading(cursor, crawl_id, message if crawl.last_position else reason)


def end_stalled_lists(context: Context) -> None:
    with context.database.transaction() as cursor:
        stalled = crawls.stalled_loading(cursor)
    for crawl_id in stalled:
        break_off(context, crawl_id, "The rest never came. Add it again: indexed URLs are not fetched twice.")


@contextmanager
def growing(context: Context, crawl_id: int, patience: float) -> Iterator[tuple[Cursor, CrawlRow]]:
    """A transaction in which rows may be added. More must follow within `patience` seconds."""
    with context.database.transaction() as cursor:
        force_index_scans(cursor)
        images.block_deletes(cursor)
        crawls.lock(cursor, crawl_id)
        crawl = crawls.get(cursor, crawl_id)
        if not crawl.loading:
            reason = "It was cancelled." if crawl.state == "cancelled" else crawl.list_error
            raise ConflictError(
                "crawl_closed", f"Crawl {crawl_id} takes no more rows. {reason or ''}".strip()
            )
        crawls.keep_loading(cursor, crawl_id, patience)
        yield cursor, crawl


def room_in_sample(crawl: CrawlRow) -> int | None:
    return None if crawl.sample is None else max(int(crawl.sample - crawl.last_position), 0)


def _batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size, most = 0, _FIRST_BATCH_ROWS
    try:
        for row in rows:
            batch.append(row)
            size += len(row.text) + (len(str(row.metadata)) if row.metadata else 0)
            if len(batch) == most or size >= _BATCH_CHARACTERS:
                yield batch
                batch, size, most = [], 0, _BATCH_ROWS
    except InputError:
        yield batch
        raise
    yield batch


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].removesuffix('.')}."


def _label(name: str) -> str:
    return "".join(filter(str.isprintable, hide_passwords(name)))[:200]
