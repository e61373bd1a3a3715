"""The commands that run Vitrail: all of it, or one part at a time."""

import os
from collections.abc import Sequence
from ipaddress import ip_network
from pathlib import Path

import click

from vitrail_cli.output import say


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="VITRAIL_DATA",
    show_envvar=True,
    help="The folder of the embedded stack. Default: vitrail, in your user data folder.",
)
_host_option = click.option(
    "--host",
    default="127.0.0.1",
    envvar="VITRAIL_HOST",
    show_default=True,
    help="The address to listen on. Any but loopback needs VITRAIL_TOKEN.",
)
# Not VITRAIL_PORT: Kubernetes sets that to a URL wherever a service is named vitrail.
_port_option = click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=8000,
    envvar="VITRAIL_WEB_PORT",
    show_default=True,
    help="The port to listen on.",
)
_allow_private_option = click.option(
    "--allow-private",
    multiple=True,
    type=lambda text: str(ip_network(text, strict=False)),
    metavar="CIDR",
    help="Also fetch from this non-public network, such as 192.168.1.0/24. May be repeated.",
)


@click.command()
@_host_option
@_port_option
@data_option
@click.option(
    "--workers",
    type=click.IntRange(0),
    default=_cores,
    envvar="VITRAIL_WORKERS",
    help="Worker processes. Default: one for each core. With 0, run `vitrail worker` yourself.",
)
@_allow_private_option
@click.option(
    "--subject",
    is_flag=True,
    help="Also search by subject and by words. It downloads a model of 1.5 GB once.",
)
def up(
    host: str, port: int, data: Path | None, workers: int, allow_private: Sequence[str], subject: bool
) -> None:
    """Run everything: PostgreSQL, Redis, the workers and the web server.

    PostgreSQL and Redis are downloaded on the first run, unless VITRAIL_DATABASE_URL and VITRAIL_BROKER_URL
    name servers of your own. Ctrl-C stops it all; the data stays.

    \b
    Examples:
      vitrail up
      vitrail up --data ~/catalog --port 8080
      vitrail up --allow-private 192.168.1.0/24
    """
    from vitrail_cli.stack.parts import turn_subject_on
    from vitrail_cli.stack.up import run_stack

    if subject:
        turn_subject_on()
    run_stack(host, port, data, workers, allow_private)


@click.command()
@_host_option
@_port_option
@data_option
@_allow_private_option
def web(host: str, port: int, data: Path | None, allow_private: Sequence[str]) -> None:
    """Run only the web server.

    It uses VITRAIL_DATABASE_URL and VITRAIL_BROKER_URL, or joins the stack that runs on --data.
    """
    from vitrail_cli.addresses import listen, require_safe
    from vitrail_cli.stack.parts import (
        checked_settings,
        limit_threads,
        publish_fetch_rules,
        publish_subject_model,
    )
    from vitrail_cli.web_server import WebServer

    limit_threads()
    settings = checked_settings(data, allow_private)
    require_safe(host, settings.token is not None)
    listener = listen(host, port)
    publish_fetch_rules(settings)
    publish_subject_model(settings)
    WebServer(settings, listener).run()


@click.command()
@data_option
@click.option(
    "--workers",
    type=click.IntRange(1),
    default=_cores,
    envvar="VITRAIL_WORKERS",
    help="Worker processes. Default: one for each core.",
)
@_allow_private_option
@click.option("--subject-only", is_flag=True, help="Only compute subject keys, as on a machine with a GPU.")
def worker(data: Path | None, workers: int, allow_private: Sequence[str], subject_only: bool) -> None:
    """Run only workers.

    They use VITRAIL_DATABASE_URL and VITRAIL_BROKER_URL, or join the stack that runs on --data. Any number
    may come and go, on any number of machines. They follow the web server's --allow-private and other fetch
    rules, unless given their own.
    """
    from vitrail_cli.stack.parts import checked_settings, limit_threads, prepare_subject_model

    limit_threads()
    if subject_only:
        os.environ["VITRAIL_SUBJECT_ONLY"] = "true"
    settings = checked_settings(data, allow_private)
    prepare_subject_model(settings)

    from vitrail_worker.main import run_worker

    run_worker(settings, workers)


@click.command()
@data_option
def migrate(data: Path | None) -> None:
    """Create or update the database's tables. `vitrail up` does this by itself."""
    from vitrail_cli.stack.parts import joined_settings, migrate_database

    steps = migrate_database(joined_settings(data))
    say(f"The database is up to date. Steps applied: {steps}.")
