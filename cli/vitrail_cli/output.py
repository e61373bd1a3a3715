"""What commands print. Results go to standard output; notes, questions and progress to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from vitrail.client.reporter import Reporter
from vitrail.client.saving import Destination
from vitrail.errors import InputError

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")

# Control characters, overrides of the writing direction, and the surrogates of undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object) -> str:
    """The value as one line of text with no terminal control codes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def say(line: object) -> None:
    """Print one line of a result."""
    click.echo(printable(line))


def note(line: object) -> None:
    """Print one line that is not part of the result."""
    click.echo(printable(line), err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, one line a row. No cell is cut or wrapped, so URLs can be copied whole."""
    from rich.cells import cell_len

    values = list(rows)
    numeric = [
        bool(values) and all(isinstance(row[column], int | float | None) for row in values)
        for column in range(len(headers))
    ]
    lines = [["" if cell is None else printable(cell) for cell in row] for row in (headers, *values)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for cell, width, to_the_right in zip(line, widths, numeric, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if to_the_right else cell + padding)
        click.secho("  ".join(cells).rstrip(), bold=line is lines[0])


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar while standard error is a terminal. Yields `update(completed, total=None, detail="")`."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(printable(label), total=total, detail="")

        def update(completed: int, total: int | None = None, detail: str = "") -> None:
            bar.update(task, completed=completed, total=total, detail=printable(detail))

        yield update


@contextmanager
def spinner(label: str) -> Iterator[None]:
    """Show that work of unknown length goes on, while standard error is a terminal."""
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(printable(label))):
        yield


class Terminal(Reporter):
    note = staticmethod(note)
    progress = staticmethod(progress)
    spinner = staticmethod(spinner)


def destination(out: str) -> Destination:
    """The value of --out: a file, or for - standard output."""
    return sys.stdout.buffer if out == "-" else out


def confirm(question: str, yes: bool) -> None:
    """Return only if the user agrees, now or beforehand with --yes."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError("needs_confirmation", f"{question} Pass --yes to confirm without a terminal.")
    click.confirm(printable(question), abort=True, err=True)
