"""The results of `vitrail analyze`, as tables to read and as one CSV file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vitrail.tables import csv_chunks
from vitrail_cli.output import print_table, say

_FOLDER_COLUMNS = ("C", "CR", "IA", "K12", "K123_MC", "M", "D")
_PART_COLUMNS = (
    "id",
    "parent",
    "pixels",
    "real_area",
    "brightness",
    "intensity",
    "color",
    "fill",
    "center_x",
    "center_y",
)

Result = dict[str, Any]


def _flat(result: Result) -> Result:
    if "error" in result:
        return {"file": result["file"], "page": result.get("page"), "error": result["error"]["message"]}
    plain = {name: value for name, value in result.items() if isinstance(value, str | int)}
    plain |= zip(("intensity_black", "intensity_white"), result["intensity_range"] or (), strict=False)
    return {**plain, **result["coefficients"], **result["blur"], **(result["real"] or {})}


def write_overview(results: Sequence[Result], path: Path) -> None:
    rows = [_flat(result) for result in results]
    columns = [*dict.fromkeys(name for row in rows for name in row if name != "error"), "error"]
    with path.open("wb") as file:
        file.writelines(csv_chunks(columns, rows))


def _short(value: object) -> object:
    if not isinstance(value, float):
        return value
    return round(value) if value >= 1000 else float(f"{value:.4g}")


def print_one(result: Result) -> None:
    size = "{width} × {height}, analyzed at {working_width} × {working_height}".format_map(result)
    say(f"{result['file']}: {size}")
    print_table(
        ("name", "value", "blur (1/K)"),
        (
            (name, _short(value), _short(result["blur"].get(f"1/{name}")))
            for name, value in result["coefficients"].items()
        ),
    )
    if real := result["real"]:
        say("M = {real_M:.4g} {unit}², D = {real_D:.4g} {unit}²".format_map(real))
        if real["pixel_size_from"] == "file":
            say("The file gives a pixel size of {pixel_width:.4g} {unit}.".format_map(real))
    if "chosen" in result:
        say("Chosen {level}: {chosen:,}, with {chosen_pixels:,} pixels.".format_map(result))


def print_many(results: Sequence[Result]) -> None:
    rows = [_flat(result) for result in results if "error" not in result]
    _print_rows(rows, (*_naming(results), *_FOLDER_COLUMNS, "chosen"))


def print_parts(results: Sequence[Result], named: bool) -> None:
    rows = [
        {"file": result["file"], "page": result["page"], **part}
        for result in results
        for part in result.get("parts", ())
    ]
    if rows:
        say("")
        _print_rows(rows, (*_naming(results), *_PART_COLUMNS) if named else _PART_COLUMNS)


def _naming(results: Sequence[Result]) -> tuple[str, ...]:
    return ("file", "page") if any(result.get("pages", 1) > 1 for result in results) else ("file",)


def _print_rows(rows: Sequence[Result], wanted: Sequence[str]) -> None:
    if rows:
        columns = [name for name in wanted if any(name in row for row in rows)]
        print_table(columns, ([_short(row.get(name)) for name in columns] for row in rows))
