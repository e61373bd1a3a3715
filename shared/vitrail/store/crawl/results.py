"""Recording what became of claimed URLs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vitrail.errors import ConflictError
from vitrail.lists import Row
from vitrail.net.urls import parse_url
from vitrail.store.catalog import collections, corrections, images, indexing, kept_images, placeholders
from vitrail.store.crawl import crawls, files, loading, origin_queues, queue, referrals
from vitrail.store.crawl.origins import LOCAL
from vitrail.store.db import locks
from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor
from vitrail.store.db.planner import force_index_scans
from vitrail.store.index import key_versions
from vitrail.store.monitoring import workers
from vitrail.vision.decode.copying import Copy


class Result(NamedTuple):
    """The final outcome of an entry. `indexed` without a file means that the URL keeps the image it has."""

    entry: queue.Entry
    outcome: str
    cause: str | None = None
    message: str | None = None
    file: indexing.DescribedFile | None = None
    etag: str | None = None
    last_modified: str | None = None
    page: referrals.Page | None = None
    """If it is a web page with images."""
    copy: Copy | None = None
    """What to keep of the file, until it has been written to the storage."""
    kept: kept_images.KeptImage | None = None
    """Where it has been written."""


def save(cursor: Cursor, session_id: int, results: Sequence[Result]) -> None:
    """Store the results that this session still has a claim on. Others were cancelled or reassigned."""
    force_index_scans(cursor)
    correcting = corrections.due(cursor, [r.file for r in results if r.file and not r.entry.rekey])
    kept = [(result.file.digest, result.kept) for result in results if result.file and result.kept]
    results = [_as_asked(result) for result in results]
    replacing = any(result.file and result.entry.known for result in results)
    growing = any(result.page for result in results)
    locks.hold(cursor, locks.Lock.CATALOG, shared=not (replacing or correcting))
    locks.hold_crawls(cursor, (result.entry.crawl_id for result in results), shared=not growing)

    needed = set(key_versions.in_use(cursor))
    if any(result.file and not needed <= result.file.versions.keys() for result in results):
        raise ConflictError("rekey_began", "A rekey has begun, so this session's work starts afresh.")
    results = _without_deleted_images(cursor, results)
    held = queue.finish(cursor, session_id, [result.entry for result in results])
    results = [result for result in results if result.entry[:2] in held]
    if not results:
        kept_images.give_up(cursor, [file.name for _, file in kept])
        return
    if correcting:
        corrections.correct(cursor, correcting.values())
    if listed := [result for result in results if not result.entry.rekey]:
        maybe_orphans, shared = _store_files(cursor, listed, replacing)
        changed = _repoint_rows(cursor, listed) if replacing else set()
        changed |= _record_outcomes(cursor, listed)
        if maybe_orphans:
            images.drop_unheld(cursor, maybe_orphans)
        collections.mark_changed(cursor, changed)
        placeholders.rescore(cursor, shared)
    if refetched := [result for result in results if result.entry.rekey]:
        _store_new_keys(cursor, refetched, max(needed))
    kept_images.add(cursor, kept)
    indexed = [result.entry for result in results if result.outcome == "indexed"]
    referrals.discard(cursor, [(entry.crawl_id, entry.url_digest) for entry in indexed if entry.referrer])
    files.discard(cursor, [(e.crawl_id, e.url_digest) for e, *_ in results if e.origin == LOCAL])

    by_crawl = defaultdict(list)
    for result in results:
        by_crawl[result.entry.crawl_id].append(result)
    new_origins = {}
    for crawl_id, finished in sorted(by_crawl.items()):
        # Images from pages are counted first, or the crawl would look finished for a moment.
        new_origins[crawl_id] = _add_page_images(cursor, crawl_id, finished)
        counts = crawls.Counts(result.outcome for result in finished)
        counts["pending"] = -len(finished)
        crawls.recount(cursor, crawl_id, counts, fetched=len(finished))
    for crawl_id, origins in new_origins.items():
        origin_queues.activate(cursor, crawl_id, origins)
    workers.tally(cursor, session_id, Counter(result.outcome for result in results))


def _as_asked(result: Result) -> Result:
    """A URL that was fetched only to correct or copy its image keeps that image, whatever it has answered."""
    entry = result.entry
    if not entry.needs_file or entry.refresh or entry.origin == LOCAL:
        return result
    if entry.lacks_copy and not result.file:
        return result
    if entry.lacks_copy and result.file and result.file.digest.hex() != entry.lacks_copy:
        message = (
            'The URL now serves another file than the indexed one. The "refresh" option takes the new one.'
        )
        return Result(entry, "failed", "changed", message)
    return Result(entry, "indexed")


def _without_deleted_images(cursor: Cursor, results: Sequence[Result]) -> Sequence[Result]:
    """Leave out URLs whose existing image has been deleted. They are queued again when the session ends."""
    reusing = [r.entry.url_digest for r in results if r.outcome == "indexed" and not r.file]
    if not reusing:
        return results
    cursor.execute("SELECT digest FROM urls WHERE digest = ANY(%s::uuid[])", [reusing])
    vanished = set(reusing) - {digest for (digest,) in cursor}
    return [result for result in results if result.entry.url_digest not in vanished]


def _store_files(cursor: Cursor, results: Sequence[Result], replacing: bool) -> tuple[set[int], set[int]]:
    """Point URLs at their images. Returns those that may have lost their last row, and those seen before."""
    fetched = [result.file for result in results if result.file]
    ids = indexing.add_new_images(cursor, fetched)
    again = Counter(file.digest for file in fetched) - Counter(ids.keys())
    shared = images.ids_of(cursor, again) if again else {}
    ids |= shared
    urls = {r.entry.url_digest: (ids[r.file.digest], r.etag, r.last_modified) for r in results if r.file}
    if not urls:
        return set(), set()
    former: set[int] = set()
    if replacing:
        cursor.execute("DELETE FROM urls WHERE digest = ANY(%s::uuid[]) RETURNING image_id", [list(urls)])
        former = {image_id for (image_id,) in cursor}
    # When two crawls race for one URL, the first image is kept and the second is dropped.
    cursor.execute(
        """INSERT INTO urls SELECT * FROM unnest(%s::uuid[], %s::bigint[], %s::text[], %s::text[])
           ON CONFLICT DO NOTHING RETURNING image_id""",
        as_arrays((digest, *url) for digest, url in sorted(urls.items())),
    )
    unused = set(ids.values()) - {image_id for (image_id,) in cursor}
    return former | unused, set(shared.values())


def _repoint_rows(cursor: Cursor, results: Sequence[Result]) -> set[int]:
    """Give a URL's rows in every crawl its new image, and return their collections."""
    cursor.execute(
        """UPDATE list_rows SET image_id = urls.image_id FROM urls
           WHERE digest = ANY(%s::uuid[]) AND url_digest = digest AND list_rows.image_id <> urls.image_id
           RETURNING collection_id""",
        [[result.entry.url_digest for result in results if result.file]],
    )
    return {collection_id for (collection_id,) in cursor}


def _store_new_keys(cursor: Cursor, results: Sequence[Result], version: int) -> None:
    """A URL that now serves other bytes matches no image.

    The rows are deleted, or they would keep images alive.
    """
    described = {result.file.digest: result.file.versions[version] for result in results if result.file}
    ids = images.ids_of(cursor, described)
    indexing.add_missing_keys(cursor, version, {ids[digest]: described[digest] for digest in ids})
    cursor.execute(
        "DELETE FROM list_rows WHERE url_digest = ANY(%s::uuid[]) AND crawl_id + 0 = %s",
        [[result.entry.url_digest for result in results], results[0].entry.crawl_id],
    )


def _record_outcomes(cursor: Cursor, results: Sequence[Result]) -> set[int]:
    """Returns the collections of the rows."""
    cursor.execute(
        """UPDATE list_rows
           SET outcome = result.outcome, cause = result.cause, message = result.message,
               image_id = (SELECT image_id FROM urls WHERE digest = result.url_digest)
           FROM unnest(%s::int[], %s::uuid[], %s::outcome[], %s::text[], %s::text[])
               result (crawl_id, url_digest, outcome, cause, message)
           WHERE list_rows.url_digest = result.url_digest AND list_rows.crawl_id + 0 = result.crawl_id
           RETURNING collection_id""",
        as_arrays(
            (r.entry.crawl_id, r.entry.url_digest, r.outcome, r.cause, _storable(r.message)) for r in results
        ),
    )
    return {collection_id for (collection_id,) in cursor}


def _storable(message: str | None) -> str | None:
    """A decoder's message may quote any bytes of the file."""
    return message and "".join(filter(str.isprintable, message[:500]))


def _add_page_images(cursor: Cursor, crawl_id: int, results: Sequence[Result]) -> set[str]:
    """Each image becomes a row with its page's line, item and metadata."""
    rows = []
    for result in results:
        if result.page:
            cursor.execute(
                "SELECT line, item, metadata FROM list_rows WHERE crawl_id = %s AND position = %s",
                result.entry[:2],
            )
            [(line, item, metadata)] = cursor.fetchall()
            metadata = {**metadata, "page": result.entry.url}
            rows += [Row(line, url, parse_url(url), None, item, metadata) for url in result.page.images]
    if not rows:
        return set()
    origins = loading.add_rows(cursor, crawls.get(cursor, crawl_id), None, rows)
    referrals.add(cursor, crawl_id, [result.page for result in results if result.page])
    return origins
