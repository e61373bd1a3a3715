"""Classifying image files, with no server."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel, Field

from vitrail.classes.classifier import Classifier
from vitrail.classes.integral import integral_classification, places_of
from vitrail.classes.models import Cut, Label, RankClass, Sort, Standing
from vitrail.classes.rules import Ranges, meets
from vitrail.errors import InputError
from vitrail.vision.analysis.pages import pages_of
from vitrail.vision.analysis.prepared import prepare, with_range_of_files
from vitrail.vision.analysis.recipe import Recipe
from vitrail.vision.decode import Picture, decode
from vitrail.vision.describe import describe
from vitrail.vision.tree.decomposition import decompose


class FileRow(Standing):
    path: str
    classes: list[Label] = Field(description="Its taught class, and the rule classes that it meets.")


class FileTable(BaseModel):
    classes: list[RankClass]
    rows: list[FileRow]
    accuracy: float | None = Field(description="Of the taught classes, by 5-fold cross-validation.")
    tested: int
    failed: dict[str, str] = Field(description="The files that could not be read, each with the reason.")


def classify_files(
    paths: Iterable[Path],
    cut: Cut | None = None,
    *,
    recipe: Recipe | None = None,
    rules: Mapping[str, Ranges] | None = None,
    examples: Mapping[Path, str] | None = None,
    sort: Sort = "place",
) -> FileTable:
    """The integral classification of `paths`, with the classes that `rules` and `examples` give them.

    `examples` holds a class name by file; those files need not be among `paths`. The recipe decides the
    coefficients. Only its crop bears on taught classes, since the search key has fixed settings.
    """
    recipe, examples = recipe or Recipe(), examples or {}
    paths = list(paths)
    recipe = with_range_of_files(recipe, paths)
    coefficients, keys, failed = {}, {}, {}

    def read(path: Path, *, ranked: bool) -> None:
        try:
            if examples:
                keys[path] = describe(decode(path, box=recipe.crop)).key
            if ranked:
                coefficients[path] = decompose(_picture(path, recipe), recipe).coefficients
        except InputError as error:
            failed[str(path)] = error.message

    for path in paths:
        read(path, ranked=True)
    for path in examples.keys() - keys.keys():
        read(path, ranked=False)

    labels: dict[Path, list[Label]] = {path: [] for path in coefficients}
    classifier = None
    if examples:
        usable = {path: name for path, name in examples.items() if path in keys}
        classifier = Classifier.fit([keys[path] for path in usable], list(usable.values()))
        names, chances = classifier.predict([keys[path] for path in labels])
        for path, name, chance in zip(labels, names.tolist(), chances.tolist(), strict=True):
            name, chance = (usable[path], 1) if path in usable else (name, round(chance, 2))
            labels[path].append(Label(name=name, kind="taught", confidence=chance, example=path in usable))
    for name, ranges in (rules or {}).items():
        for path, found in coefficients.items():
            if meets(found, ranges):
                labels[path].append(Label(name=name, kind="rule", confidence=1, example=False))

    table = integral_classification(coefficients.values(), cut)
    rows = [
        FileRow(
            path=str(path),
            label=table.classes[standing["group"]].label,
            places=places_of(standing),
            coefficients=found.as_dict(),
            classes=labels[path],
        )
        for (path, found), standing in zip(coefficients.items(), table.standings, strict=True)
    ]
    return FileTable(
        classes=table.classes,
        rows=[rows[index] for index in table.order(sort)],
        accuracy=classifier.accuracy if classifier else None,
        tested=int(classifier.tested.sum()) if classifier else 0,
        failed=failed,
    )


def _picture(path: Path, recipe: Recipe) -> Picture:
    """A stack is ranked by the page that is indexed."""
    if recipe.intensity_range and len(pages := pages_of(path)) == 1:
        return prepare(pages[0], recipe).picture
    return recipe.picture(path)
