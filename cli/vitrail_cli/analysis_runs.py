"""One run of `vitrail analyze`: every page of every file, and the files that it writes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from vitrail.errors import ConflictError, VitrailError
from vitrail.tables import csv_chunks
from vitrail.vision.analysis.characteristics import REAL_COLUMNS
from vitrail.vision.analysis.draw import Level
from vitrail.vision.analysis.image_analysis import Analysis, analyze
from vitrail.vision.analysis.pages import Page, pages_of
from vitrail.vision.analysis.parts import Parts, Range
from vitrail.vision.analysis.prepared import prepare
from vitrail.vision.analysis.recipe import Recipe
from vitrail.vision.analysis.reports import REPORTS, csv_rows
from vitrail_cli.analysis_reports import Result, write_overview
from vitrail_cli.output import note, progress

OVERVIEW, OBJECTS = "coefficients.csv", "objects.csv"

_FAILURES = (VitrailError, OSError, MemoryError)


@dataclass
class Run:
    recipe: Recipe
    level: Level
    split: int | None
    ranges: dict[str, Range]
    with_parts: bool
    kinds: Sequence[str]
    out: Path | None
    root: str
    """Files are written under the paths that their images have from here."""
    _page_counts: dict[Path, int] = field(default_factory=dict)
    _has_pixel_size: bool = False

    def check(self) -> None:
        """Refuse bounds that no image could meet, once, before any work."""
        self._any_parts().where(self.ranges)

    def survey(self, images: Sequence[Path]) -> bool:
        """Count the pages, and return whether no file has several."""
        for image in images:
            self._page_counts[image] = 1
            with suppress(*_FAILURES):  # It is reported when its turn comes.
                pages = pages_of(image)
                self._page_counts[image] = len(pages)
                self._has_pixel_size |= any(page.pixel_size for page in pages)
        return max(self._page_counts.values()) == 1

    def refuse_to_overwrite(self, alone: bool) -> None:
        if not self.out:
            return
        paths = [] if alone else [self.out / OVERVIEW, *[self.out / OBJECTS] * ("csv" in self.kinds)]
        for image, count in self._page_counts.items():
            paths += (
                path for page in range(1, count + 1) for path in self._paths(image, page, count).values()
            )
        if taken := [path for path in paths if path.exists()]:
            more = f" and {len(taken) - 1:,} more files" if len(taken) > 1 else ""
            raise ConflictError(
                "would_overwrite",
                f"This would replace {taken[0]}{more} of an earlier run. Name another --out, or give "
                "--overwrite.",
            )

    def one(self, image: Path) -> Result:
        return self._measure(image, pages_of(image)[0])[0]

    def all(self, images: Sequence[Path]) -> list[Result]:
        results: list[Result] = []
        measured = self._each(images, results)
        if self.out:
            self.out.mkdir(parents=True, exist_ok=True)
        if self.out and "csv" in self.kinds:
            in_pixels_only = not (self._has_pixel_size or self.recipe.pixel_size)
            absent = (*REAL_COLUMNS, "unit") if in_pixels_only else ()
            columns = ["file", "page", *(name for name in self._any_parts().fields if name not in absent)]
            with (self.out / OBJECTS).open("wb") as file:
                rows = (naming | row for naming, parts in measured for row in csv_rows(parts))
                file.writelines(csv_chunks(columns, rows))
        for _ in measured:
            pass
        if self.out:
            write_overview(results, self.out / OVERVIEW)
        return results

    def _each(self, images: Sequence[Path], results: list[Result]) -> Iterator[tuple[dict[str, Any], Parts]]:
        """Measure page after page, adding each result or failure to `results`."""

        def fail(naming: Result, label: str, error: BaseException) -> None:
            message = str(error) or "There is not enough memory."
            note(f"{label}: {message}")
            code = error.code if isinstance(error, VitrailError) else "system_error"
            results.append(naming | {"error": {"code": code, "message": message}})

        with progress("Analyzing", sum(self._page_counts.values())) as update:
            for image in images:
                try:
                    pages = pages_of(image)
                except _FAILURES as error:
                    fail({"file": str(image)}, str(image), error)
                    continue
                for page in pages:
                    naming = {"file": str(image), "page": page.number}
                    try:
                        result, parts = self._measure(image, page)
                    except _FAILURES as error:
                        fail(naming, f"{image}, page {page.number}" if page.count > 1 else str(image), error)
                    else:
                        results.append(result)
                        yield naming, parts
                    update(len(results))

    def _measure(self, image: Path, page: Page) -> tuple[Result, Parts]:
        analysis = Analysis(prepare(page, self.recipe), self.recipe)
        parts = analysis.parts(self.level) if self.split is None else analysis.split(self.split, self.level)
        parts = parts.where(self.ranges)
        for kind, path in self._paths(image, page.number, page.count).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.writelines(REPORTS[kind].chunks(analysis, parts))
        result = {"file": str(image), **analysis.summary()}
        if self.ranges or self.recipe.where or self.split is not None or self.with_parts:
            result |= {"level": self.level, "chosen": len(parts), "chosen_pixels": int(parts["pixels"].sum())}
        return result | ({"parts": list(parts)} if self.with_parts else {}), parts

    def _paths(self, image: Path, page: int, count: int) -> dict[str, Path]:
        if not self.out:
            return {}
        stem = f"{self.out / os.path.relpath(image, self.root)}"
        stem += f".page-{page:0{len(str(count))}}" if count > 1 else ""
        return {kind: Path(f"{stem}.{REPORTS[kind].ending.format(level=self.level)}") for kind in self.kinds}

    def _any_parts(self) -> Parts:
        """With every column that a file could give."""
        return analyze(Image.new("RGB", (1, 1)), self.recipe, pixel_size=1).parts(self.level)
