"""Every environment variable, read from the code. Run as a module, it prints docs/reference/settings.md."""

from collections.abc import Iterator
from typing import NamedTuple

import click

from vitrail.settings import FETCH_RULES, Settings, variable
from vitrail_cli.main import main
from vitrail_cli.secret_files import SECRETS

_PAGE = """\
# Settings

Every setting is an environment variable, and an empty one counts as not set. A command's option overrides
its variable. `vitrail doctor` checks them.

Workers take the settings marked † [from the web server](../guide/access.md#fetch-rules-reach-every-worker),
unless they are given their own.

| variable | default | meaning |
|---|---|---|
{rows}

Vitrail also obeys `HTTP_PROXY`, `HTTPS_PROXY`, `NO_PROXY`, `SSL_CERT_FILE`, `SSL_CERT_DIR` and `TMPDIR`.
For a bucket it reads the `AWS_` variables.

This page is made by `python -m vitrail_cli.variables > docs/reference/settings.md`.
"""


class Variable(NamedTuple):
    name: str
    default: object
    meaning: str


def variables() -> list[Variable]:
    found = {one.name: one for one in _of_options(main)}
    for name, field in Settings.model_fields.items():
        meaning = f"{field.description}{' †' if name in FETCH_RULES else ''}"
        found[variable(name)] = Variable(variable(name), field.default, meaning)
    for name in map(variable, SECRETS):
        found[f"{name}_FILE"] = Variable(f"{name}_FILE", None, f"A file that holds `{name}`.")
    return sorted(found.values())


def settings_page() -> str:
    rows = (
        f"| `{name}` | {f'`{default}`' if default else ''} | {meaning} |"
        for name, default, meaning in variables()
    )
    return _PAGE.format(rows="\n".join(rows))


def _of_options(command: click.Command) -> Iterator[Variable]:
    for option in command.params:
        if isinstance(option, click.Option) and isinstance(option.envvar, str):
            default = option.default if isinstance(option.default, str | int) else None
            yield Variable(option.envvar, default, f"`{option.opts[0]}`. {option.help}")
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            if inner := command.get_command(context, name):
                yield from _of_options(inner)


if __name__ == "__main__":
    click.echo(settings_page(), nl=False)
