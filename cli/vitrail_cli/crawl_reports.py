"""A crawl's progress and problems, in words."""

import sys

import click

from vitrail.errors import VitrailError
from vitrail.wording import counted
from vitrail_cli.answers import Crawl, ListSummary, ProblemGroup
from vitrail_cli.client import Client
from vitrail_cli.output import note, printable, progress, say
from vitrail_cli.waiting import follow, is_unfinished

_GROUPS_SHOWN = 10


def wait_for_crawl(client: Client, crawl: Crawl) -> Crawl:
    """Show progress until the crawl has ended."""
    with progress("Indexing", crawl["total"]) as update:
        updates = follow(client, f"/crawls/{crawl['id']}", crawl, is_unfinished)
        for crawl in updates:
            pace = "paused" if crawl["state"] == "paused" else f"{crawl['rate']:,.0f}/s"
            update(crawl["total"] - crawl["pending"], crawl["total"], f"{pace}, {crawl['failed']:,} failed")
    return crawl


def settle_sync(client: Client, crawl: Crawl) -> Crawl:
    """At a terminal, put a waiting sync's question to the user, and see the answer through."""
    while crawl["question"] and sys.stdin.isatty():
        path = f"/crawls/{crawl['id']}"
        if click.confirm(printable(f"{crawl['question']} Remove them?"), err=True):
            crawl = wait_for_crawl(client, client.post(f"{path}/confirm", {"to_remove": crawl["to_remove"]}))
        else:
            crawl = client.post(f"{path}/decline")
    return crawl


def note_list(source: ListSummary) -> None:
    """Say what was decided in reading a list, as it may have been decided wrongly."""
    name, candidates = source["name"], source["candidates"]
    if encoding := source["encoding"]:
        hint = "" if encoding.startswith(("utf", "ascii")) else " (--encoding can choose another)"
        note(f"{name}: read the text as {encoding}{hint}.")
    if (column := source["url_column"]) is not None:
        others = f" (--column can choose {', '.join(candidates)})" if candidates else ""
        note(f'{name}: took the URLs from column "{column}"{others}.')


def report(client: Client, crawl: Crawl) -> None:
    counts = "{indexed:,} indexed, {pending:,} pending, {failed:,} failed, {skipped:,} skipped".format_map(
        crawl
    )
    heading = f'Crawl {crawl["id"]} in "{crawl["collection"]}" is {crawl["state"]}'
    say(f"{heading}: {crawl['total']:,} {'URL' if crawl['total'] == 1 else 'URLs'}, {counts}.")
    if crawl["pending"] and crawl["seconds_left"]:
        say(f"{crawl['rate']:,.0f} URLs a second, about {crawl['seconds_left'] / 60:,.1f} minutes left.")
    if disk := crawl["disk"]:
        free = "" if disk["free"] is None else f"; {disk['free'] / 1e9:,.1f} GB is free"
        say(f"It needs up to {disk['needed'] / 1e9:,.1f} GB more disk{free}.")
    _report_sync(crawl)
    if crawl["unusable"]:
        say(f"Rows without a usable URL: {crawl['unusable']:,}.")
    if crawl["failed"] or crawl["skipped"] or crawl["unusable"]:
        for group in client.get(f"/crawls/{crawl['id']}/problems")["groups"][:_GROUPS_SHOWN]:
            say(f"{group['count']:>9,} {group['outcome']} {_where(group)}: {group['message']}")
        say(f"Every row's outcome: vitrail crawls outcomes {crawl['id']}")


def require_success(crawl: Crawl) -> None:
    """Raise if the crawl as a whole failed. Some failed URLs are normal."""
    if crawl["list_error"]:
        raise VitrailError("list_broke_off", crawl["list_error"])
    if crawl["sync_state"] == "needs_confirmation":
        raise VitrailError(
            "needs_confirmation", "The sync has removed nothing yet, and needs your confirmation."
        )
    if crawl["sync_state"] == "declined":
        raise VitrailError("declined", "The sync was declined.")
    if crawl["sync_state"] == "cancelled" and crawl["replaced_by"]:
        raise VitrailError("cancelled", f"A later sync, crawl {crawl['replaced_by']}, took this one's place.")
    if "cancelled" in (crawl["state"], crawl["sync_state"]):
        raise VitrailError("cancelled", "The crawl was cancelled.")
    if crawl["state"] == "done" and not crawl["indexed"] and (crawl["total"] or crawl["unusable"]):
        raise VitrailError("nothing_indexed", "No image was indexed.")


def _report_sync(crawl: Crawl) -> None:
    if crawl["removed"] is not None:
        say(f"The sync removed {counted(crawl['removed'], 'URL that is', 'URLs that are')} no longer listed.")
    if kept := crawl["kept"]:
        say(f"It kept {counted(kept, 'earlier URL')}, for which no new image has come.")
    if crawl["question"]:
        say(crawl["question"])
        say(f"To go on: vitrail crawls confirm {crawl['id']}")
        say(f"To keep them: vitrail crawls decline {crawl['id']}")
    if crawl["sync_state"] == "declined":
        say("The removal was declined. The rows that the sync added stay.")


def _where(group: ProblemGroup) -> str:
    if group["host"]:
        return f"on {group['host']}"
    if not group["lines"]:
        return f"(such as {group['example']})"
    more = ", ..." if group["count"] > len(group["lines"]) else ""
    return f"at line {', '.join(map(str, group['lines']))}{more}"
