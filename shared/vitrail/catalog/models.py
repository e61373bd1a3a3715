"""Request and response models for the index."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from vitrail.fields import Id, Name, Text
from vitrail.filters import Filters
from vitrail.flags import Flag
from vitrail.subject.models import SubjectStatus

MAX_PAGE = 1000

Order = Literal["newest", "oldest", "sharpest", "blurriest", Flag]


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=MAX_PAGE)
    cursor: Name | None = Field(None, description="The `next` of the page before.")


class Source(BaseModel):
    """A list row that holds an image."""

    url: str = Field(description="A local file's starts with `file:` or `sample:` and is only a label.")
    collection: str
    crawl: int
    item: str | None
    metadata: dict[str, Any]


class Image(BaseModel):
    id: int
    width: int
    height: int
    format: str
    bytes: int
    created_at: datetime
    flags: list[Flag] = Field(description="What may make it unfit for a data set.")
    flag_scores: dict[Flag, float] = Field(
        description="From 0 to 1, and 0.5 or more raises the flag. Empty until the image has been checked."
    )
    urls: list[str] = Field(description="The distinct URLs of `sources`.")
    item: str | None = Field(description="Of the first source.")
    metadata: dict[str, Any] = Field(description="Of the first source.")
    sources: list[Source] = Field(description="Those that meet the filters, newest first.")
    more_sources: bool = Field(description="It has more than are given here. Its `sources` path lists all.")


class ImageDetails(Image):
    sha256: str = Field(description="Of the original file.")
    kept: int | Literal["original"] | None = Field(
        description="The shorter side of its copy, if one is kept."
    )
    coefficients: dict[str, int | float] = Field(description="The paper's counts, ratios and area sizes.")


class ImageRequest(BaseModel):
    id: Id


class SourcesRequest(ImageRequest, Paging):
    pass


class SourcePage(BaseModel):
    sources: list[Source]
    next: str | None


class BrowseRequest(Filters, Paging):
    order: Order = Field("newest", description="A flag's name sorts by its score, highest first.")


class ImagePage(BaseModel):
    images: list[Image]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class ItemScope(BaseModel):
    collection: Name | None = Field(None, description="Needed when several collections use the item's name.")


class ItemRequest(ItemScope):
    item: Text


class Item(BaseModel):
    item: str
    collection: str
    images: list[Image]


class ExportRequest(Filters):
    type: Literal["parquet", "csv", "jsonl"] = Field("jsonl", description="The kind of file to write.")
    order: Order = Field("oldest", description="As in browsing.")
    keys: bool = Field(True, description="Include each image's search key.")


class CollectionRequest(BaseModel):
    name: Name


class RenameRequest(CollectionRequest):
    new_name: Name


class ObjectsRequest(CollectionRequest):
    objects: bool = Field(description="Turning them off frees their space.")


class Collection(BaseModel):
    name: str
    images: int = Field(description="Distinct images. A large count lags by some seconds during a crawl.")
    crawls: int
    objects: bool = Field(description="Its images can be found with the mode `objects`.")
    created_at: datetime


class CollectionList(BaseModel):
    collections: list[Collection]


class ObjectsStatus(BaseModel):
    collections: int = Field(description="Those that have objects on.")
    pending: int = Field(description="Their images that the mode `objects` cannot find yet.")


class Status(BaseModel):
    images: int
    collections: int
    running_crawls: int
    pending: int = Field(description="URLs that running crawls have yet to finish.")
    workers: int = Field(description="Worker processes that are alive.")
    database_bytes: int
    subject: SubjectStatus
    objects: ObjectsStatus
