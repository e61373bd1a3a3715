"""`vitrail duplicates`."""

import json
from collections.abc import Sequence
from typing import Any

import click

from vitrail.client.duplicates import DuplicatesJob, Review
from vitrail.client.paging import Page
from vitrail_cli.client import Client, pass_client
from vitrail_cli.duplicate_reports import (
    against_option,
    drop_variants_option,
    kept_only_option,
    level_option,
    summary,
    type_option,
)
from vitrail_cli.output import (
    confirm,
    destination,
    json_option,
    note,
    print_json,
    print_table,
    say,
    yes_option,
)

job_argument = click.argument("job_id", metavar="ID", type=click.IntRange(0))
group_argument = click.argument("group_id", metavar="GROUP", type=click.IntRange(0))
image_option = click.option("--image", type=int, metavar="ID", required=True, help="An image of the group.")


@click.group()
def duplicates() -> None:
    """Find the groups of copies within a collection, or between two.

    For a list that is not indexed, see `vitrail dedupe`.

    \b
    Examples:
      vitrail duplicates find --collection shop
      vitrail duplicates find --collection test --against train --level fast
      vitrail duplicates find --collection portfolio --against crawl --watch
      vitrail duplicates show 3 --since 2027-01-01
      vitrail duplicates keep 3 17 --image 18
      vitrail duplicates export 3 --out groups.csv
    """


@duplicates.command()
@click.option("--collection", metavar="NAME", help='The collection to check.  [default: "default"]')
@against_option
@level_option
@click.option("--watch/--no-watch", default=None, help="Keep the job current as images arrive, or stop that.")
@click.option("--wait/--no-wait", default=True, show_default=True, help="Show progress, then the groups.")
@drop_variants_option
@json_option
@pass_client
def find(client: Client, wait: bool, drop_variants: bool, as_json: bool, **fields: Any) -> None:
    """Start, resume or rerun a job. A rerun compares no pair twice."""
    _print(client, client.duplicates.find(wait=wait, **fields), as_json, drop_variants=drop_variants)


@duplicates.command("list")
@click.option("--limit", type=int, default=20, show_default=True, help="How many.")
@json_option
@pass_client
def list_jobs(client: Client, limit: int, as_json: bool) -> None:
    """List jobs, newest first."""
    page = client.duplicates.list(limit=limit).page()
    columns = ["id", "state", "level", "images", "groups", "copies", "collection", "against"]
    _print_page(page, columns, as_json)


@duplicates.command()
@job_argument
@click.option("--limit", type=int, help="How many groups.  [default: 20]")
@click.option("--cursor", help="The `next` of the page before.")
@click.option(
    "--accepted/--to-review", default=None, help="Only the groups that are accepted, or the others."
)
@click.option("--since", metavar="TIME", help="Only the groups that have appeared or grown after this time.")
@drop_variants_option
@json_option
@pass_client
def show(client: Client, job_id: int, as_json: bool, **view: Any) -> None:
    """Show a job's progress, and its groups with the best version first."""
    _print(client, client.duplicates.get(job_id), as_json, **view)


@duplicates.command()
@job_argument
@click.option("--rows", is_flag=True, help="Every row of the collection, as `vitrail dedupe` gives them.")
@click.option("--out", metavar="FILE", default="-", help="The file to write. Default: standard output.")
@type_option
@kept_only_option
@drop_variants_option
@pass_client
def export(client: Client, job_id: int, rows: bool, out: str, kind: str | None, **options: Any) -> None:
    """Write every group, every row or the cleaned list, as CSV, Parquet or JSON Lines."""
    client.duplicates.export(job_id, destination(out), rows=rows, type=kind, **options)


@duplicates.command()
@job_argument
@group_argument
@image_option
@click.option("--url", help="Which of the image's URLs to keep.  [default: the first]")
@json_option
@pass_client
def keep(client: Client, job_id: int, group_id: int, as_json: bool, **choice: Any) -> None:
    """Keep this image in place of its other copies, as its group's best."""
    _print_review(client, job_id, client.duplicates.keep(job_id, group_id, **choice), as_json)


@duplicates.command("not-duplicate")
@job_argument
@group_argument
@image_option
@json_option
@pass_client
def not_duplicate(client: Client, job_id: int, group_id: int, image: int, as_json: bool) -> None:
    """Take an image out of its group for good."""
    _print_review(client, job_id, client.duplicates.not_duplicate(job_id, group_id, image), as_json)


@duplicates.command()
@job_argument
@group_argument
@json_option
@pass_client
def accept(client: Client, job_id: int, group_id: int, as_json: bool) -> None:
    """Mark a group as right. Nothing is deleted."""
    _print_review(client, job_id, client.duplicates.accept(job_id, group_id), as_json)


@duplicates.command()
@job_argument
@click.option("--limit", type=int, help="How many.  [default: 50]")
@click.option("--cursor", help="The `next` of the page before.")
@json_option
@pass_client
def decisions(client: Client, job_id: int, as_json: bool, **paging: Any) -> None:
    """List the decisions about a job's images, newest first."""
    page = client.duplicates.decisions(job_id, **paging).page()
    _print_page(page, ["id", "kind", "image", "decided_at"], as_json)


@duplicates.command()
@job_argument
@click.argument("decision_id", metavar="DECISION", type=click.IntRange(0))
@pass_client
def undo(client: Client, job_id: int, decision_id: int) -> None:
    """Take a decision back."""
    review = client.duplicates.undo(job_id, decision_id)
    _print_groups(client.duplicates.get(job_id), review["groups"])
    note(f"Decision {decision_id} is undone.")


@duplicates.command()
@job_argument
@click.argument("group_id", metavar="[GROUP]", type=click.IntRange(0), required=False)
@click.option("--image", type=int, metavar="ID", help="Only this image of the group.")
@click.option("--accepted", is_flag=True, help="Every accepted group, in place of GROUP.")
@drop_variants_option
@yes_option
@pass_client
def remove(client: Client, job_id: int, group_id: int | None, accepted: bool, yes: bool, **what: Any) -> None:
    """Delete a group's copies from the job's own collection. Variants stay."""
    if accepted == (group_id is not None) or (accepted and what["image"] is not None):
        raise click.UsageError("Give either a GROUP, with or without --image, or --accepted.")
    group: Any = "accepted" if accepted else group_id
    confirm(f"{client.duplicates.remove(job_id, group, dry_run=True, **what).summary} Delete?", yes)
    say(f"Deleted. URLs: {client.duplicates.remove(job_id, group, **what).urls:,}.")


@duplicates.command()
@job_argument
@pass_client
def pause(client: Client, job_id: int) -> None:
    """Pause a job. `find` resumes it."""
    say(summary(client.duplicates.pause(job_id)))


@duplicates.command()
@job_argument
@pass_client
def forget(client: Client, job_id: int) -> None:
    """Delete a job and its findings. No image goes."""
    client.duplicates.forget(job_id)


def _print_review(client: Client, job_id: int, review: Review, as_json: bool) -> None:
    if as_json:
        print_json(review)
        return
    _print_groups(client.duplicates.get(job_id), review.groups)
    note(f"To take it back: vitrail duplicates undo {job_id} {review['decision']['id']}")


def _print(client: Client, job: DuplicatesJob, as_json: bool, **view: Any) -> None:
    page = client.duplicates.groups(job.id, **view).page()
    if as_json:
        print_json({"job": job, **page.answer})
        return
    say(summary(job))
    if page:
        _print_groups(job, page)
        note(f"Every group in full: vitrail duplicates export {job['id']}")
        note(f"Review them at {client.server}/duplicates/{job['id']}")
    if job.watch or view.get("since"):
        note(f"What is found after this: vitrail duplicates show {job.id} --since {page.answer['since']}")


def _print_groups(job: DuplicatesJob, groups: Any) -> None:
    rows = []
    for group in groups:
        for image in group["images"]:
            start = (group["id"], image["id"], f"{image['width']}×{image['height']}")
            rows += [
                (*start, "reference", "true", job["against"], url, None) for url in image["against_urls"]
            ]
            rows += [
                (
                    *start,
                    row["outcome"],
                    json.dumps(row["keep"]),
                    job["collection"],
                    row["url"],
                    image["reason"],
                )
                for row in image["rows"]
            ]
    if rows:
        print_table(["group", "image", "size", "outcome", "keep", "collection", "url", "reason"], rows)


def _print_page(page: Page[Any], columns: Sequence[str], as_json: bool) -> None:
    if as_json:
        print_json(page.answer)
    else:
        print_table(columns, ([entry[column] for column in columns] for entry in page))
