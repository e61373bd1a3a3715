"""A crawl's progress and problems, in words."""

import sys

import click

from vitrail.client.records import Crawl, ProblemGroup
from vitrail.wording import counted
from vitrail_cli.client import Client
from vitrail_cli.output import printable, say

_GROUPS_SHOWN = 10


def settle_sync(client: Client, crawl: Crawl) -> Crawl:
    """At a terminal, put a waiting sync's question to the user, and see the answer through."""
    while crawl["question"] and sys.stdin.isatty():
        if click.confirm(printable(f"{crawl['question']} Remove them?"), err=True):
            crawl = client.crawls.wait(client.crawls.confirm(crawl.id, crawl.to_remove))
        else:
            crawl = client.crawls.decline(crawl.id)
    return crawl


def shown_state(crawl: Crawl) -> str:
    return f"{crawl.state} (broken off)" if crawl.list_error else crawl.state


def report(client: Client, crawl: Crawl) -> None:
    counts = "{indexed:,} indexed, {pending:,} pending, {failed:,} failed, {skipped:,} skipped".format_map(
        crawl
    )
    heading = f'Crawl {crawl["id"]} in "{crawl["collection"]}" is {shown_state(crawl)}'
    say(f"{heading}: {crawl['total']:,} {'URL' if crawl['total'] == 1 else 'URLs'}, {counts}.")
    if crawl["pending"] and crawl["seconds_left"]:
        say(f"{crawl['rate']:,.0f} URLs a second, about {crawl['seconds_left'] / 60:,.1f} minutes left.")
    if disk := crawl["disk"]:
        free = "" if disk["free"] is None else f"; {disk['free'] / 1e9:,.1f} GB is free"
        say(f"It needs up to {disk['needed'] / 1e9:,.1f} GB more disk{free}.")
    _report_sync(crawl)
    if urls := client.crawls.placeholders(crawl.id).urls:
        say(f"{counted(urls, 'URL')} gave a placeholder, which a host serves in place of missing images.")
        say(f"To see them: vitrail browse --crawl {crawl.id} --flag placeholder")
    if crawl["unusable"]:
        say(f"Rows without a usable URL: {crawl['unusable']:,}.")
    if crawl["failed"] or crawl["skipped"] or crawl["unusable"]:
        for group in client.crawls.problems(crawl.id)[:_GROUPS_SHOWN]:
            say(f"{group['count']:>9,} {group['outcome']} {_where(group)}: {group['message']}")
        say(f"Every row's outcome: vitrail crawls outcomes {crawl['id']}")


def _report_sync(crawl: Crawl) -> None:
    if crawl["removed"] is not None:
        say(f"The sync removed {counted(crawl['removed'], 'URL that is', 'URLs that are')} no longer listed.")
    if kept := crawl["kept"]:
        say(f"It kept {counted(kept, 'earlier URL')}, for which no new image has come.")
    if crawl["question"]:
        say(crawl["question"])
        say(f"To go on: vitrail crawls confirm {crawl['id']}")
        say(f"To keep them: vitrail crawls decline {crawl['id']}")
    if crawl["sync_state"] == "failed":
        say(f"The sync failed, so the collection does not match the list yet. {crawl['sync_error']}")
        say(f"To take it up again: vitrail crawls retry {crawl['id']}")
    if crawl["sync_state"] == "declined":
        say("The removal was declined. The rows that the sync added stay.")


def _where(group: ProblemGroup) -> str:
    if group["host"]:
        return f"on {group['host']}"
    if not group["lines"]:
        return f"(such as {group['example']})"
    more = ", ..." if group["count"] > len(group["lines"]) else ""
    return f"at line {', '.join(map(str, group['lines']))}{more}"
