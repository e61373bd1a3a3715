"""The commands that read the index: `browse`, `show` and `status`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import click
import humanize

from vitrail_cli.client import Client, pass_client
from vitrail_cli.commands.filters import ORDER, cursor_option, filter_options
from vitrail_cli.commands.search import image_cells
from vitrail_cli.output import json_option, note, print_json, print_table, say


@click.command()
@click.argument("words", nargs=-1)
@click.option("--limit", type=int, default=50, show_default=True, help="The number of images.")
@click.option("--order", type=ORDER, default="newest", show_default=True)
@filter_options
@cursor_option
@json_option
@pass_client
def browse(client: Client, words: Sequence[str], q: str | None, as_json: bool, **fields: Any) -> None:
    """List indexed images, or those whose URL, item or metadata holds all the WORDS.

    \b
    Examples:
      vitrail browse
      vitrail browse red shoe --collection shop
      vitrail browse --metadata brand=Acme --min-width 1000 --json
    """
    page = client.browse(" ".join([*words, q or ""]).strip(), **fields).page()
    if as_json:
        print_json(page.answer)
        return
    _print_images(page)
    if page.answer["next"]:
        note(f"There are more: add --cursor {page.answer['next']}")


@click.command()
@click.argument("image_id", type=click.IntRange(0), required=False, metavar="[ID]")
@click.option("--item", help="Show an item's images instead.")
@click.option("--collection", metavar="NAME", help="Where the item is, if several collections have it.")
@json_option
@pass_client
def show(
    client: Client, image_id: int | None, item: str | None, collection: str | None, as_json: bool
) -> None:
    """Show a stored image with its sources and coefficients, or an item.

    \b
    Examples:
      vitrail show 1234
      vitrail show --item SKU-7 --collection shop
    """
    if (image_id is None) == (item is None):
        raise click.UsageError("Give either an image's id or --item.")
    answer = client.image(image_id or 0) if item is None else client.item(item, collection)
    if as_json:
        print_json(answer)
    elif item is None:
        _print_details(answer)
    else:
        _print_images(answer["images"])


@click.command()
@json_option
@pass_client
def status(client: Client, as_json: bool) -> None:
    """Show the size of the index and the work under way."""
    answer = client.status()
    if as_json:
        print_json(answer)
        return
    say(f"Server          {client.server}")
    say(f"Images          {answer['images']:,}")
    say(f"Collections     {answer['collections']:,}")
    say(f"Running crawls  {answer['running_crawls']:,}")
    say(f"Pending URLs    {answer['pending']:,}")
    if answer["objects"]["collections"]:
        say(f"Objects         {answer['objects']['pending']:,} images pending")
    if (subject := answer["subject"])["model"]:
        left = (
            f", about {humanize.naturaldelta(subject['seconds_left'])} left"
            if subject["seconds_left"]
            else ""
        )
        say(f"Subject keys    {subject['images']:,} images, {subject['pending']:,} pending{left}")
    say(f"Workers         {answer['workers']:,} processes")
    say(f"Database        {answer['database_bytes'] / 1e6:,.0f} MB")
    if answer["pending"] and not answer["workers"]:
        note("URLs are waiting, but no worker is running. Start one with `vitrail worker`.")


def _print_images(images: Sequence[Mapping[str, Any]]) -> None:
    if images:
        flagged = any(image["flags"] for image in images)
        rows = ([*image_cells(image), *[",".join(image["flags"])] * flagged] for image in images)
        print_table(["id", "size", "item", "url", *["flags"] * flagged], rows)
    else:
        note("No images found.")


def _print_details(image: Mapping[str, Any]) -> None:
    say(
        f"Image {image['id']}: {image['width']}×{image['height']} {image['format']}, {image['bytes']:,} bytes"
    )
    if image["flags"]:
        say("Flags: " + ", ".join(f"{flag} ({image['flag_scores'][flag]:.2f})" for flag in image["flags"]))
    say("")
    print_table(
        ["collection", "crawl", "item", "url", "metadata"],
        (
            [*(row[name] for name in ("collection", "crawl", "item", "url")), _json(row["metadata"])]
            for row in image["sources"]
        ),
    )
    if image["more_sources"]:
        note("It has more sources. `vitrail export` writes them all.")
    say("")
    print_table(
        ["coefficient", "value"], ([name, round(value, 5)] for name, value in image["coefficients"].items())
    )


def _json(metadata: Mapping[str, Any]) -> str:
    return json.dumps(metadata, ensure_ascii=False) if metadata else ""
