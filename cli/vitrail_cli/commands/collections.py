"""`vitrail collections`."""

from typing import Any

import click

from vitrail_cli.client import Client, pass_client
from vitrail_cli.output import json_option, note, print_json, print_table


@click.command()
@click.argument("action", type=click.Choice(["list", "create", "rename", "objects"]), default="list")
@click.argument("names", nargs=-1)
@json_option
@pass_client
def collections(client: Client, action: str, names: tuple[str, ...], as_json: bool) -> None:
    """List, create or rename collections, or turn their objects on or off. `vitrail delete` removes one.

    \b
    Examples:
      vitrail collections
      vitrail collections create shop
      vitrail collections rename shop "shop 2026"
      vitrail collections objects shop on
    """
    answer: dict[str, Any]
    match action, names:
        case "list", ():
            answer = {"collections": client.collections.list()}
        case "create", (name,):
            answer = client.collections.create(name)
        case "rename", (name, new_name):
            answer = client.collections.rename(name, new_name)
        case "objects", (name, "on" | "off" as state):
            answer = client.collections.set_objects(name, state == "on")
        case _:
            raise click.UsageError(
                "Give `list`, `create NAME`, `rename NAME NEW_NAME` or `objects NAME on|off`."
            )
    if as_json:
        print_json(answer)
    elif rows := answer.get("collections", [answer]):
        columns = ["name", "images", "crawls"]
        print_table(
            [*columns, "objects"],
            ([*map(row.get, columns), "on" if row["objects"] else "off"] for row in rows),
        )
    else:
        note("There are no collections yet. `vitrail add` makes the first.")
