"""Request and response models for crawls."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from vitrail.fields import Id, Name, Text
from vitrail.kept.sizes import Size
from vitrail.store.crawl.syncs import State as SyncState

State = Literal["running", "paused", "cancelled", "done"]
Outcome = Literal["pending", "indexed", "failed", "skipped", "unusable"]

DEFAULT_COLLECTION = "default"


class CrawlOptions(BaseModel):
    collection: Name = Field(DEFAULT_COLLECTION, description="Created if it does not exist.")
    name: Name | None = Field(None, description="Shown in lists of crawls. Defaults to the list's name.")
    pages: bool = Field(False, description="Index the images on listed web pages.")
    refresh: bool = Field(False, description="Ask again for URLs that are already indexed.")
    keep_images: Size | None = Field(
        None, description="Keep a copy of each image: its shorter side in pixels, or `original`."
    )
    objects: bool = Field(False, description="Turn objects on for the collection. False leaves it as it is.")
    sample: Id | None = Field(None, ge=1, description="Take only the first rows, this many.")
    sync: bool = Field(False, description="Make the collection match this list.")
    confirm_removal: bool = Field(False, description="Let a sync remove much, or what was added by hand.")
    max_removal: Id | None = Field(None, description="The most URLs that `confirm_removal` covers.")

    @model_validator(mode="after")
    def _sync_needs_the_whole_list(self) -> Self:
        if self.sync and (self.sample or self.pages):
            raise ValueError("a sync needs every image URL in its list, so it cannot use sample or pages")
        return self


class ListOptions(BaseModel):
    column: Text | None = Field(None, description="The column of image URLs. Found by itself if not given.")
    id_column: Text | None = Field(None, description="The column that names each row's item.")
    encoding: Name | None = Field(None, description="Such as cp1252. Detected if not given.")


class LocalFile(BaseModel):
    """A file on the client's machine."""

    url: Text = Field(pattern=r"^(file|sample):", description="Its label, which is never fetched.")
    fingerprint: Name = Field(description="Any text that changes whenever the file does.")
    item: Name | None = None
    metadata: dict[Name, Text] = {}
    problem: Text | None = Field(None, description="Why it will not be sent. It gets an unusable row.")


class Closing(BaseModel):
    error: Text | None = Field(None, description="Why the rest of the rows will not come.")
    folders: list[Text] = Field(
        [], description="The labels of the folders that a sync read. Other files count as added by hand."
    )
    unread: list[Text] = Field(
        [], description="Labels of files, or with a last / of folders, that gave no image. A sync keeps them."
    )


class ListSummary(BaseModel):
    name: str
    format: str
    encoding: str | None = Field(description="The one that its text was read in.")
    url_column: str | None
    id_column: str | None
    columns: list[str]
    candidates: list[str] = Field(description="Other columns that hold URLs.")


class Disk(BaseModel):
    needed: int = Field(description="Bytes that the pending URLs will take if all are new images.")
    free: int | None = Field(description="Bytes free for the database, where that can be seen.")


class Crawl(BaseModel):
    id: int
    state: State
    total: int = Field(description="Distinct URLs: the sum of pending, indexed, failed and skipped.")
    pending: int
    indexed: int
    failed: int
    skipped: int
    unusable: int = Field(description="Rows without a usable URL.")
    name: str
    collection: str
    loading: bool = Field(description="More rows may still come.")
    list_error: str | None = Field(description="Why the list was not taken whole.")
    lists: list[ListSummary] = Field(description="The first ten files that the rows came from.")
    pages: bool
    refresh: bool
    keep_images: Size | None
    sample: int | None
    sync: bool
    sync_state: SyncState | None = Field(
        description="Only `done` means that the collection was made to match."
    )
    sync_error: str | None = Field(description="Why the sync has failed. A retry takes it up again.")
    question: str | None = Field(description="Why the sync needs confirmation, while it does.")
    to_remove: int | None = Field(description="URLs that it would remove, while it needs confirmation.")
    removed: int | None = Field(description="URLs that this sync removed, once it has.")
    kept: int | None = Field(description="Earlier URLs that stay, because their new images have not come.")
    replaced_by: int | None = Field(description="The later sync that took over this crawl's rows.")
    rate: float = Field(description="URLs a second, lately.")
    seconds_left: float | None
    disk: Disk | None = Field(description="Given while many URLs are pending.")
    created_at: datetime
    finished_at: datetime | None


class ProblemGroup(BaseModel):
    """Rows that went wrong in the same way on the same host."""

    outcome: Outcome
    cause: str
    host: str | None
    count: int = Field(description="Rows, with those that repeat a URL.")
    urls: int = Field(description="The same without the repeats, as the crawl's counts go.")
    message: str = Field(description="What went wrong with the example.")
    example: str
    lines: list[int] = Field(description="The first few line numbers.")


class RowOutcome(BaseModel):
    position: int
    list: str | None
    line: int | None
    url: str
    outcome: Outcome
    cause: str | None
    message: str | None
    image_id: int | None
    item: str | None
