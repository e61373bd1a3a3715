"""The `vitrail` command. A subcommand's module is imported only when it is needed."""

from collections import Counter
from importlib import import_module

import click

from vitrail import __version__
from vitrail.errors import VitrailError
from vitrail_cli.output import printable
from vitrail_cli.secret_files import read_secret_files

# A command's name, and its "module:attribute" under vitrail_cli.commands.
COMMANDS: dict[str, str] = {
    "add": "add:add",
    "analyze": "analyze:analyze",
    "audit": "audit:audit",
    "backup": "backup:backup",
    "browse": "catalog:browse",
    "classes": "classes:classes",
    "classify": "classify:classify",
    "collections": "collections:collections",
    "compare": "search:compare",
    "crawls": "crawls:crawls",
    "dedupe": "dedupe:dedupe",
    "delete": "delete:delete",
    "doctor": "monitoring:doctor",
    "duplicates": "duplicates:duplicates",
    "export": "export:export",
    "fields": "fields:fields",
    "jobs": "monitoring:jobs",
    "migrate": "serve:migrate",
    "rekey": "rekey:rekey",
    "restore": "backup:restore",
    "search": "search:search",
    "show": "catalog:show",
    "status": "catalog:status",
    "subject": "subject:subject",
    "up": "serve:up",
    "web": "serve:web",
    "worker": "serve:worker",
    "workers": "monitoring:workers",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"vitrail_cli.commands.{module}"), attribute)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            resolved = super().resolve_command(ctx, args)
        except click.NoSuchCommand:  # click suggests only among commands that are loaded
            raise click.NoSuchCommand(args[0], possibilities=COMMANDS, ctx=ctx) from None
        _refuse_repeated_options(ctx, args)
        return resolved

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone
        except (VitrailError, OSError) as error:
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from None


def _refuse_repeated_options(parent: click.Context, args: list[str]) -> None:
    """click would keep the last value and drop the others without a word."""
    group = parent.command
    if not (args and isinstance(group, click.Group) and (command := group.get_command(parent, args[0]))):
        return
    ctx = click.Context(command, parent, args[0], resilient_parsing=parent.resilient_parsing)
    _, rest, given = command.make_parser(ctx).parse_args(args[1:])
    for option, times in Counter(given).items():
        is_switch = isinstance(option, click.Option) and option.is_flag and not option.secondary_opts
        if times > 1 and not (option.multiple or is_switch or parent.resilient_parsing):
            names = "/".join([option.opts[0], *option.secondary_opts])
            raise click.UsageError(f"{names} takes one value, and was given {times} times.", ctx)
    _refuse_repeated_options(ctx, rest)


@click.group("vitrail", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Index images from lists of URLs, then find similar images and edited copies.

    \b
    Examples:
      vitrail up                     start everything; open the address it prints
      vitrail add urls.csv --wait    index a list, a folder or single images
      vitrail search photo.jpg       find images like this one
    """
    read_secret_files()
