"""`vitrail audit`."""

import shlex
from collections.abc import Sequence

import click

from vitrail.client.audit import Audit, Bar
from vitrail.wording import counted
from vitrail_cli.client import Client, pass_client
from vitrail_cli.output import json_option, note, print_json, print_table, say

_BAR_WIDTH = 24
_IDS_SHOWN = 6


@click.command()
@click.option("--collection", metavar="NAME", default="default", show_default=True)
@json_option
@pass_client
def audit(client: Client, collection: str, as_json: bool) -> None:
    """Show what a collection holds: sizes, hosts, flags, duplicates, metadata, groups and outliers.

    \b
    Examples:
      vitrail audit --collection shop
      vitrail browse --collection shop --flag blurry
      vitrail browse --collection shop --group outliers
    """
    found = client.audit(collection)
    if not found.current:
        note("The figures lag behind the collection, which is still changing or waits for the workers.")
    if as_json:
        print_json(found)
        return
    images = counted(found.images, "image")
    say(f'"{found.collection}" has {images}, {found.flagged.images:,} of them flagged.')
    if not found.images:
        return
    charts = [("flag", found.flags), ("shorter side", found.sizes), ("shape", found.shapes)]
    charts += [("format", found.formats), ("host", found.hosts)]
    for heading, bars in charts + [(column.field, column.common) for column in found.metadata]:
        _print_chart(heading, bars, found.images)
    _print_groups(found)
    _print_duplicates(found)


def _print_chart(heading: str, bars: Sequence[Bar], total: int) -> None:
    if bars:
        say("")
        rows = ([bar.label, bar.images, "#" * round(_BAR_WIDTH * bar.images / total)] for bar in bars)
        print_table([heading, "images", ""], rows)


def _print_groups(found: Audit) -> None:
    say("")
    print_table(
        [f"group by {found.grouped_by}", "images", "such as"],
        (
            [group.filters["group"], group.images, " ".join(map(str, group.examples[:_IDS_SHOWN]))]
            for group in (*found.groups, found.outliers)
        ),
    )


def _print_duplicates(found: Audit) -> None:
    say("")
    say(f"Files with several URLs: {found.duplicates.repeated.images:,}.")
    if job := found.duplicates.found:
        say(f"Found by duplicates job {job.job}: copies {job.copies:,}, variants {job.variants:,}.")
    else:
        say(f"To look for copies: vitrail duplicates find --collection {shlex.quote(found.collection)}")
