"""`vitrail classes`."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import click

from vitrail.errors import ConflictError
from vitrail_cli.client import Client, pass_client
from vitrail_cli.commands.class_tables import accuracy_text, label_text, read_ranges
from vitrail_cli.commands.filters import cursor_option
from vitrail_cli.commands.search import image_cells
from vitrail_cli.output import confirm, json_option, note, print_json, print_table, say, yes_option

_collection = click.option("--collection", default="default", metavar="NAME", show_default=True)


@click.group()
def classes() -> None:
    """Make and inspect the classes of a collection. `search` and `browse` take one as --class.

    \b
    Examples:
      vitrail classes rule textures IA=150.. M=..220
      vitrail classes teach cats 12 15 31
      vitrail classes teach --column folder --ignore unsorted
      vitrail classes keep 1 "finest fifth"
      vitrail classes images cats --least-sure
    """


@classes.command("list")
@_collection
@json_option
@pass_client
def list_classes(client: Client, collection: str, as_json: bool) -> None:
    """List the classes, with their counts and accuracy."""
    _print(client.classes.list(collection), as_json)


@classes.command()
@click.argument("name")
@click.argument("ranges", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Only count the images that meet the ranges.")
@_collection
@yes_option
@json_option
@pass_client
def rule(
    client: Client, name: str, ranges: Sequence[str], dry_run: bool, collection: str, yes: bool, as_json: bool
) -> None:
    """Create or change a rule class. RANGES look like IA=100..150, M=200.. and K12=..0.02."""
    if not dry_run:
        _print(_replacing(partial(client.classes.rule, collection, name, read_ranges(ranges)), yes), as_json)
        return
    plot = client.classes.try_rule(collection, read_ranges(ranges))
    if as_json:
        print_json(plot)
    else:
        say(f"{'About ' * plot['sampled']}{plot['inside']:,} of {plot['images']:,} images meet the ranges.")


@classes.command()
@click.argument("name")
@click.argument("words", required=False)
@_collection
@yes_option
@json_option
@pass_client
def describe(client: Client, name: str, words: str | None, collection: str, yes: bool, as_json: bool) -> None:
    """Make a class of the images that show WORDS, or else its NAME. It needs search by subject."""
    _print(_replacing(partial(client.classes.describe, collection, name, words), yes), as_json)


@classes.command()
@click.argument("name", required=False)
@click.argument("ids", nargs=-1, type=int)
@click.option("--column", help="Take classes from this metadata column. `folder` holds folder names.")
@click.option("--ignore", multiple=True, metavar="VALUE", help="A value of the column that is no class.")
@click.option("--overwrite", is_flag=True, help="Let the column change examples that were taught by hand.")
@_collection
@yes_option
@json_option
@pass_client
def teach(
    client: Client,
    name: str | None,
    ids: Sequence[int],
    collection: str,
    yes: bool,
    as_json: bool,
    **source: Any,
) -> None:
    """Make the images IDS examples of the class NAME, or take examples from a column."""
    if name and ids and not any(source.values()):
        answer = client.classes.teach(collection, name, ids)
    elif source["column"] and not name:
        _announce(client.classes.try_column(collection, **source).summary, yes)
        answer = client.classes.teach_from_column(collection, **source)
    else:
        raise click.UsageError("Give a NAME and the IDS of images, or else --column.")
    _print(answer, as_json)


@classes.command()
@click.argument("ids", nargs=-1, type=int, required=True)
@_collection
@json_option
@pass_client
def forget(client: Client, ids: Sequence[int], collection: str, as_json: bool) -> None:
    """Stop using the images IDS as examples."""
    _print(client.classes.forget(collection, ids), as_json)


@classes.command()
@click.argument("label")
@click.argument("name")
@click.option("--classes", type=int, help="As given to `vitrail classify`.")
@click.option("--split", type=int, multiple=True, metavar="N", help="As given to `vitrail classify`.")
@_collection
@yes_option
@json_option
@pass_client
def keep(
    client: Client, label: str, name: str, collection: str, yes: bool, as_json: bool, **cut: Any
) -> None:
    """Keep the class LABEL of the integral table, such as 1 or 2a, under a NAME."""
    _print(_replacing(partial(client.classes.keep, collection, label, name, **cut), yes), as_json)


@classes.command()
@click.argument("in_class", metavar="[NAME]", required=False)
@click.option("--least-sure", is_flag=True, help="Start with the members of NAME that are most in doubt.")
@click.option("--id", type=int, multiple=True, help="Only this image. May be repeated.")
@click.option("--limit", type=int, default=50, show_default=True, help="The number of images.")
@cursor_option
@_collection
@json_option
@pass_client
def images(client: Client, least_sure: bool, as_json: bool, **fields: Any) -> None:
    """List images with their classes and confidence: the newest, or those of the class NAME."""
    page = client.classes.images(order="least_sure" if least_sure else "surest", **fields).page()
    if as_json:
        print_json(page.answer)
        return
    rows = ([label_text(image["classes"]), *image_cells(image)] for image in page)
    print_table(["classes", "id", "size", "item", "url"], rows)
    if page.answer["next"]:
        note(f"There are more: add --cursor {page.answer['next']}")


@classes.command()
@click.argument("name")
@click.argument("new_name")
@_collection
@pass_client
def rename(client: Client, name: str, new_name: str, collection: str) -> None:
    """Rename a class."""
    client.classes.rename(collection, name, new_name)


@classes.command()
@click.argument("name")
@_collection
@yes_option
@pass_client
def delete(client: Client, name: str, collection: str, yes: bool) -> None:
    """Delete a class. Its images stay."""
    found = client.classes.get(collection, name)
    confirm(f"Delete the class {name!r}? Its {found['images']:,} images stay in the collection.", yes)
    client.classes.delete(collection, name)


def _announce(change: str, yes: bool) -> None:
    """A person is asked. A script, which may make the same change every night, is told."""
    if yes or not sys.stdin.isatty():
        note(change)
    else:
        confirm(f"{change} Go on?", yes)


def _replacing(save: Callable[..., Mapping[str, Any]], yes: bool) -> Mapping[str, Any]:
    try:
        return save(replace=False)
    except ConflictError as error:
        if error.code != "would_replace":
            raise
        _announce(error.message, yes)
        return save(replace=True)


def _print(answer: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(answer)
        return
    if not answer["classes"]:
        note("This collection has no classes yet. See `vitrail classes --help`.")
        return
    print_table(["name", "kind", "images", "examples", "accuracy", "ranges"], map(_cells, answer["classes"]))
    if answer["accuracy"] is not None:
        note(accuracy_text(answer))
    if answer["updating"]:
        note("The workers are still applying the last change.")


def _cells(one: Mapping[str, Any]) -> list[object]:
    ranges = " ".join(
        f"{name}=" + "..".join("" if end is None else f"{end:g}" for end in ends.values())
        for name, ends in (one["ranges"] or {}).items()
    )
    accuracy = None if one["accuracy"] is None else f"{one['accuracy']:.0%}"
    return [
        one["name"],
        one["kind"],
        one["images"],
        one["examples"] or None,
        accuracy,
        one["words"] or ranges,
    ]
