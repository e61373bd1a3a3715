"""A duplicates job's progress and findings, in words."""

import click

from vitrail.errors import VitrailError
from vitrail_cli.answers import DuplicatesJob
from vitrail_cli.client import Client
from vitrail_cli.output import progress
from vitrail_cli.waiting import follow, is_unfinished

against_option = click.option("--against", metavar="COLLECTION", help="Look for copies in this collection.")
level_option = click.option(
    "--level",
    type=click.Choice(["thorough", "fast"]),
    default="thorough",
    show_default=True,
    help="fast finds only resized and recompressed copies.",
)


def wait_for_job(client: Client, job: DuplicatesJob) -> DuplicatesJob:
    """Show progress until the job is done. Raises if it stops before that."""
    with progress("Finding duplicates") as update:
        updates = follow(client, f"/duplicates/{job['id']}", job, is_unfinished)
        for job in updates:
            update(
                job["step_done"],
                job["step_total"] or None,
                job["step"] if job["state"] == "running" else job["state"],
            )
    if job["state"] == "failed":
        raise VitrailError("job_failed", f"Duplicates job {job['id']} failed: {job['error']}")
    return job


def summary(job: DuplicatesJob) -> str:
    against = f' against "{job["against"]}"' if job["against"] else ""
    heading = f'Job {job["id"]} ({job["level"]}) on "{job["collection"]}"{against} is {job["state"]}'
    if job["state"] != "done":
        return (
            f"{heading}: {job['step']}, {job['step_done']:,} of {job['step_total']:,}. {job['error'] or ''}"
        )
    counts = f"Images: {job['images']:,}, of which newly checked: {job['new']:,}. Groups: {job['groups']:,}."
    return f"{heading}. {counts} {'Leaked URLs' if against else 'Copies'}: {job['copies']:,}."
