"""`vitrail delete`."""

from typing import Any

import click

from vitrail_cli.client import Client, pass_client
from vitrail_cli.output import confirm, json_option, print_json, say, yes_option


@click.command()
@click.option("--image", multiple=True, type=int, metavar="ID", help="An image, from every collection.")
@click.option("--url", multiple=True, metavar="URL", help="A listed URL.")
@click.option("--host", multiple=True, metavar="HOST", help="Every URL on a host.")
@click.option("--item", multiple=True, metavar="NAME", help="An item's rows.")
@click.option("--crawl", multiple=True, type=int, metavar="ID", help="A crawl.")
@click.option("--collection", metavar="NAME", help="A collection; or where to delete a URL, host or item.")
@yes_option
@json_option
@pass_client
def delete(client: Client, yes: bool, as_json: bool, **target: Any) -> None:
    """Delete an image, a URL, a host, an item, a crawl or a collection.

    It says what will go and asks first. Images that something else still holds stay, unless named by --image.
    Repeat an option to delete several of one kind.

    \b
    Examples:
      vitrail delete --host old.example.com
      vitrail delete --item SKU-17 --item SKU-18 --collection shop --yes
    """
    target = {kind: names for kind, names in target.items() if names not in ((), None)}
    if not yes:
        confirm(f"{client.delete(dry_run=True, **target).summary} Delete?", yes=False)
    removed = client.delete(**target)
    if as_json:
        print_json(removed)
    else:
        say(f"Deleted. URLs: {removed['urls']:,}. Images: {removed['images']:,}.")
