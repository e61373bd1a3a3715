"""`vitrail add`."""

import sys
from itertools import islice
from typing import Any

import click

from vitrail.client.crawls import require_success
from vitrail.client.folders import describe_skipped
from vitrail.client.records import ListSummary
from vitrail.client.sources import LIST_OPTIONS, ListOptions, Sources, reading, sort_out
from vitrail.client.submitting import note_list, submit
from vitrail.errors import ConflictError, InputError
from vitrail_cli.client import Client, pass_client
from vitrail_cli.crawl_reports import report, settle_sync
from vitrail_cli.output import Terminal, confirm, json_option, note, print_json

_PROBLEMS_SHOWN = 50

column_option = click.option(
    "--column", metavar="NAME", help="The column of image URLs, if it is not the one found."
)
encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    help="The encoding of the lists, such as cp1252, if it is not the one found.",
)


@click.command()
@click.argument("arguments", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--collection", metavar="NAME", help='The collection to add to.  [default: "default"]')
@column_option
@click.option("--id-column", metavar="NAME", help="The column that names each row's item.")
@encoding_option
@click.option("--list", "urls_are_lists", is_flag=True, help="URLs are lists, whatever their endings.")
@click.option(
    "--keep-images",
    metavar="PIXELS|original",
    help="Keep a copy of each image: at this shorter side, never enlarged, or the file itself.",
)
@click.option("--pages", is_flag=True, help="Index the images on listed web pages.")
@click.option("--refresh", is_flag=True, help="Ask again for URLs that are already indexed.")
@click.option(
    "--objects", is_flag=True, help="Turn objects on for the collection, for `search --mode objects`."
)
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Try only the first N rows.")
@click.option("--sync", is_flag=True, help="Make the collection match the list, removing what is not on it.")
@click.option("--yes", "-y", "confirm_removal", is_flag=True, help="Let a sync remove without asking.")
@click.option("--wait", is_flag=True, help="Show progress until the crawl ends.")
@click.option("--dry-run", is_flag=True, help="Print the image URLs and submit nothing. Needs no server.")
@json_option
@pass_client
def add(
    client: Client,
    arguments: tuple[str, ...],
    urls_are_lists: bool,
    wait: bool,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Index images from lists, URLs, files and folders.

    A SOURCE is a list (text, CSV, TSV, JSON, JSON Lines, Parquet, xlsx or a sitemap, gzipped or not), the URL
    of an image or of a list, an image file, a folder of images or of list shards, or - for standard input.

    The exit code is 1 if a list broke off, the crawl was cancelled, it ended with no image indexed, or a
    sync was refused or needs confirmation.

    \b
    Examples:
      vitrail add ~/Pictures --wait
      vitrail add products.csv --collection shop --id-column sku
      vitrail add products.csv --collection shop --id-column sku --sync
      vitrail add captions.parquet --collection train --keep-images 256
      vitrail add shards/ --sample 100 --wait
    """
    if options["sync"] and not options["collection"]:
        raise click.UsageError("--sync removes what is not listed, so name the collection with --collection.")
    list_options = {name: options[name] for name in LIST_OPTIONS}
    # The sources stay open for a second try, as standard input can be read only once.
    with sort_out(arguments, urls_are_lists=urls_are_lists) as sources:
        if dry_run:
            _print_urls(sources, list_options, options["sample"], options["sync"])
            return
        try:
            crawl = submit(client, sources, options)
        except ConflictError as refusal:
            if refusal.code != "mass_removal":
                raise
            confirm(f"{refusal} Remove them?", yes=False)
            options |= {"confirm_removal": True, "max_removal": refusal.to_remove}
            crawl = submit(client, sources, options)
    if wait:
        if crawl["disk"] and not as_json:
            report(client, crawl)
        crawl = settle_sync(client, client.crawls.wait(crawl))
        if options["objects"]:
            client.collections.wait_for_objects()
    if as_json:
        print_json(crawl)
    else:
        report(client, crawl)
    require_success(crawl)


def _print_urls(sources: Sources, options: ListOptions, sample: int | None, sync: bool) -> None:
    if sources.list_urls:
        raise InputError(
            "list_not_fetched", "--dry-run fetches nothing. Download the list and name the file."
        )
    usable = unusable = 0

    def show(url: str) -> None:
        nonlocal usable
        usable += 1
        sys.stdout.buffer.write(f"{url}\n".encode())

    def room() -> int | None:
        return sample and sample - usable - unusable

    for url in sources.image_urls[:sample]:
        show(url)
    for source in sources.lists:
        with reading(source, options) as listed:
            note_list(
                ListSummary(
                    name=source.name,
                    encoding=listed.encoding,
                    url_column=listed.column,
                    candidates=listed.candidates,
                ),
                Terminal(),
            )
            for row in islice(listed.whole_rows() if sync else listed.rows, room()):
                if row.url:
                    show(row.text)
                elif (unusable := unusable + 1) <= _PROBLEMS_SHOWN:
                    note(f"{source.name}, line {row.line}: {row.problem}")
    for file in islice(sources.image_files(), room()):
        show(file.absolute().as_uri())
    sys.stdout.flush()
    if sources.skipped.total():
        note(describe_skipped(sources.skipped))
    note(f"Image URLs: {usable:,}. Rows without a usable URL: {unusable:,}.")
    if not usable:
        raise InputError("empty_list", "There is no image URL to submit.")
