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
    fleet = client.workers()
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


@click.group()
def jobs() -> None:
    """List, pause and resume background jobs, such as finding duplicates or applying classes."""


@jobs.command("list")
@json_option
@pass_client
def list_jobs(client: Client, as_json: bool) -> None:
    """List the background jobs that have not finished."""
    unfinished = client.jobs.list()
    if as_json:
        print_json(unfinished)
    elif unfinished:
        columns = ["id", "title", "collection", "state", "stage", "done", "total", "seconds_left", "error"]
        print_table(columns, [[job[name] or "" for name in columns] for job in unfinished])
    else:
        note("There is no unfinished background job.")


@jobs.command()
@click.argument("job_id", metavar="ID", type=click.IntRange(1))
@pass_client
def pause(client: Client, job_id: int) -> None:
    """Pause a background job."""
    say(f"Job {job_id} is {client.jobs.pause(job_id).state}.")


@jobs.command()
@click.argument("job_id", metavar="ID", type=click.IntRange(1))
@pass_client
def resume(client: Client, job_id: int) -> None:
    """Resume a background job that is paused or has failed."""
    say(f"Job {job_id} is {client.jobs.resume(job_id).state}.")


@click.command()
@data_option
@json_option
def doctor(data: Path | None, as_json: bool) -> None:
    """Check the settings, the servers, the workers and the disk, and say how to fix what is wrong.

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
