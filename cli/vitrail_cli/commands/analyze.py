"""`vitrail analyze`: measuring, extracting and splitting the parts of image files, with no server."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vitrail.client.folders import describe_skipped, images_in
from vitrail.errors import InputError
from vitrail_cli.analysis_reports import print_many, print_one, print_parts
from vitrail_cli.commands.recipe_flags import pass_recipe
from vitrail_cli.output import json_option, note, print_json
from vitrail_cli.ranges import read_range

if TYPE_CHECKING:
    from vitrail.vision.analysis.draw import Level
    from vitrail.vision.analysis.parts import Range
    from vitrail.vision.analysis.recipe import Recipe

LEVELS = ("microclusters", "clusters", "regions", "areas")
KINDS = ("json", "csv", "png", "svg", "mask", "cutout", "skeleton")


@click.command()
@click.argument("sources", metavar="IMAGE_OR_FOLDER...", nargs=-1, required=True, type=click.Path(True))
@click.option(
    "--level",
    type=click.Choice(LEVELS),
    help="Which parts. Default: the settings' level, or areas; with --split, regions.",
)
@click.option(
    "--where",
    type=read_range,
    multiple=True,
    metavar="NAME=LOW..HIGH",
    help="Only parts within these bounds, such as pixels=100.. or brightness=40..80. May be repeated.",
)
@click.option("--split", type=click.IntRange(0), metavar="AREA", help="Only the parts of this area.")
@click.option("--parts", "with_parts", is_flag=True, help="Print the table of parts too.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Write files into this folder.")
@click.option(
    "--write", type=click.Choice(KINDS), multiple=True, help="Write only this kind of file. May be repeated."
)
@click.option("--overwrite", is_flag=True, help="Replace the files of an earlier run in --out.")
@pass_recipe
@json_option
def analyze(
    sources: Sequence[str],
    level: "Level | None",
    where: Sequence[tuple[str, "Range"]],
    split: int | None,
    with_parts: bool,
    out: Path | None,
    write: Sequence[str],
    overwrite: bool,
    recipe: "Recipe",
    as_json: bool,
) -> None:
    """Measure images and their parts; extract and split parts. Needs no server.

    Every page of a TIFF stack is measured. For several images or pages, --out also gets coefficients.csv and
    objects.csv. A file that cannot be read is reported, the others are still analyzed, and the exit
    code is 1.

    \b
    Examples:
      vitrail analyze photo.jpg --json
      vitrail analyze photo.jpg --split 12 --level clusters --parts
      vitrail analyze slides/ --settings settings.json --out results/
      vitrail analyze slide.tif --full-resolution --where brightness=60.. --write cutout --out results/
    """
    if write and not out:
        raise click.UsageError("--write needs --out, the folder to write into.")
    if len(dict(where)) < len(where):
        raise click.UsageError("--where names a column twice. Give both bounds at once: NAME=LOW..HIGH.")
    from vitrail.vision.analysis.prepared import with_range_of_files
    from vitrail_cli.analysis_runs import Run

    paths = [Path(source) for source in sources]
    images = _find_images(paths, out)
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in paths]  # noqa: PTH100
    run = Run(
        recipe.without_bounds(dict(where)),
        level or (recipe.level if split is None or recipe.level != "areas" else "regions"),
        split,
        dict(where),
        with_parts,
        write or KINDS,
        out,
        os.path.commonpath(folders),  # Links stay unresolved, so each output is named as its image is.
    )
    run.check()
    alone = run.survey(images) and len(paths) == 1 and not paths[0].is_dir()
    if not overwrite:
        run.refuse_to_overwrite(alone)
    if not alone:
        run.recipe = with_range_of_files(run.recipe, images)
    results = [run.one(images[0])] if alone else run.all(images)
    for black, white in {tuple(found) for result in results if (found := result.get("intensity_range"))}:
        note(
            f"Brightness runs from the value {black:,.7g} (black) to {white:,.7g} (white)"
            f"{'' if alone else ' in every 16-bit or float image'}. "
            "--intensity-range sets that. The intensity columns hold the files' own values."
        )
        if recipe.working_pixels and any(
            one.get("width", 0) * one.get("height", 0) > recipe.working_pixels for one in results
        ):
            note("Shrinking blurs small objects into their ground. --full-resolution avoids that.")

    if as_json:
        print_json(results[0] if alone else results)
    else:
        print_one(results[0]) if alone else print_many(results)
        print_parts(results, named=not alone)
    if out:
        note(f"Wrote the files to {out}.")
    if failed := sum("error" in result for result in results):
        raise InputError("some_failed", f"{failed:,} of {len(results):,} images could not be analyzed.")


def _find_images(sources: Sequence[Path], out: Path | None) -> list[Path]:
    skipped: Counter[str] = Counter()
    images: list[Path] = []
    for source in sources:
        if not source.is_dir():
            images.append(source)
            continue
        if out and out.exists() and out.samefile(source):
            raise InputError("bad_out", "--out must be another folder, or results would be taken for images.")
        # An earlier run may have left its pictures inside the source.
        results = out.resolve() if out and out.resolve().is_relative_to(source.resolve()) else None
        images += (path for path in images_in(source, skipped) if results not in path.resolve().parents)
    if skipped:
        note(describe_skipped(skipped))
    if not images:
        raise InputError("no_images", f"There are no images in {', '.join(map(str, sources))}.")
    return list(dict.fromkeys(images))
