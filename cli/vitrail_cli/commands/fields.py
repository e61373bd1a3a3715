"""`vitrail fields`."""

import textwrap

import click

from vitrail_cli.client import Client, pass_client
from vitrail_cli.output import json_option, print_json, print_table


@click.command()
@click.option("--collection", metavar="NAME", help="Only this collection's columns.")
@json_option
@pass_client
def fields(client: Client, collection: str | None, as_json: bool) -> None:
    """List the fields that --where can name, with their common values."""
    found = client.fields(collection)
    if as_json:
        print_json({"fields": found})
        return
    print_table(
        ["field", "of", "kind", "common values"],
        ([one.name, one.of, one.kind, textwrap.shorten(", ".join(one.common_values), 80)] for one in found),
    )
