"""The flags that say how to decompose, shared by the commands that need no server."""

import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

_FLAGS = (
    click.option(
        "--settings",
        type=click.Path(dir_okay=False, path_type=Path),
        help="A settings file, as the Explore page saves it. The flags below override it.",
    ),
    click.option(
        "--set",
        "changes",
        multiple=True,
        metavar="NAME=VALUE",
        help="Change one setting, such as grid_step=2 or sensitivity=40,100. May be repeated.",
    ),
    click.option(
        "--crop",
        metavar="L,T,R,B",
        help="Use only this part, in fractions of the image: 0,0,1,0.9 drops a data bar at the bottom.",
    ),
    click.option(
        "--pixel-size",
        type=float,
        help="The side of one pixel of the original, in --unit. Default: the file's.",
    ),
    click.option("--unit", help="The unit of --pixel-size. Default: µm."),
    click.option(
        "--intensity-range",
        metavar="BLACK,WHITE",
        help="The values of 16-bit files that count as black and white. Default: one range for the batch.",
    ),
    click.option("--full-resolution", is_flag=True, help="Use every pixel instead of the working size."),
)


def pass_recipe(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags above, and the `Recipe` they make as its keyword argument `recipe`."""

    @functools.wraps(command)
    def with_recipe(
        *arguments: object,
        settings: Path | None,
        changes: Sequence[str],
        crop: str | None,
        pixel_size: float | None,
        unit: str | None,
        intensity_range: str | None,
        full_resolution: bool,
        **options: object,
    ) -> None:
        from vitrail.vision.analysis.recipe import Recipe

        values = dict(map(_change, changes))
        named = {"crop": crop and _value(crop), "pixel_size": pixel_size, "unit": unit}
        named["intensity_range"] = intensity_range and _value(intensity_range.replace("..", ","))
        values |= {name: value for name, value in named.items() if value is not None}
        if full_resolution:
            values["working_pixels"] = None
        recipe = Recipe.load(settings) if settings else Recipe()
        command(*arguments, recipe=recipe.changed(values), **options)

    decorated: Callable[..., None] = with_recipe
    for flag in reversed(_FLAGS):
        decorated = flag(decorated)
    return decorated


def _change(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise click.BadParameter(f"{text!r} is not of the form NAME=VALUE.", param_hint="--set")
    return name.strip().replace("-", "_"), _value(value)


def _value(text: str) -> object:
    """A number, a list of numbers between commas, or a word. `Recipe` validates it."""
    if "," in text:
        return text.split(",")
    try:
        return json.loads(text)
    except ValueError:
        return None if text.lower() == "none" else text
