"""Request and response models for the overview of a collection."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from vitrail.crawls.models import DEFAULT_COLLECTION
from vitrail.fields import Name


class AuditRequest(BaseModel):
    collection: Name = DEFAULT_COLLECTION


class Bar(BaseModel):
    label: str
    images: int
    filters: dict[str, str] = Field(description="These select its images, wherever filters go.")


class Group(Bar):
    examples: list[int] = Field(description="The ids of a few of its images, the most telling first.")


class MetadataField(BaseModel):
    field: str
    common: list[Bar] = Field(description="Its most common values.")


class DuplicatesFound(BaseModel):
    job: int
    level: str
    finished_at: datetime
    groups: int
    copies: int
    variants: int


class Duplicates(BaseModel):
    repeated: Bar = Field(description="The files that the collection holds under several URLs.")
    found: DuplicatesFound | None = Field(description="By the collection's latest duplicates job, if any.")


class Audit(BaseModel):
    collection: str
    made_at: datetime | None = Field(description="Null until the workers have counted a large collection.")
    current: bool = Field(description="False while the figures lag behind the collection.")
    counting: bool = Field(description="Workers are renewing them.")
    images: int
    unchecked: int = Field(description="Images from an earlier release that wait for their flags.")
    sizes: list[Bar] = Field(description="By the shorter side, in pixels.")
    shapes: list[Bar]
    formats: list[Bar]
    hosts: list[Bar] = Field(description="The most common.")
    flagged: Bar = Field(description="The images with any flag.")
    flags: list[Bar]
    duplicates: Duplicates
    metadata: list[MetadataField] = Field(description="Up to 12 columns whose values repeat.")
    grouped_by: Literal["structure", "subject"]
    groups: list[Group] = Field(description="The main visual groups, largest first.")
    ungrouped: int = Field(description="Images that wait for the key that the groups go by.")
    outliers: Group = Field(description="The images least like any others.")
