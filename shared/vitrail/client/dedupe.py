"""Checking lists for copies, in a collection that is deleted afterwards."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Any, NamedTuple

from vitrail.client import scratch
from vitrail.client.connection import Fields
from vitrail.client.crawls import require_success
from vitrail.client.duplicates import DuplicatesJob
from vitrail.client.part import Part
from vitrail.client.records import Crawl
from vitrail.client.saving import Destination, Location, save, table_type
from vitrail.client.sources import Sources, sort_out
from vitrail.client.submitting import submit
from vitrail.errors import InputError

if TYPE_CHECKING:
    from vitrail.client.client import Client


class Deduped(NamedTuple):
    crawl: Crawl
    job: DuplicatesJob


def dedupe(
    client: "Client",
    given: Sequence[Location | Sequence[Location]],
    out: Destination,
    *,
    type: str | None = None,
    kept_only: bool = False,
    drop_variants: bool = False,
    against: str | None = None,
    level: str = "thorough",
    keep: bool = False,
    **crawl_options: Any,
) -> Deduped:
    options = {"type": table_type(out, type), "kept_only": kept_only, "drop_variants": drop_variants}
    if against is not None:
        client.browse(collection=against, limit=1).page()
    with sort_out(given) as sources, ExitStack() as cleanup:
        _check_destination(out, sources)
        collection = cleanup.enter_context(scratch.collection(client, keep))
        sources.skipped_images = {}
        crawl = client.crawls.wait(submit(client, sources, crawl_options | {"collection": collection}))
        if crawl.list_error:  # Rows are missing, so no file could be the whole answer.
            require_success(crawl)
        job = client.duplicates.find(collection, against=against, level=level)
        save(_result(client, job, sources, crawl, options), out, client.reporter)
    return Deduped(crawl, job)


def _result(
    client: Part, job: DuplicatesJob, sources: Sources, crawl: Crawl, options: Fields
) -> Iterator[bytes]:
    if options["type"] == "parquet" and not (sources.local or sources.list_urls or sources.image_urls):
        from vitrail.client import parquet_columns

        if parquet_columns.can_restore(paths := [source.path for source in sources.lists]):
            every_row = _download(client, job, {**options, "kept_only": False})
            url_columns = [source["url_column"] for source in crawl["lists"]]
            return parquet_columns.restore(every_row, paths, url_columns, bool(options["kept_only"]))
    return _download(client, job, options)


def _download(client: Part, job: DuplicatesJob, options: Fields) -> Iterator[bytes]:
    yield from client.api.download(f"/duplicates/{job['id']}/export", options)
    # This fails if the collection expired while the command was suspended, and rows may be missing.
    scratch.renew(client, job["collection"])


def _check_destination(out: Destination, sources: Sources) -> None:
    """Fail now, and not after hours of fetching."""
    if not isinstance(out, str | os.PathLike):
        return
    path = Path(out).expanduser()
    if path.is_dir():
        raise InputError("bad_out", f"--out must name a file, and {out} is a folder.")
    if path.resolve() in map(Path.resolve, [*sources.local, *(source.path for source in sources.lists)]):
        raise InputError("bad_out", f"--out would overwrite the source {out}. Name another file.")
    try:
        NamedTemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError("bad_out", f"{out} cannot be written: {error.strerror}.") from None
