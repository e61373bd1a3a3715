"""The commands that tell how Vitrail is doing."""

from pathlib import Path

import click

from vitrail_cli.client import Client, pass_client
from vitrail_cli.commands.serve import data_option
from vitrail_cli.output import json_option, note, print_json, print_table, say


@click.command()
@json_option
@pass_client
def workers(client: Client, as_json: bool) -> None:
    """Show the workers that are alive, and what each is doing."""
    fleet = client.get("/workers")
    if as_json:
        print_json(fleet)
        return
    rows = [
        (one["name"], one["processes"], one["busy"], one["rate"], ", ".join(map(str, one["crawls"])))
        for one in fleet["workers"]
    ]
    if rows:
        print_table(["worker", "processes", "busy", "URLs/s", "crawls"], rows)
    elif not fleet["pending"]:
        note("No worker is running, and no URL is waiting.")
    for problem in fleet["problems"]:
        note(problem)


@click.command()
@data_option
@json_option
def doctor(data: Path | None, as_json: bool) -> None:
    """Check the settings, the servers, the workers and the disk, and say how to mend what is wrong.

    Run it where `vitrail web` or `vitrail worker` runs, with the same variables. It changes nothing, and
    exits with 1 if it finds a problem.
    """
    from vitrail_cli.doctor import examine

    findings = list(examine(data))
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        for subject, ok, text in findings:
            say(f"{'ok' if ok else 'PROBLEM':<8} {subject:<11} {text}")
    if not all(finding.ok for finding in findings):
        raise SystemExit(1)
