"""The answers about images, crawls and the server. The API reference describes each field."""

from datetime import datetime
from typing import Any, Literal

from vitrail.client.record import Record


class Source(Record):
    url: str
    collection: str
    crawl: int
    item: str | None
    metadata: dict[str, Any]


class Image(Record):
    id: int
    width: int
    height: int
    format: str
    bytes: int
    created_at: datetime
    urls: list[str]
    item: str | None
    metadata: dict[str, Any]
    sources: list[Source]
    more_sources: bool
    flags: list[str]
    flag_scores: dict[str, float]


class ImageDetails(Image):
    sha256: str
    kept: int | Literal["original"] | None
    coefficients: dict[str, float]


class Item(Record):
    item: str
    collection: str
    images: list[Image]


class FilterField(Record):
    name: str
    of: Literal["metadata", "image"]
    kind: Literal["number", "date", "text"]
    common_values: list[str]


class Overlap(Record):
    box: list[float]
    query_box: list[float]
    corners: list[list[float]]
    mirrored: bool
    rotation: float


class Appearance(Record):
    in_query: bool
    outline: list[list[float]]
    query_outline: list[list[float]]


class Result(Image):
    score: float
    overlap: Overlap | None
    appearance: Appearance | None
    relation: Literal["duplicate", "variant"] | None
    reason: str | None


class Compared(Record):
    id: int | None
    query: str | None
    width: int
    height: int
    coefficients: dict[str, float]
    differences: list[list[float]]


class Comparison(Record):
    a: Compared
    b: Compared
    score: float
    structure_score: float
    color_score: float
    coefficients_score: float
    overlap: Overlap | None
    relation: Literal["duplicate", "variant"] | None
    reason: str | None
    better: Literal["a", "b"] | None


class Collection(Record):
    name: str
    images: int
    crawls: int
    objects: bool
    created_at: datetime


class Removal(Record):
    summary: str
    rows: int
    urls: int
    images: int
    kept_images: int
    collections: list[str]


class ListSummary(Record):
    name: str
    format: str
    encoding: str | None
    url_column: str | None
    id_column: str | None
    columns: list[str]
    candidates: list[str]


class Disk(Record):
    needed: int
    free: int | None


class Crawl(Record):
    id: int
    state: Literal["running", "paused", "done", "cancelled"]
    name: str
    collection: str
    total: int
    pending: int
    indexed: int
    failed: int
    skipped: int
    unusable: int
    loading: bool
    list_error: str | None
    lists: list[ListSummary]
    pages: bool
    refresh: bool
    keep_images: int | Literal["original"] | None
    sample: int | None
    sync: bool
    sync_state: str | None
    sync_error: str | None
    question: str | None
    to_remove: int | None
    removed: int | None
    kept: int | None
    replaced_by: int | None
    rate: float
    seconds_left: float | None
    disk: Disk | None
    created_at: datetime
    finished_at: datetime | None


class ProblemGroup(Record):
    outcome: str
    cause: str
    host: str | None
    count: int
    urls: int
    message: str
    example: str
    lines: list[int]


class RowOutcome(Record):
    position: int
    list: str | None
    line: int | None
    url: str
    outcome: str
    cause: str | None
    message: str | None
    image_id: int | None
    item: str | None
