"""`vitrail rekey`."""

import click

from vitrail_cli.client import Client, pass_client
from vitrail_cli.output import json_option, print_json, say


@click.command()
@click.option("--refetch", is_flag=True, help="Download the images again instead of using their thumbnails.")
@click.option("--wait", is_flag=True, help="Show progress until searches use the new version.")
@json_option
@pass_client
def rekey(client: Client, refetch: bool, wait: bool, as_json: bool) -> None:
    """Move the index to this release's newest key version.

    The workers do it, and go on after a restart. Searches use the old version until the new one is complete.
    Run it again to see how far it has come.

    \b
    Example:
      vitrail rekey --refetch --wait
    """
    status = client.rekey(refetch=refetch, wait=wait)
    if as_json:
        print_json(status)
    elif status["stage"] == "idle":
        say(f"The index uses key version {status['version']}, the newest.")
    else:
        say(f"Moving to key version {status['newest']}: {status['stage']}, {status['progress']:.0%}.")
