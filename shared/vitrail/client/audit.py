"""The answers about what a collection holds."""

from datetime import datetime
from typing import Literal

from vitrail.client.record import Record


class Bar(Record):
    label: str
    images: int
    filters: dict[str, str]


class VisualGroup(Bar):
    examples: list[int]


class MetadataField(Record):
    field: str
    common: list[Bar]


class DuplicatesFound(Record):
    job: int
    level: str
    finished_at: datetime
    groups: int
    copies: int
    variants: int


class DuplicateCounts(Record):
    repeated: Bar
    found: DuplicatesFound | None


class Audit(Record):
    collection: str
    made_at: datetime | None
    current: bool
    counting: bool
    images: int
    unchecked: int
    sizes: list[Bar]
    shapes: list[Bar]
    formats: list[Bar]
    hosts: list[Bar]
    flagged: Bar
    flags: list[Bar]
    duplicates: DuplicateCounts
    metadata: list[MetadataField]
    grouped_by: Literal["structure", "subject"]
    groups: list[VisualGroup]
    ungrouped: int
    outliers: VisualGroup
