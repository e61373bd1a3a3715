"""What people ask of a duplicates job, and what they are told."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from vitrail.catalog.models import Paging
from vitrail.crawls.models import DEFAULT_COLLECTION
from vitrail.fields import Id, Name, Text
from vitrail.store.duplicates.decisions import Kind
from vitrail.tables import FileType

Level = Literal["thorough", "fast"]
OutcomeName = Literal["unique", "best", "variant", "duplicate", "leaked", "reference", "unchecked"]


class JobRequest(BaseModel):
    collection: Name = DEFAULT_COLLECTION
    against: Name | None = Field(
        None, description="Find the collection's images that have a copy in this one."
    )
    level: Level = Field("thorough", description="`fast` finds only resized and recompressed copies.")
    watch: bool | None = Field(
        None,
        description="Keep the job current as images arrive, or stop that. By default, leave it as it is.",
    )


class Job(BaseModel):
    id: int
    collection: str
    against: str | None
    level: Level
    state: Literal["running", "paused", "failed", "done"]
    error: str | None
    step: Literal["listing", "collapsing", "revisiting", "matching", "grouping", "done"]
    step_done: int
    step_total: int
    images: int = Field(description="In the job's collections when it last started.")
    new: int = Field(description="Images that the latest run had to check.")
    groups: int | None = Field(description="This and the next three follow decisions and deletions.")
    accepted: int | None = Field(description="Groups that a person has accepted.")
    copies: int | None = Field(description="URLs of `collection` that can go.")
    variants: int | None = Field(description="URLs of variants, which go only with `drop_variants`.")
    watch: bool
    waiting: int = Field(description="Images that have arrived, and that the watch has yet to check.")
    started_at: datetime
    finished_at: datetime | None
    first_finished_at: datetime | None = Field(description="What was found later came with later images.")


class Jobs(BaseModel):
    jobs: list[Job]
    next: str | None


class VariantOption(BaseModel):
    drop_variants: bool = Field(False, description="Keep one image a group, and let the variants go too.")


class GroupsRequest(Paging, VariantOption):
    limit: int = Field(20, ge=1, le=200)
    accepted: bool | None = Field(None, description="Only the groups that are accepted, or that are not.")
    image: list[Id] = Field([], max_length=200, description="Only the groups of these images, unpaged.")
    since: datetime | None = Field(
        None,
        description="Only the groups that have appeared or grown after this time, oldest first. "
        "Give the `since` of the last answer. A time without a zone is in UTC.",
    )


class ListedUrl(BaseModel):
    """A URL of the job's own collection, with its first row."""

    url: str
    item: str | None
    list: str | None
    line: int | None
    outcome: OutcomeName
    keep: bool | None
    found_at: datetime | None


class Version(BaseModel):
    """One image of a group."""

    id: int
    width: int
    height: int
    format: str
    bytes: int
    item: str | None
    outcome: OutcomeName
    keep: bool | None
    reason: str | None = Field(description="How it differs from `duplicate_of`, or else from the best image.")
    duplicate_of: int | None = Field(description="The kept image that it can go for.")
    review: Literal["kept", "not_duplicate", "accepted"] | None
    rows: list[ListedUrl] = Field(description="What becomes of each of `urls`.")
    urls: list[str] = Field(description="Where `collection` lists it. Several URLs served identical files.")
    against_urls: list[str] = Field(description="Where `against` lists it.")
    more_urls: bool
    found_at: datetime | None = Field(description="When the latest of its URLs was found.")


class Group(BaseModel):
    id: int = Field(description="The id of its best image.")
    confirmed: bool = Field(description="False while the job regroups it, after its best image has gone.")
    accepted: bool = Field(description="A person has accepted it as it is.")
    size: int = Field(description="Its number of images. Of a large group, the export has them all.")
    copies: int = Field(description="Its URLs that would go.")
    found_at: datetime | None = Field(description="When it appeared, or last gained a URL.")
    images: list[Version] = Field(description="Best first. A variant is followed by its duplicates.")


class Groups(BaseModel):
    groups: list[Group]
    next: str | None
    since: datetime = Field(
        description="Ask with it later for what this listing has not given. None is missed."
    )


class RowsRequest(VariantOption):
    kept_only: bool = Field(
        False, description="The cleaned list: only your own columns, without the rows whose `keep` is false."
    )


class FileRequest(RowsRequest):
    what: Literal["groups", "rows"] = Field("rows", description="Every row, or each URL of each group.")
    type: FileType = Field("csv", description="The kind of file to write.")

    @model_validator(mode="after")
    def _only_rows_are_cleaned(self) -> Self:
        if self.kept_only and self.what != "rows":
            raise ValueError("kept_only applies to the rows, not to the groups")
        return self


class CopiesRequest(VariantOption):
    image: Id | None = Field(None, description="Only this image of the group, whatever its outcome.")


class RemovedCopies(BaseModel):
    summary: str = Field(description="What goes, as a sentence to confirm.")
    urls: int


class ImageChoice(BaseModel):
    image: Id = Field(description="An image of the group.")


class KeepRequest(ImageChoice):
    url: Text | None = Field(None, description="Which of the image's URLs to keep. By default, the first.")


class Decision(BaseModel):
    id: int
    kind: Kind
    image: int = Field(description="For `accept`, the group's best image.")
    decided_at: datetime


class Decisions(BaseModel):
    decisions: list[Decision]
    next: str | None


class Review(BaseModel):
    decision: Decision
    groups: list[Group] = Field(description="The groups that its images are in now.")


class ScratchRequest(BaseModel):
    keep: bool = Field(False, description="Let it stay until it is deleted.")


class Scratch(BaseModel):
    name: str
    seconds: float | None = Field(description="It is deleted unless it is renewed within this time.")
