"""`vitrail analyze`: measuring, extracting and splitting the parts of image files, with no server."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vitrail.client.folders import describe_skipped, images_in
from vitrail.errors import InputError, VitrailError
from vitrail_cli.analysis_reports import Result, print_many, print_one, print_parts, write_overview
from vitrail_cli.commands.recipe_flags import pass_recipe
from vitrail_cli.output import json_option, note, print_json, progress
from vitrail_cli.ranges import read_range

if TYPE_CHECKING:
    from vitrail.vision.analysis.draw import Level
    from vitrail.vision.analysis.parts import Range
    from vitrail.vision.analysis.recipe import Recipe

LEVELS = ("microclusters", "clusters", "regions", "areas")
KINDS = ("json", "csv", "png", "svg", "mask", "cutout", "skeleton")
OVERVIEW = "coefficients.csv"


@dataclass
class Job:
    """What to do with each image."""

    recipe: "Recipe"
    level: "Level"
    split: int | None
    ranges: dict[str, "Range"]
    with_parts: bool
    kinds: Sequence[str]

    def run(self, image: Path, stem: Path | None) -> Result:
        """Analyze one image, and write its files under names that start with `stem`."""
        from vitrail.vision.analysis.image_analysis import analyze
        from vitrail.vision.analysis.reports import REPORTS

        analysis = analyze(image, self.recipe)
        parts = analysis.parts(self.level) if self.split is None else analysis.split(self.split, self.level)
        parts = parts.where(self.ranges)
        if stem:
            stem.parent.mkdir(parents=True, exist_ok=True)
            for report in (REPORTS[kind] for kind in self.kinds):
                with Path(f"{stem}.{report.ending.format(level=self.level)}").open("wb") as file:
                    file.writelines(report.chunks(analysis, parts))
        result = {"file": str(image), **analysis.summary()}
        if self.ranges or self.split is not None or self.with_parts:
            result |= {"level": self.level, "chosen": len(parts), "chosen_pixels": int(parts["pixels"].sum())}
        return result | ({"parts": list(parts)} if self.with_parts else {})

    def check(self) -> None:
        """Refuse bounds that no image could meet, once, before any work."""
        from PIL import Image

        from vitrail.vision.analysis.image_analysis import analyze

        analyze(Image.new("RGB", (1, 1)), self.recipe).parts(self.level).where(self.ranges)


@click.command()
@click.argument("sources", metavar="IMAGE_OR_FOLDER...", nargs=-1, required=True, type=click.Path(True))
@click.option(
    "--level", type=click.Choice(LEVELS), help="Which parts. Default: areas; with --split, regions."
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
    recipe: "Recipe",
    as_json: bool,
) -> None:
    """Measure images and their parts; extract and split parts. Needs no server.

    A file that cannot be read is reported, the others are still analyzed, and the exit code is 1.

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
    level = level or ("areas" if split is None else "regions")
    job = Job(recipe, level, split, dict(where), with_parts, write or KINDS)
    job.check()
    paths = [Path(source) for source in sources]
    if out:
        out.mkdir(parents=True, exist_ok=True)
    alone = len(paths) == 1 and not paths[0].is_dir()
    results = [job.run(paths[0], out and out / paths[0].name)] if alone else _run_all(job, paths, out)
    if out and not alone:
        write_overview(results, out / OVERVIEW)

    if as_json:
        print_json(results[0] if alone else results)
    else:
        print_one(results[0]) if alone else print_many(results)
        print_parts(results, named=not alone)
    if out:
        note(f"Wrote the files to {out}.")
    if failed := sum("error" in result for result in results):
        raise InputError("some_failed", f"{failed:,} of {len(results):,} images could not be analyzed.")


def _run_all(job: Job, sources: Sequence[Path], out: Path | None) -> list[Result]:
    images = _find_images(sources, out)
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in sources]  # noqa: PTH100
    root = os.path.commonpath(folders)  # Links stay unresolved, so each output is named as its image is.
    results: list[Result] = []
    with progress("Analyzing", len(images)) as update:
        for image in images:
            try:
                results.append(job.run(image, out and out / os.path.relpath(image, root)))
            except (VitrailError, OSError, MemoryError) as error:
                message = str(error) or "There is not enough memory."
                note(f"{image}: {message}")
                code = error.code if isinstance(error, VitrailError) else "system_error"
                results.append({"file": str(image), "error": {"code": code, "message": message}})
            update(len(results))
    return results


def _find_images(sources: Sequence[Path], out: Path | None) -> list[Path]:
    skipped: Counter[str] = Counter()
    images: list[Path] = []
    for source in sources:
        if not source.is_dir():
            images.append(source)
            continue
        if out and out.samefile(source):
            raise InputError("bad_out", "--out must be another folder, or results would be taken for images.")
        # An earlier run may have left its pictures inside the source.
        results = out.resolve() if out and out.resolve().is_relative_to(source.resolve()) else None
        images += (path for path in images_in(source, skipped) if results not in path.resolve().parents)
    if skipped:
        note(describe_skipped(skipped))
    if not images:
        raise InputError("no_images", f"There are no images in {', '.join(map(str, sources))}.")
    return list(dict.fromkeys(images))
