"""`vitrail subject`: the model and the keys of search by subject."""

from contextlib import closing
from pathlib import Path

import click

from vitrail_cli.commands.serve import data_option
from vitrail_cli.output import confirm, note, say, yes_option


@click.group()
def subject() -> None:
    """Manage the model and keys of search by subject, which `vitrail up --subject` turns on."""


@subject.command()
def download() -> None:
    """Download, verify and prepare the model, so that this machine needs no network for it later.

    It is the one in VITRAIL_SUBJECT_MODEL, or else the default. Servers also do this as they start.
    """
    from vitrail.settings import load_settings
    from vitrail_cli.stack.parts import prepare_subject_model, turn_subject_on

    turn_subject_on()
    prepare_subject_model(settings := load_settings())
    say(f"The model {settings.subject_model} is ready.")


@subject.command()
@data_option
@yes_option
def prune(data: Path | None, yes: bool) -> None:
    """Delete the keys of models that are no longer in use. Run it where `vitrail web` runs."""
    from vitrail.context import Context
    from vitrail.subject.actions import delete_keys, unused_models
    from vitrail.wording import counted
    from vitrail_cli.stack.parts import checked_settings

    context = Context(checked_settings(data, ()))
    with closing(context.database):
        if not (unused := unused_models(context)):
            note("There are no keys of other models.")
        for model in unused:
            confirm(f"Delete the keys of {model.name}? Going back to it would compute them all again.", yes)
            say(f"Deleted {counted(delete_keys(context, model), 'key')} of {model.name}.")
