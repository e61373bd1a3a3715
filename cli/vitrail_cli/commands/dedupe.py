"""`vitrail dedupe`."""

import secrets
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from vitrail.errors import InputError, VitrailError
from vitrail_cli.client import Client, pass_client
from vitrail_cli.crawl_reports import note_list, require_success, wait_for_crawl
from vitrail_cli.duplicate_reports import against_option, level_option, wait_for_job
from vitrail_cli.output import note, save
from vitrail_cli.sources import column_option, encoding_option, sort_out
from vitrail_cli.submitting import submit


@click.command()
@click.argument("arguments", metavar="LIST...", nargs=-1, required=True)
@click.option("--out", metavar="FILE", required=True, help="The CSV file to write, or - for standard output.")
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
    duplicate  false  a copy of its group's best version
    leaked     false  it has a copy in the --against collection
    unchecked         it could not be fetched; `reason` says why

    \b
    Examples:
      vitrail dedupe products.csv --out checked.csv
      vitrail dedupe test.parquet --against train --out leaks.csv
    """
    _check_destination(out, arguments)
    if against is not None:
        client.get("/images", {"collection": against, "limit": 1})
    with sort_out(arguments) as sources, _scratch_collection(client, keep) as collection:
        crawl = submit(client, sources, {"collection": collection}, {"column": column, "encoding": encoding})
        for source in crawl["lists"]:
            note_list(source)
        crawl = wait_for_crawl(client, crawl)
        if crawl["list_error"]:  # Rows are missing, so no file could be the whole answer.
            require_success(crawl)
        request = {"collection": collection, "against": against, "level": level}
        job = wait_for_job(client, client.post("/duplicates", request))
        save(client.download(f"/duplicates/{job['id']}/rows.csv"), out)
        found = f'URLs with a copy in "{against}"' if against else "URLs that are copies of another"
        note(f"Checked {crawl['indexed']:,} of {crawl['total']:,} URLs. {found}: {job['copies']:,}.")
        if unchecked := crawl["total"] - crawl["indexed"] + crawl["unusable"]:
            note(f"Unchecked, as they could not be fetched or have no URL: {unchecked:,}.")
        if keep:
            note(f"Review the groups at {client.server}/duplicates/{job['id']}")
    require_success(crawl)


def _check_destination(out: str, arguments: Sequence[str]) -> None:
    """Fail now, and not after hours of fetching."""
    if out == "-":
        return
    path = Path(out)
    if path.is_dir() or path.suffix.lower() in (".parquet", ".json", ".jsonl", ".tsv", ".xlsx", ".gz"):
        raise InputError("bad_out", f"The result is a CSV file, so --out cannot be {out}.")
    if path.resolve() in [Path(argument).expanduser().resolve() for argument in arguments]:
        raise InputError("bad_out", f"--out would overwrite the list {out}. Name another file.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError("bad_out", f"{out} cannot be written: {error.strerror}.") from None


@contextmanager
def _scratch_collection(client: Client, keep: bool) -> Iterator[str]:
    name = f"dedupe-{secrets.token_hex(4)}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    client.post("/collections", {"name": name})
    kept = f"The list stays on the server until you run: vitrail delete --collection {name}"
    note(f'Indexing the list in the new collection "{name}".')
    try:
        yield name
    finally:
        try:
            if not keep:
                client.post("/removal", {"collection": name})
                kept = f'Deleted "{name}". The server keeps none of its rows, and no image that only it held.'
        except VitrailError as error:
            note(error)
        finally:
            note(kept)
