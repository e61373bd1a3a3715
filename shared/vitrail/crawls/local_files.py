"""Files that a client sends instead of URLs. They wait in PostgreSQL, so workers need no shared disk."""

from collections.abc import Mapping, Sequence

from vitrail import broker
from vitrail.context import Context
from vitrail.crawls import submit
from vitrail.crawls.models import LocalFile
from vitrail.errors import BusyError, TooLargeError
from vitrail.lists import Row
from vitrail.store.crawl import files, loading, origin_queues
from vitrail.store.db import reserve
from vitrail.store.db.database import Cursor
from vitrail.vision.decode.photo_metadata import FIELDS, photo_metadata

MAX_WAITING_BYTES = 256 * 2**20
_SECONDS_BETWEEN_FILES = 600


def add_files(
    context: Context, crawl_id: int, offered: Sequence[LocalFile], contents: Mapping[int, bytes]
) -> list[int]:
    """Add the files that are indexed already or whose content is given, by their place in `offered`.

    Returns the places of the others: they are new or have changed, and must be offered again with content.
    """
    limit = context.settings.max_image_bytes
    if any(len(content) > limit for content in contents.values()):
        raise TooLargeError("too_large", f"A file is larger than the limit of {limit:,} bytes.")
    photos = {place: photo_metadata(content) for place, content in contents.items()}
    with submit.growing(context, crawl_id, _SECONDS_BETWEEN_FILES) as (cursor, crawl):
        # Refuse only after the commit, which extends the crawl's deadline for more rows.
        busy = bool(contents) and _must_wait(cursor, crawl_id, sum(map(len, contents.values())))
        offered = [] if busy else offered[: submit.room_in_sample(crawl)]
        urls = [loading.local_url(file.url, crawl.collection_id) for file in offered]
        digests = [loading.url_digest(url) for url in urls]
        fingerprints = files.indexed_fingerprints(cursor, crawl, digests)
        earlier = files.latest_metadata(cursor, digests)
        rows, needed, changed = [], [], {}
        for place, file in enumerate(offered):
            if file.problem:
                rows.append(Row(0, file.url, None, file.problem, file.item, file.metadata))
                continue
            if crawl.refresh or fingerprints[place] != file.fingerprint:
                if place not in contents:
                    needed.append(place)
                    continue
                changed[digests[place]] = files.WaitingFile(file.fingerprint, contents[place])
            # A file that has not changed is not sent again, so what it says comes from its last row.
            photo = photos.get(place, earlier.get(digests[place], {}))
            metadata = {name: photo[name] for name in FIELDS if name in photo} | file.metadata
            rows.append(Row(0, file.url, urls[place], None, file.item, metadata))
        files.add(cursor, crawl_id, {d: changed[d] for d in files.unlisted(cursor, crawl_id, list(changed))})
        origin_queues.activate(cursor, crawl_id, loading.add_rows(cursor, crawl, None, rows, changed))
    broker.wake_workers(context)
    if busy:
        raise BusyError("files_waiting", "The workers are still busy with the files sent so far.")
    return needed


def _must_wait(cursor: Cursor, crawl_id: int, size: int) -> bool:
    """On a tight disk fewer files wait, or they would take the room that indexing them needs."""
    reserve.require(cursor)
    waiting = files.waiting_bytes(cursor, crawl_id)
    if waiting and (waiting >= MAX_WAITING_BYTES or not reserve.fits(cursor, waiting + 2 * size)):
        return True
    reserve.require(cursor, size)
    return False
