"""How a command gets its client."""

import atexit
import functools
import gc
from collections.abc import Callable

import click

from vitrail.client.client import Client
from vitrail.client.connection import DEFAULT_SERVER
from vitrail_cli.output import Terminal

__all__ = ["Client", "pass_client"]


def pass_client(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the --server option, and a `Client` as its first argument."""

    @click.option(
        "--server",
        envvar="VITRAIL_SERVER",
        default=DEFAULT_SERVER,
        metavar="URL",
        show_default=True,
        show_envvar=True,
        help="The server to talk to.",
    )
    @functools.wraps(command)
    def with_client(server: str, **options: object) -> None:
        atexit.register(gc.freeze)  # The last garbage collection is a sixth of a short command's time.
        with Client(server, reporter=Terminal()) as client:
            command(client, **options)

    return with_client
