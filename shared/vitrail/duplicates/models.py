"""What people ask of a duplicates job, and what they are told."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from vitrail.catalog.models import Paging
from vitrail.crawls.models import DEFAULT_COLLECTION
from vitrail.fields import Id, Name

Level = Literal["thorough", "fast"]


class JobRequest(BaseModel):
    collection: Name = DEFAULT_COLLECTION
    against: Name | None = Field(
        None, description="Find the collection's images that have a copy in this one."
    )
    level: Level = Field("thorough", description="`fast` finds only resized and recompressed copies.")


class Job(BaseModel):
    id: int
    collection: str
    against: str | None
    level: Level
    state: Literal["running", "paused", "failed", "done"]
    error: str | None
    step: Literal["listing", "collapsing", "matching", "grouping", "done"]
    step_done: int
    step_total: int
    images: int = Field(description="In the job's collections when it last started.")
    new: int = Field(description="Images that the latest run had to check.")
    groups: int | None = Field(description="When it last finished.")
    copies: int | None = Field(description="URLs of `collection` that could go, when it last finished.")
    started_at: datetime
    finished_at: datetime | None


class Jobs(BaseModel):
    jobs: list[Job]
    next: str | None


class GroupsRequest(Paging):
    limit: int = Field(20, ge=1, le=200)


class Version(BaseModel):
    """One image of a group."""

    id: int
    width: int
    height: int
    format: str
    bytes: int
    item: str | None
    urls: list[str] = Field(description="Where `collection` lists it. Several URLs served identical files.")
    against_urls: list[str] = Field(description="Where `against` lists it.")
    more_urls: bool


class Group(BaseModel):
    id: int = Field(description="The id of its best image.")
    confirmed: bool = Field(
        description="False once the best image has gone. Run the job again to regroup the rest."
    )
    size: int = Field(description="Its number of images. Of a large group, the CSV has them all.")
    images: list[Version] = Field(description="Best first.")


class Groups(BaseModel):
    groups: list[Group]
    next: str | None


class CopiesRequest(BaseModel):
    image: Id | None = Field(None, description="Only this image of the group.")


class RemovedCopies(BaseModel):
    summary: str = Field(description="What goes, as a sentence to confirm.")
    urls: int
