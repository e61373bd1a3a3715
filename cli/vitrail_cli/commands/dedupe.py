"""`vitrail dedupe`."""

import signal
from typing import Any

import click

from vitrail.client.crawls import require_success
from vitrail.client.duplicates import DuplicatesJob
from vitrail.client.records import Crawl
from vitrail_cli.client import Client, pass_client
from vitrail_cli.commands.add import column_option, encoding_option
from vitrail_cli.duplicate_reports import (
    against_option,
    drop_variants_option,
    kept_only_option,
    level_option,
    type_option,
)
from vitrail_cli.output import destination, note

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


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
def dedupe(client: Client, arguments: tuple[str, ...], out: str, kind: str | None, **options: Any) -> None:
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
    for number in _ENDING_SIGNALS:  # Each must end the command in a way that deletes the collection.
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _interrupt)
    crawl, job = client.dedupe(*arguments, out=destination(out), type=kind, **options)
    _report(crawl, job, options["drop_variants"], options["kept_only"])
    if options["keep"]:
        note(f"Review the groups at {client.server}/duplicates/{job.id}")
        note(f"Then write the file again: vitrail duplicates export {job.id} --rows --out FILE")
    require_success(crawl)


def _report(crawl: Crawl, job: DuplicatesJob, drop_variants: bool, kept_only: bool) -> None:
    found = f'URLs with a copy in "{job["against"]}"' if job["against"] else "URLs that are copies of another"
    note(f"Checked {crawl['indexed']:,} of {crawl['total']:,} URLs. {found}: {job['copies']:,}.")
    if job["variants"]:
        note(f"Variants, which are {'dropped too' if drop_variants else 'kept'}: {job['variants']:,}.")
    if unchecked := crawl["total"] - crawl["indexed"] + crawl["unusable"]:
        stay = " They stay in the cleaned list." if kept_only else ""
        note(f"Unchecked, as they could not be fetched or read, or have no URL: {unchecked:,}.{stay}")


def _interrupt(*_: object) -> None:
    # A closing terminal sends several, and the second must not cut the cleanup short.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    raise KeyboardInterrupt
