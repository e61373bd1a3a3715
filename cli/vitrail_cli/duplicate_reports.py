"""A duplicates job's progress and findings in words, and the options of its commands."""

import click

from vitrail.client.duplicates import DuplicatesJob

against_option = click.option("--against", metavar="COLLECTION", help="Look for copies in this collection.")
level_option = click.option(
    "--level",
    type=click.Choice(["thorough", "fast"]),
    default="thorough",
    show_default=True,
    help="fast finds only resized and recompressed copies.",
)
drop_variants_option = click.option(
    "--drop-variants", is_flag=True, help="Keep one image a group, and let the variants go too."
)
kept_only_option = click.option(
    "--kept-only", is_flag=True, help="Write the cleaned list: your own columns, less the rows that can go."
)
type_option = click.option(
    "--type",
    "kind",
    type=click.Choice(["csv", "parquet", "jsonl"]),
    help="Default: by the ending of --out, or else csv.",
)


def summary(job: DuplicatesJob) -> str:
    against = f' against "{job["against"]}"' if job["against"] else ""
    heading = f'Job {job["id"]} ({job["level"]}) on "{job["collection"]}"{against} is {job["state"]}'
    if job["state"] != "done":
        return (
            f"{heading}: {job['step']}, {job['step_done']:,} of {job['step_total']:,}. {job['error'] or ''}"
        )
    counts = f"Images: {job['images']:,}, of which newly checked: {job['new']:,}. Groups: {job['groups']:,}."
    if against:
        counts += f" Leaked URLs: {job['copies']:,}."
    else:
        counts += f" Copies: {job['copies']:,}. Variants: {job['variants']:,}."
    if job["accepted"]:
        counts += f" Accepted groups: {job['accepted']:,}."
    if job["watch"]:
        counts += f" Watching. Images yet to check: {job['waiting']:,}."
    return f"{heading}. {counts}"
