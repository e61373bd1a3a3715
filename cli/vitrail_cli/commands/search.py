"""`vitrail search` and `vitrail compare`."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click

from vitrail.client.queries import Query
from vitrail_cli.client import Client, pass_client
from vitrail_cli.commands.filters import cursor_option, filter_options
from vitrail_cli.output import json_option, note, print_json, print_table, say

_MORE_COLUMNS = {"copies": ["relation", "overlap"], "objects": ["where"]}

_color_option = click.option(
    "--color", type=click.FloatRange(0, 1), help="How much color counts. 0 is structure alone."
)
_box_option = click.option(
    "--box", metavar="L,T,R,B", help="Use only this part of the query, in fractions of its width and height."
)


@click.command()
@click.argument("images", nargs=-1, metavar="IMAGE_OR_URL")
@click.option("--id", "ids", type=int, multiple=True, help="Search with a stored image. May be repeated.")
@click.option("--item", help="Search with all images of a stored item.")
@click.option("--item-collection", metavar="NAME", help="Where the item is, if several collections have it.")
@click.option(
    "--mode",
    type=click.Choice(["similar", "copies", "objects", "subject", "coefficients"]),
    help="Look for similar structure (the default), confirmed copies, pictures inside others, "
    "the same subject, or by the twelve numbers.",
)
@click.option("--text", help="What the images should show, in words. Alone, or together with an image.")
@click.option(
    "--structure",
    type=click.FloatRange(0, 1),
    help="In the mode subject: 0 is subject alone, 1 structure alone.",
)
@click.option("--limit", type=int, default=20, show_default=True, help="The number of results.")
@_color_option
@_box_option
@click.option("--min-score", type=float, help="Leave out results that score less, but no confirmed copy.")
@click.option("--per-item", is_flag=True, help="Give each item once.")
@click.option("--exclude-self", is_flag=True, help="Leave out the query itself.")
@click.option("--exclude-item", is_flag=True, help="Leave out the query's own item.")
@filter_options
@cursor_option
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with the metadata.")
@pass_client
def search(
    client: Client, images: Sequence[str], ids: Sequence[int], as_json: bool, as_csv: bool, **fields: Any
) -> None:
    """Find images like a file, a URL, stored images or an item. `-` reads a file from standard input.

    \b
    Examples:
      vitrail search photo.jpg
      vitrail search https://example.com/a.jpg --mode copies
      vitrail search shelf.jpg --mode objects
      vitrail search photo.jpg --box 0,0,0.5,0.5 --color 0 --collection shop
      vitrail search --text "a fish"
      vitrail search --id 12 --id 40 --exclude-self
      vitrail search --item SKU-7 --per-item --exclude-item --json
    """
    if as_json and as_csv:
        raise click.UsageError("Give either --json or --csv.")
    if not (images or ids or fields["item"] or fields["text"]):
        raise click.UsageError("Give an image file, a URL, --id, --item or --text.")
    queries = [*ids, *map(_query, images)]
    if as_csv:
        client.save_search(*queries, out=sys.stdout.buffer, **fields)
        return
    results = client.search(*queries, **fields)
    if (subject := results.answer.get("subject")) and subject["share"] < 1:
        waiting = f", and {subject['pending']:,} more will" if subject["pending"] else ""
        note(
            f"Only {subject['images']:,} images ({int(100 * subject['share'])}%) have a subject key{waiting}."
        )
    if as_json:
        print_json(results.answer)
    elif not results:
        note(f"No {fields['mode'] if fields['mode'] in _MORE_COLUMNS else 'images'} found.")
    else:
        print_table(
            [
                "score",
                "id",
                "size",
                "item",
                "url",
                *_MORE_COLUMNS.get(fields["mode"], []),
            ],
            ([f"{one['score']:.3f}", *image_cells(one), *_copy_cells(one)] for one in results),
        )


@click.command()
@click.argument("a")
@click.argument("b")
@_color_option
@_box_option
@json_option
@pass_client
def compare(client: Client, a: str, b: str, as_json: bool, **fields: Any) -> None:
    """Show how alike two images are, and whether they are copies. Each is a file, a URL or a stored id.

    \b
    Examples:
      vitrail compare crop.jpg original.jpg
      vitrail compare photo.jpg 1234 --json
    """
    answer = client.compare(_query(a), _query(b), **fields)
    if as_json:
        print_json(answer)
        return
    for name in ("score", "structure_score", "color_score", "coefficients_score"):
        say(f"{name.removesuffix('_score'):<14}{answer[name]:.3f}")
    say(f"{'copies':<14}{'yes: ' + _overlap(answer['overlap']) if answer['overlap'] else 'no'}")
    if answer["relation"]:
        say(f"{'relation':<14}{answer['relation']}: {answer['reason']}")
    if answer["better"]:
        say(f"{'better':<14}{answer['better'].upper()}")
    for place in answer["b"]["differences"]:
        say(f"{'B differs at':<14}{_box(place)}")
    say("")
    first, second = answer["a"]["coefficients"], answer["b"]["coefficients"]
    print_table(["", "A", "B"], ([name, round(first[name], 5), round(second[name], 5)] for name in first))


def image_cells(image: Mapping[str, Any]) -> list[object]:
    """An image's id, size, item and URL."""
    first, *others = image["urls"] or [""]
    url = f"{first} and {len(others)} more" if others else first
    return [image["id"], f"{image['width']}×{image['height']}", image["item"], url]


def _copy_cells(result: Mapping[str, Any]) -> list[str]:
    if not result["overlap"]:
        return []
    if seen := result.get("appearance"):
        if seen["in_query"]:
            return [f"in the query at {_box(result['overlap']['query_box'])}"]
        return [f"shows the query at {_box(result['overlap']['box'])}"]
    relation = f"variant: {result['reason']}" if result["relation"] == "variant" else result["relation"]
    return [relation, _overlap(result["overlap"])]


def _box(box: list[float]) -> str:
    return ",".join(f"{side:.2f}" for side in box)


def _overlap(overlap: Mapping[str, Any]) -> str:
    words = [f"at {_box(overlap['box'])}"]
    if overlap["mirrored"]:
        words.append("mirrored")
    if degrees := round(overlap["rotation"]):
        words.append(f"turned {degrees}°")
    return ", ".join(words)


def _query(argument: str) -> Query:
    return sys.stdin.buffer if argument == "-" else argument
