"""The options that `search`, `browse` and `export` share. Each goes to the API under its own name."""

from collections.abc import Callable

import click

from vitrail.flags import FLAGS

_FLAG = click.Choice([*FLAGS, "any"])
_OPTIONS = [
    click.option("--collection", metavar="NAME", help="Only this collection."),
    click.option("--class", "in_class", metavar="NAME", help="Only this class."),
    click.option("--crawl", type=int, metavar="ID", help="Only images of this crawl."),
    click.option("--host", help="Only images from this host."),
    click.option("--metadata", multiple=True, metavar="NAME=VALUE", help="Only this value. May be repeated."),
    click.option(
        "--where",
        multiple=True,
        metavar="CONDITION",
        help="Such as 'price<100', date=2023..2024, brand=A,B, 'brand!=A' or 'brand=*'. May be repeated.",
    ),
    click.option("--words", "q", help="Only where the URL, item or metadata holds all these words."),
    click.option("--min-width", type=int, metavar="PIXELS"),
    click.option("--max-width", type=int, metavar="PIXELS"),
    click.option("--min-height", type=int, metavar="PIXELS"),
    click.option("--max-height", type=int, metavar="PIXELS"),
    click.option("--orientation", type=click.Choice(["landscape", "portrait", "square"])),
    click.option("--format", help="Only images of this format, such as jpeg or png."),
    click.option("--group", help="A group from `vitrail audit`: its number, outliers or repeated."),
    click.option("--flag", multiple=True, type=_FLAG, help="Only images with this flag, or one of several."),
    click.option(
        "--without-flag", multiple=True, type=_FLAG, help="No images with this flag. May be repeated."
    ),
]

ORDER = click.Choice(["newest", "oldest", "sharpest", "blurriest", *FLAGS])

cursor_option = click.option("--cursor", help="Go on where an earlier page ended.")


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
