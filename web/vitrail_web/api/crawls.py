"""Crawls."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, Self, cast

from flask import Response
from pydantic import BaseModel, Field, model_validator

from vitrail.catalog import flagging
from vitrail.crawls import control, local_files, progress, samples, submit, sync
from vitrail.crawls.models import Closing, Crawl, CrawlOptions, ListOptions, LocalFile, Outcome, RowOutcome
from vitrail.errors import InputError
from vitrail.fields import Id, Text
from vitrail.lists import ListReading
from vitrail.redaction import source_name
from vitrail.settings import Settings
from vitrail.tables import csv_chunks
from vitrail_web.current import current_context
from vitrail_web.plumbing.bodies import MIB, BodyLimit, Upload, list_body
from vitrail_web.plumbing.downloads import download
from vitrail_web.plumbing.operations import ApiBlueprint

blueprint = ApiBlueprint("crawls", __name__)


class ListRequest(ListOptions):
    """Give one of `file`, `urls`, `text` and `list_url`."""

    file: Upload | None = Field(None, description="A list in any supported format.")
    urls: list[str] | None = Field(None, description="Image URLs.")
    text: str | None = Field(None, description="A pasted list.")
    list_url: Text | None = Field(None, description="Where to download the list.")
    by_hand: bool = Field(False, description="These are single picks, so a sync asks before removing them.")

    @property
    def sources(self) -> int:
        return sum(source is not None for source in (self.file, self.urls, self.text, self.list_url))

    @model_validator(mode="after")
    def _has_at_most_one_list(self) -> Self:
        if self.sources > 1:
            raise ValueError("give only one of file, urls, text and list_url")
        return self


class NewCrawl(ListRequest, CrawlOptions):
    more: bool = Field(False, description="Keep the crawl open for more lists or files, until it is closed.")


class FileOffer(BaseModel):
    files: list[LocalFile] = Field(max_length=1000)
    contents: list[Upload] = Field([], description="The bytes of all the files, in their order, or of none.")

    @model_validator(mode="after")
    def _contents_match_files(self) -> Self:
        if self.contents and len(self.contents) != len(self.files):
            raise ValueError("give as many contents as files, or none")
        return self


class NeededFiles(BaseModel):
    needed: list[int] = Field(
        description="Places in `files` that are new or changed. Offer them with contents."
    )
    max_bytes: int = Field(description="The largest file that is accepted.")


class OutcomesRequest(BaseModel):
    outcome: Outcome | None = None


def _files_body(settings: Settings) -> BodyLimit:
    return BodyLimit(settings.max_image_bytes + 32 * MIB, 32 * MIB)


@contextmanager
def _read(request: ListRequest) -> Iterator[tuple[ListReading, str]]:
    if request.file is not None:
        name = request.file.filename or "list"
        with submit.read_file(
            current_context(), cast(BinaryIO, request.file.stream), name, request
        ) as reading:
            yield reading, name
    elif request.urls is not None:
        yield submit.read_urls(request.urls), "URLs"
    elif request.text is not None:
        as_sent = request.model_copy(update={"encoding": "utf-8"})
        with submit.read_file(current_context(), io.BytesIO(request.text.encode()), "", as_sent) as reading:
            yield reading, "Pasted list"
    elif request.list_url is not None:
        with submit.read_remote(current_context(), request.list_url, request) as reading:
            yield reading, source_name(request.list_url)
    else:
        raise InputError(
            "no_list", "Give a list as file, urls, text or list_url, as in `curl -F file=@PATH`."
        )


@blueprint.operation("POST", "/crawls", status=202, limit=list_body)
def create_crawl(request: NewCrawl) -> Crawl:
    """Start a crawl.

    The answer comes once every row is stored. If the list broke off part-way, `list_error` says so.
    """
    context = current_context()
    if request.more and not request.sources:
        return progress.get_crawl(context, submit.open_crawl(context, request, "Files"))
    with _read(request) as (reading, name):
        crawl_id = submit.open_crawl(context, request, name)
        submit.add_list(context, crawl_id, reading, name, request.id_column, by_hand=request.by_hand)
    return progress.get_crawl(context, crawl_id) if request.more else submit.close_crawl(context, crawl_id)


@blueprint.operation("POST", "/crawls/sample", status=202)
def create_sample_crawl() -> Crawl:
    """Index a set of drawn images. It needs no network."""
    return samples.submit_samples(current_context())


@blueprint.operation("POST", "/crawls/<int:crawl_id>/lists", limit=list_body)
def add_list(crawl_id: Id, request: ListRequest) -> Crawl:
    """Add a list to a crawl that was started with `more`."""
    context = current_context()
    with submit.needed_by_sync(context, crawl_id), _read(request) as (reading, name):
        submit.add_list(context, crawl_id, reading, name, request.id_column, by_hand=request.by_hand)
    return progress.get_crawl(context, crawl_id)


@blueprint.operation("POST", "/crawls/<int:crawl_id>/files", limit=_files_body)
def add_files(crawl_id: Id, request: FileOffer) -> NeededFiles:
    """Add image files to a crawl that was started with `more`.

    Offer them without contents first, and send only those that are needed. A 429 means that the workers are
    behind: send the same request again a little later.
    """
    contents = {place: upload.stream.read() for place, upload in enumerate(request.contents)}
    context = current_context()
    with submit.needed_by_sync(context, crawl_id):
        needed = local_files.add_files(context, crawl_id, request.files, contents)
    return NeededFiles(needed=needed, max_bytes=context.settings.max_image_bytes)


@blueprint.operation("POST", "/crawls/<int:crawl_id>/close", limit=_files_body)
def close_crawl(crawl_id: Id, request: Closing) -> Crawl:
    """Say that a crawl started with `more` has all its rows."""
    return submit.close_crawl(current_context(), crawl_id, request)


@blueprint.operation("GET", "/crawls")
def list_crawls(request: progress.CrawlsRequest) -> progress.Crawls:
    """List crawls, newest first."""
    return progress.list_crawls(current_context(), request)


@blueprint.operation("GET", "/crawls/<int:crawl_id>")
def get_crawl(crawl_id: Id) -> Crawl:
    """Get a crawl's progress."""
    return progress.get_crawl(current_context(), crawl_id)


@blueprint.operation("GET", "/crawls/<int:crawl_id>/problems")
def get_problems(crawl_id: Id) -> progress.Problems:
    """Group the rows that were not indexed by cause and host."""
    return progress.problems(current_context(), crawl_id)


@blueprint.operation("GET", "/crawls/<int:crawl_id>/placeholders")
def get_placeholders(crawl_id: Id) -> flagging.Placeholders:
    """The pictures that hosts served in place of missing ones."""
    return flagging.placeholders_of(current_context(), crawl_id)


@blueprint.operation("GET", "/crawls/<int:crawl_id>/rows")
def list_rows(crawl_id: Id, request: progress.RowsRequest) -> progress.Rows:
    """List what became of each row."""
    return progress.list_rows(current_context(), crawl_id, request)


@blueprint.operation("GET", "/crawls/<int:crawl_id>/outcomes.csv", produces=["text/csv"])
def download_outcomes(crawl_id: Id, request: OutcomesRequest) -> Response:
    """Download what became of each row."""
    context = current_context()
    progress.get_crawl(context, crawl_id)
    rows = map(vars, progress.all_rows(context, crawl_id, request.outcome))
    return download(csv_chunks(list(RowOutcome.model_fields), rows), f"crawl-{crawl_id}.csv", "text/csv")


@blueprint.operation("POST", "/crawls/<int:crawl_id>/pause")
def pause_crawl(crawl_id: Id) -> Crawl:
    """Pause a crawl."""
    return control.pause(current_context(), crawl_id)


@blueprint.operation("POST", "/crawls/<int:crawl_id>/resume")
def resume_crawl(crawl_id: Id) -> Crawl:
    """Resume a paused crawl."""
    return control.resume(current_context(), crawl_id)


@blueprint.operation("POST", "/crawls/<int:crawl_id>/cancel")
def cancel_crawl(crawl_id: Id) -> Crawl:
    """Cancel a crawl. What is indexed stays, and the rest is skipped."""
    return control.cancel(current_context(), crawl_id)


@blueprint.operation("POST", "/crawls/<int:crawl_id>/confirm")
def confirm_sync(crawl_id: Id, request: sync.Confirmation) -> Crawl:
    """Let a sync that needs confirmation make its removal."""
    return sync.confirm(current_context(), crawl_id, request)


@blueprint.operation("POST", "/crawls/<int:crawl_id>/decline")
def decline_sync(crawl_id: Id) -> Crawl:
    """End a sync that needs confirmation, and remove nothing. The rows that it added stay."""
    return sync.decline(current_context(), crawl_id)


@blueprint.operation("POST", "/crawls/<int:crawl_id>/retry")
def retry_crawl(crawl_id: Id, request: control.RetryRequest) -> Crawl:
    """Fetch a crawl's failed URLs again, and those that a site's rules had it skip."""
    return control.retry(current_context(), crawl_id, request)
