"""`vitrail duplicates`."""

from typing import Any

import click

from vitrail_cli.answers import DuplicatesJob
from vitrail_cli.client import Client, pass_client
from vitrail_cli.duplicate_reports import against_option, level_option, summary, wait_for_job
from vitrail_cli.output import confirm, json_option, note, print_json, print_table, save, say, yes_option

job_argument = click.argument("job_id", metavar="ID", type=click.IntRange(0))


@click.group()
def duplicates() -> None:
    """Find the groups of copies within a collection, or between two.

    For a list that is not indexed, see `vitrail dedupe`.

    \b
    Examples:
      vitrail duplicates find --collection shop
      vitrail duplicates find --collection test --against train --level fast
      vitrail duplicates export 3 --out groups.csv
    """


@duplicates.command()
@click.option("--collection", metavar="NAME", help='The collection to check.  [default: "default"]')
@against_option
@level_option
@click.option("--wait/--no-wait", default=True, show_default=True, help="Show progress, then the groups.")
@json_option
@pass_client
def find(client: Client, wait: bool, as_json: bool, **fields: Any) -> None:
    """Start, resume or rerun a job. A rerun checks only new images."""
    job = client.post("/duplicates", params=fields)
    _print(client, wait_for_job(client, job) if wait else job, as_json)


@duplicates.command("list")
@click.option("--limit", type=int, default=20, show_default=True, help="How many.")
@json_option
@pass_client
def list_jobs(client: Client, limit: int, as_json: bool) -> None:
    """List jobs, newest first."""
    page = client.get("/duplicates", {"limit": limit})
    columns = ["id", "state", "level", "images", "groups", "copies", "collection", "against"]
    if as_json:
        print_json(page)
    else:
        print_table(columns, ([job[column] for column in columns] for job in page["jobs"]))


@duplicates.command()
@job_argument
@click.option("--limit", type=int, help="How many groups.  [default: 20]")
@click.option("--cursor", help="The `next` of the page before.")
@json_option
@pass_client
def show(client: Client, job_id: int, as_json: bool, **paging: Any) -> None:
    """Show a job's progress, and its groups with the best version first."""
    _print(client, client.get(f"/duplicates/{job_id}"), as_json, **paging)


@duplicates.command()
@job_argument
@click.option("--rows", is_flag=True, help="Every row of the collection, as `vitrail dedupe` gives them.")
@click.option("--out", metavar="FILE", default="-", help="The file to write. Default: standard output.")
@pass_client
def export(client: Client, job_id: int, rows: bool, out: str) -> None:
    """Write every group as CSV."""
    save(client.download(f"/duplicates/{job_id}/{'rows' if rows else 'groups'}.csv"), out)


@duplicates.command()
@job_argument
@click.argument("group_id", metavar="GROUP", type=click.IntRange(0))
@click.option("--image", type=int, metavar="ID", help="Only this image of the group.")
@yes_option
@pass_client
def remove(client: Client, job_id: int, group_id: int, image: int | None, yes: bool) -> None:
    """Delete a group's copies from the job's own collection."""
    path = f"/duplicates/{job_id}/groups/{group_id}/removal"
    confirm(f"{client.get(path, {'image': image})['summary']} Delete?", yes)
    say(f"Deleted. URLs: {client.post(path, {'image': image})['urls']:,}.")


@duplicates.command()
@job_argument
@pass_client
def pause(client: Client, job_id: int) -> None:
    """Pause a job. `find` resumes it."""
    say(summary(client.post(f"/duplicates/{job_id}/pause")))


@duplicates.command()
@job_argument
@pass_client
def forget(client: Client, job_id: int) -> None:
    """Delete a job and its findings. No image goes."""
    client.delete(f"/duplicates/{job_id}")


def _print(client: Client, job: DuplicatesJob, as_json: bool, **paging: Any) -> None:
    page = client.get(f"/duplicates/{job['id']}/groups", paging)
    if as_json:
        print_json({"job": job, **page})
        return
    say(summary(job))
    rows = [
        (group["id"], image["id"], f"{image['width']}×{image['height']}", collection, url)
        for group in page["groups"]
        for image in group["images"]
        for collection, urls in ((job["against"], image["against_urls"]), (job["collection"], image["urls"]))
        for url in urls
    ]
    if rows:
        print_table(["group", "image", "size", "collection", "url"], rows)
        note(f"Every group in full: vitrail duplicates export {job['id']}")
        note(f"Review them at {client.server}/duplicates/{job['id']}")
