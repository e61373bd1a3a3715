"""`vitrail dedupe`."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import click

from vitrail.errors import InputError
from vitrail_cli import scratch
from vitrail_cli.answers import Crawl, DuplicatesJob
from vitrail_cli.client import Client, Fields, pass_client
from vitrail_cli.crawl_reports import note_list, require_success, wait_for_crawl
from vitrail_cli.duplicate_reports import (
    against_option,
    drop_variants_option,
    file_type,
    kept_only_option,
    level_option,
    type_option,
    wait_for_job,
)
from vitrail_cli.output import note, save
from vitrail_cli.sources import Sources, column_option, encoding_option, sort_out
from vitrail_cli.submitting import submit


@click.command()
@click.argument("arguments", metavar="LIST...", nargs=-1, required=True)
@click.option(
    "--out",
    metavar="FILE",
    required=True,
    help="The .csv, .parquet or .jsonl file to write, or - for standard output.",
)
@type_option
@kept_only_option
@drop_variants_option
@against_option
@level_option
@column_option
@encoding_option
@click.option("--keep", is_flag=True, help="Leave the list on the server, as a new collection to review.")
@pass_client
def dedupe(
    client: Client,
    arguments: tuple[str, ...],
    out: str,
    kind: str | None,
    kept_only: bool,
    drop_variants: bool,
    against: str | None,
    level: str,
    column: str | None,
    encoding: str | None,
    keep: bool,
) -> None:
    """Hand a list's rows back, each marked with outcome, group and keep.

    A LIST is anything that `vitrail add` takes. It is indexed in a collection of its own, which is deleted
    afterwards. Your collections stay as they are.

    \b
    outcome    keep
    unique     true   no copy was found
    best       true   the best version of its group
    variant    true   it differs from the best version; `reason` says how
    duplicate  false  a row that is kept shows all that it shows
    leaked     false  it has a copy or a variant in the --against collection
    unchecked         it could not be fetched; `reason` says why

    \b
    Examples:
      vitrail dedupe products.csv --out checked.csv
      vitrail dedupe train.parquet --kept-only --out clean.parquet
      vitrail dedupe test.parquet --against train --out leaks.csv
    """
    options = {"type": file_type(out, kind), "kept_only": kept_only, "drop_variants": drop_variants}
    if against is not None:
        client.get("/images", {"collection": against, "limit": 1})
    with sort_out(arguments) as sources, ExitStack() as cleanup:
        _check_destination(out, sources)
        collection = cleanup.enter_context(scratch.collection(client, keep))
        sources.skipped_images = {}
        crawl = submit(client, sources, {"collection": collection}, {"column": column, "encoding": encoding})
        for source in crawl["lists"]:
            note_list(source)
        crawl = wait_for_crawl(client, crawl)
        if crawl["list_error"]:  # Rows are missing, so no file could be the whole answer.
            require_success(crawl)
        request = {"collection": collection, "against": against, "level": level}
        job = wait_for_job(client, client.post("/duplicates", request))
        save(_result(client, job, sources, crawl, options), out)
        _report(crawl, job, drop_variants, kept_only)
        if keep:
            note(f"Review the groups at {client.server}/duplicates/{job['id']}")
            note(f"Then write the file again: vitrail duplicates export {job['id']} --rows --out FILE")
    require_success(crawl)


def _result(
    client: Client, job: DuplicatesJob, sources: Sources, crawl: Crawl, options: Fields
) -> Iterator[bytes]:
    if options["type"] == "parquet" and not (sources.local or sources.list_urls or sources.image_urls):
        from vitrail_cli import parquet_columns

        if parquet_columns.can_restore(paths := [source.path for source in sources.lists]):
            every_row = _download(client, job, {**options, "kept_only": False})
            url_columns = [source["url_column"] for source in crawl["lists"]]
            return parquet_columns.restore(every_row, paths, url_columns, bool(options["kept_only"]))
    return _download(client, job, options)


def _download(client: Client, job: DuplicatesJob, options: Fields) -> Iterator[bytes]:
    yield from client.download(f"/duplicates/{job['id']}/export", options)
    # This fails if the collection expired while the command was suspended, and rows may be missing.
    scratch.renew(client, job["collection"])


def _report(crawl: Crawl, job: DuplicatesJob, drop_variants: bool, kept_only: bool) -> None:
    found = f'URLs with a copy in "{job["against"]}"' if job["against"] else "URLs that are copies of another"
    note(f"Checked {crawl['indexed']:,} of {crawl['total']:,} URLs. {found}: {job['copies']:,}.")
    if job["variants"]:
        note(f"Variants, which are {'dropped too' if drop_variants else 'kept'}: {job['variants']:,}.")
    if unchecked := crawl["total"] - crawl["indexed"] + crawl["unusable"]:
        stay = " They stay in the cleaned list." if kept_only else ""
        note(f"Unchecked, as they could not be fetched or read, or have no URL: {unchecked:,}.{stay}")


def _check_destination(out: str, sources: Sources) -> None:
    """Fail now, and not after hours of fetching."""
    if out == "-":
        return
    path = Path(out)
    if path.is_dir():
        raise InputError("bad_out", f"--out must name a file, and {out} is a folder.")
    if path.resolve() in map(Path.resolve, [*sources.local, *(source.path for source in sources.lists)]):
        raise InputError("bad_out", f"--out would overwrite the source {out}. Name another file.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError("bad_out", f"{out} cannot be written: {error.strerror}.") from None
