"""`vitrail crawls`."""

from typing import Any

import click

from vitrail.client.crawls import require_success
from vitrail.client.records import Crawl
from vitrail_cli.client import Client, pass_client
from vitrail_cli.crawl_reports import report, shown_state
from vitrail_cli.output import destination, json_option, note, print_json, print_table

crawl_argument = click.argument("crawl_id", metavar="ID", type=click.IntRange(0))


@click.group()
def crawls() -> None:
    """Follow, pause, cancel and retry crawls.

    \b
    Examples:
      vitrail crawls list
      vitrail crawls show 7 --wait
      vitrail crawls retry 7 --cause timeout
      vitrail crawls outcomes 7 --outcome failed --out failures.csv
    """


@crawls.command("list")
@click.option("--collection", metavar="NAME", help="Only this collection's crawls.")
@click.option("--limit", type=int, default=20, show_default=True, help="How many.")
@json_option
@pass_client
def list_crawls(client: Client, as_json: bool, **query: Any) -> None:
    """List crawls, newest first."""
    page = client.crawls.list(**query).page()
    for crawl in page:
        if crawl["question"]:
            note(f"Crawl {crawl['id']} is a sync that needs confirmation: vitrail crawls show {crawl['id']}")
    columns = ["id", "state", "total", "indexed", "pending", "failed", "skipped", "collection", "name"]
    if as_json:
        print_json(page.answer)
    else:
        rows = ({**crawl, "state": shown_state(crawl)} for crawl in page)
        print_table(columns, ([row[column] for column in columns] for row in rows))


@crawls.command()
@crawl_argument
@click.option("--wait", is_flag=True, help="Show progress until the crawl ends.")
@json_option
@pass_client
def show(client: Client, crawl_id: int, wait: bool, as_json: bool) -> None:
    """Show progress, and failures by cause and host."""
    crawl = client.crawls.wait(crawl_id) if wait else client.crawls.get(crawl_id)
    if as_json:
        print_json({**crawl, "problems": client.crawls.problems(crawl_id)})
    else:
        report(client, crawl)
    if wait:
        require_success(crawl)


@crawls.command()
@crawl_argument
@click.option("--outcome", type=click.Choice(["pending", "indexed", "failed", "skipped", "unusable"]))
@click.option("--out", metavar="FILE", default="-", help="The file to write. Default: standard output.")
@pass_client
def outcomes(client: Client, crawl_id: int, outcome: str | None, out: str) -> None:
    """Write every row's outcome as CSV."""
    client.crawls.outcomes(crawl_id, destination(out), outcome)


@crawls.command()
@json_option
@pass_client
def sample(client: Client, as_json: bool) -> None:
    """Index a set of drawn images. It needs no network."""
    _print(client, client.crawls.sample(), as_json)


def _control_command(action: str, summary: str) -> click.Command:
    @crawls.command(action, help=summary)
    @crawl_argument
    @json_option
    @pass_client
    def control(client: Client, crawl_id: int, as_json: bool, **fields: Any) -> None:
        _print(client, getattr(client.crawls, action)(crawl_id, **fields), as_json)

    return control


def _print(client: Client, crawl: Crawl, as_json: bool) -> None:
    if as_json:
        print_json(crawl)
    else:
        report(client, crawl)


_control_command("pause", "Pause a crawl.")
_control_command("resume", "Resume a paused crawl.")
_control_command("cancel", "Cancel a crawl. What is indexed stays.")
_control_command("confirm", "Let a sync that needs confirmation make its removal.")
_control_command("decline", "End a sync that needs confirmation, and remove nothing.")
_control_command("retry", "Fetch failed URLs again, and those that a site refused.").params += [
    click.Option(["--cause"], metavar="CODE", help="Only the rows with this cause."),
    click.Option(["--host"], metavar="HOST", help="Only the rows on this host."),
]
