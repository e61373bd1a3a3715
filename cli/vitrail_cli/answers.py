"""The fields of the API's answers that commands read.

The server's own models would import pydantic, which is too slow for a client command.
"""

from typing import Literal, TypedDict


class ListSummary(TypedDict):
    name: str
    encoding: str | None
    url_column: str | None
    candidates: list[str]


class Disk(TypedDict):
    needed: int
    free: int | None


class Crawl(TypedDict):
    id: int
    state: Literal["running", "paused", "done", "cancelled"]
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
    sync_state: str | None
    question: str | None
    to_remove: int | None
    removed: int | None
    kept: int | None
    replaced_by: int | None
    rate: float
    seconds_left: float | None
    disk: Disk | None


class ProblemGroup(TypedDict):
    outcome: str
    host: str | None
    count: int
    message: str
    example: str
    lines: list[int]


class DuplicatesJob(TypedDict):
    id: int
    collection: str
    against: str | None
    level: str
    state: Literal["running", "paused", "failed", "done"]
    error: str | None
    step: str
    step_done: int
    step_total: int
    images: int
    new: int
    groups: int | None
    accepted: int | None
    copies: int | None
    variants: int | None
