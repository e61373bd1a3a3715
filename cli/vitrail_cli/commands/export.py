"""`vitrail export`: the index as a table, or its kept images as a data set."""

from pathlib import Path
from typing import Any

import click

from vitrail.client.datasets import DATASET_TYPES, Dataset
from vitrail.client.saving import TYPE_BY_SUFFIX
from vitrail_cli.client import Client, pass_client
from vitrail_cli.commands.filters import ORDER, filter_options
from vitrail_cli.output import destination, note, print_json, say

_FOR_DATASETS = [
    click.Option(["--drop-duplicates"], is_flag=True, help="Write each picture once."),
    click.Option(
        ["--drop-variants"], is_flag=True, help="Write one image of each group, without its variants."
    ),
    click.Option(
        ["--drop-leaks"], multiple=True, metavar="COLLECTION", help="Leave out what has a copy there."
    ),
    click.Option(["--drop-flagged"], is_flag=True, help="Leave out images that have any flag."),
    click.Option(["--drop-unkept"], is_flag=True, help="Leave out images of which no copy is kept."),
    click.Option(["--split"], metavar="80/10/10", help="Percent for train, validation and test."),
    click.Option(["--seed"], type=click.IntRange(0), help="Another seed gives another split.  [default: 0]"),
    click.Option(["--caption"], metavar="COLUMN", help="Each sample's text.  [default: caption]"),
    click.Option(["--label"], metavar="COLUMN", help="In an image folder, a folder for each of its values."),
    click.Option(["--size"], metavar="PIXELS", help="Shrink to this shorter side.  [default: as kept]"),
    click.Option(["--shard-size"], type=click.IntRange(1), help="Samples in a shard.  [default: 10000]"),
    click.Option(["--overwrite"], is_flag=True, help="Replace an earlier data set in the folder."),
    click.Option(["--json", "as_json"], is_flag=True, help="Print what the data set holds as JSON."),
]


@click.command()
@click.option(
    "--out",
    "-o",
    default="-",
    metavar="PATH",
    help="The file to write, or for a data set a folder or s3://BUCKET/PREFIX. Default: standard output.",
)
@click.option(
    "--type",
    "kind",
    type=click.Choice(["parquet", "csv", "jsonl", *DATASET_TYPES]),
    help="Default: by the ending of --out, or jsonl on standard output.",
)
@click.option("--keys/--no-keys", default=True, help="In a table, include each image's search key.")
@click.option("--order", type=ORDER, help="Of a table's lines.  [default: oldest]")
@filter_options
@pass_client
def export(client: Client, out: str, kind: str | None, keys: bool, order: str | None, **fields: Any) -> None:
    """Write the index as a table, or its kept images as a data set.

    A table has URLs, metadata, coefficients and keys, a line for each source of each image. A data set, of
    the type webdataset or imagefolder, has the images of `vitrail add --keep-images`. The options from
    --drop-duplicates on are for data sets. The same command resumes one that was interrupted.

    \b
    Examples:
      vitrail export --out index.parquet
      vitrail export --collection shop --no-keys --out shop.csv
      vitrail export | jq .url
      vitrail export --type webdataset --out shards --drop-duplicates --drop-flagged --split 80/10/10
      vitrail export --type imagefolder --out s3://sets/pets --label species
    """
    if (fields["format"] or "").lower() in (*TYPE_BY_SUFFIX.values(), *DATASET_TYPES):
        raise click.UsageError(f"--format filters images. For the file, give --type {fields['format']}.")
    if kind in DATASET_TYPES:
        if out in ("-", ""):
            raise click.UsageError("A data set needs --out, with a folder or s3://BUCKET/PREFIX.")
        if order:
            raise click.UsageError("--order is for tables, not for data sets.")
        as_json = fields.pop("as_json")
        dataset = client.datasets.write(out, type=kind, **fields)
        print_json(dataset) if as_json else _report(dataset, out)
        return
    for option in _FOR_DATASETS:
        if (value := fields.pop(str(option.name))) or (value == 0 and value is not False):
            raise click.UsageError(f"{option.opts[0]} needs --type webdataset or --type imagefolder.")
    if out.startswith("s3://") or Path(out).is_dir():
        raise click.UsageError(
            "A table goes to a file. A folder or bucket needs --type webdataset or imagefolder."
        )
    client.export(destination(out), type=kind, keys=keys, order=order, **fields)


export.params += _FOR_DATASETS


def _report(dataset: Dataset, out: str) -> None:
    splits = ", ".join(f"{count:,} {name}" for name, count in dataset.splits.items())
    say(f"Wrote {dataset.samples:,} samples to {out}{f': {splits}' if splits else ''}.")
    if left_out := ", ".join(f"{count:,} {reason}" for reason, count in dataset.left_out.items() if count):
        say(f"Left out: {left_out}.")
    if empty := [name for name, count in dataset.splits.items() if not count]:
        note(f"Nothing went to {' and '.join(empty)}: there are too few separate items and duplicate groups.")
    if dataset.pending:
        note(f"Crawls had {dataset.pending:,} URLs still to fetch, which are not in it.")
    if not dataset.caption and dataset["request"]["type"] == "webdataset":
        note('There is no column "caption", so the texts are empty. Name one with --caption.')
