"""`vitrail classify`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vitrail.errors import InputError
from vitrail.wording import first_problem
from vitrail_cli.client import Client, pass_client
from vitrail_cli.commands.class_tables import accuracy_text, label_text, read_ranges
from vitrail_cli.commands.recipe_flags import pass_recipe
from vitrail_cli.output import json_option, note, print_json, print_table, progress

if TYPE_CHECKING:
    from vitrail.vision.analysis.recipe import Recipe

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_SORTS = ["place", "IA", "K123_MC", "K123_PX", "M", "D"]


@click.command()
@click.argument("folder", type=_FOLDER, required=False)
@click.option("--collection", metavar="NAME", help="Classify a collection on the server instead.")
@click.option("--classes", type=int, default=5, show_default=True, help="Cut the order into this many.")
@click.option(
    "--split", type=int, multiple=True, metavar="N", help="Split class N by M and D. May be repeated."
)
@click.option("--sort", type=click.Choice(_SORTS, case_sensitive=False), default="place", show_default=True)
@click.option("--descending", is_flag=True, help="Start with the highest value.")
@click.option("--limit", type=click.IntRange(1), help="Print only this many rows.")
@click.option(
    "--rule", "rules", multiple=True, metavar="NAME:RANGE,...", help="A rule class. May be repeated."
)
@click.option("--examples", type=_FOLDER, help="Learn classes from this folder's subfolders, by their names.")
@click.option(
    "--html", type=click.Path(dir_okay=False, path_type=Path), help="Also save a page with thumbnails."
)
@json_option
@pass_client
def classify(
    client: Client, folder: Path | None, collection: str | None, as_json: bool, **options: Any
) -> None:
    """Rank images by how finely they are structured, and cut that order into classes.

    This is the paper's integral classification. A FOLDER needs no server.

    \b
    Examples:
      vitrail classify slides/ --classes 3 --split 2 --html table.html
      vitrail classify slides/ --settings microscope.json --json
      vitrail classify slides/ --rule fine:IA=150..,M=..220
      vitrail classify unsorted/ --examples sorted/
      vitrail classify --collection lab --sort M --limit 20
    """
    if (folder is None) == (collection is None):
        raise click.UsageError("Give a FOLDER or --collection, but not both.")
    if collection is None:
        _classify_folder(folder, as_json, **options)
    else:
        _print(_classify_collection(client, collection, **options), as_json)


def _classify_collection(client: Client, collection: str, limit: int | None, **options: Any) -> Any:
    fields = {name: options.pop(name) for name in ("classes", "split", "sort", "descending")}
    if any(options.values()):
        raise click.UsageError(
            "Settings, rules, examples and --html go with a FOLDER. See `vitrail classes --help`."
        )
    return client.classes.table(collection, limit, **fields)


@pass_recipe
def _classify_folder(
    folder: Path,
    as_json: bool,
    *,
    recipe: "Recipe",
    rules: Sequence[str],
    examples: Path | None,
    html: Path | None,
    **table: Any,
) -> None:
    from pydantic import ValidationError

    from vitrail.classes.files import classify_files
    from vitrail.classes.models import Cut, Rule
    from vitrail.client import folders
    from vitrail_cli.commands.class_report import write_report

    try:
        cut = Cut(classes=table["classes"], split=table["split"])
        named = [Rule.model_validate(_read_rule(text)) for text in rules]
    except ValidationError as error:
        place, reason = first_problem(error)
        raise click.UsageError(": ".join([*place[:2], reason])) from None
    skipped: Counter[str] = Counter()
    if not (paths := list(folders.images_in(folder, skipped))):
        raise InputError("empty_folder", f"{folder} holds no images.")
    if skipped:
        note(folders.describe_skipped(skipped))
    found = classify_files(
        _with_progress(paths),
        cut,
        recipe=recipe,
        rules={rule.name: rule.ranges for rule in named},
        examples=_examples_in(examples, folder) if examples else None,
        sort=table["sort"],
    )
    found.rows = found.rows[:: -1 if table["descending"] else 1][: table["limit"]]
    answer = found.model_dump()
    _print(answer, as_json)
    if html:
        headers, lines = _layout(answer)
        write_report(html, headers, zip((row.path for row in found.rows), lines, strict=True), recipe.crop)
    for path, reason in found.failed.items():
        note(f"{path}: {reason}")
    if found.failed:
        raise click.exceptions.Exit(1)


# Add only the flags of `pass_recipe`. As a decorator it would load the image code for collections too.
classify.params += click.command()(_classify_folder).params


def _read_rule(text: str) -> dict[str, object]:
    name, colon, ranges = text.rpartition(":")
    if not colon:
        raise click.BadParameter(f"{text!r} is not like fine:IA=150..,M=..220.", param_hint="--rule")
    return {"name": name, "ranges": read_ranges(ranges.split(","))}


def _examples_in(root: Path, folder: Path) -> dict[Path, str]:
    """An example's class is the name of its folder. A `folder` of unsorted images may lie inside `root`."""
    from vitrail.client.folders import images_in

    root, real = root.resolve(), folder.resolve()
    examples = {}
    for path in images_in(root, Counter()):
        inside = path.is_relative_to(real)
        if path.parent != root and not (inside and real != root and real.is_relative_to(root)):
            examples[folder / path.relative_to(real) if inside else path] = path.parent.name
    if len(set(examples.values())) < 2:
        raise InputError("too_few_classes", f"{root} needs at least two subfolders of images, one a class.")
    return examples


def _with_progress(paths: Sequence[Path]) -> Iterator[Path]:
    with progress("Decomposing", len(paths)) as update:
        for done, path in enumerate(paths, 1):
            yield path
            update(done)


def _print(table: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(table)
        return
    print_table(*_layout(table))
    if table.get("accuracy") is not None:
        note(accuracy_text(table))


def _layout(table: Mapping[str, Any]) -> tuple[list[str], list[list[object]]]:
    labelled = any(row.get("classes") for row in table["rows"])

    def cells(row: Mapping[str, Any]) -> Iterator[object]:
        values = row["coefficients"]
        yield from (row["places"]["integral"], row["label"], values["IA"])
        yield from (f"{values[name]:.5f}" for name in ("K123_MC", "K123_PX"))
        yield from (f"{values[name]:8.2f}" for name in ("M", "D"))
        if labelled:
            yield label_text(row["classes"])
        yield row.get("path") or next(iter(row["image"]["urls"]), "")

    headers = ["place", "class", *_SORTS[1:], *["named classes"] * labelled, "image"]
    return headers, [list(cells(row)) for row in table["rows"]]
