"""`client.collections` and `client.jobs`, and the answers about the server."""

from datetime import datetime
from typing import Any, Literal

from vitrail.client.part import Part
from vitrail.client.record import Record
from vitrail.client.records import Collection
from vitrail.errors import VitrailError


class ObjectsStatus(Record):
    collections: int
    pending: int


class SubjectStatus(Record):
    model: str | None
    collections: list[str] | None
    images: int
    share: float
    pending: int
    seconds_left: float | None


class Status(Record):
    images: int
    collections: int
    running_crawls: int
    pending: int
    workers: int
    database_bytes: int
    objects: ObjectsStatus
    subject: SubjectStatus


class Worker(Record):
    name: str
    version: str
    started_at: datetime
    processes: int
    busy: int
    rate: float
    crawls: list[int]
    hosts: list[str]
    differs_in: list[str]


class BackgroundJob(Record):
    id: int
    kind: str
    title: str
    subject: int
    collection: str | None
    state: str
    error: str | None
    stage: str
    stage_began_at: datetime
    done: int
    total: int
    seconds_left: float | None
    workers: list[str]


class Fleet(Record):
    workers: list[Worker]
    jobs: list[BackgroundJob]
    pending: int
    allow_private: list[str]
    problems: list[str]


class Rekey(Record):
    version: int
    newest: int
    stage: Literal["idle", "fetching", "describing", "indexing"]
    crawl: int | None
    progress: float


class Collections(Part):
    def create(self, name: str, **fields: Any) -> Collection:
        return Collection(self.api.post("/collections", {"name": name, **fields}))

    def rename(self, name: str, new_name: str) -> Collection:
        return Collection(self.api.call("PATCH", "/collections", {"name": name, "new_name": new_name}))

    def set_objects(self, name: str, on: bool = True) -> Collection:
        return Collection(self.api.call("PUT", "/objects", {"name": name, "objects": on}))

    def wait_for_objects(self) -> None:
        """Return once the mode `objects` can find every image of the collections that have it on."""

        def pending() -> ObjectsStatus:
            for job in Fleet(self.api.get("/workers")).jobs:
                if job.kind == "objects" and job.state == "failed":
                    raise VitrailError("job_failed", f"Preparing images for objects failed: {job.error}")
            return Status(self.api.get("/status")).objects

        self._when_ready(pending, lambda objects: not objects.pending)

    def list(self) -> list[Collection]:
        return [Collection(one) for one in self.api.get("/collections")["collections"]]


class Jobs(Part):
    def pause(self, job_id: int) -> BackgroundJob:
        return BackgroundJob(self.api.post(f"/jobs/{job_id}/pause"))

    def resume(self, job_id: int) -> BackgroundJob:
        return BackgroundJob(self.api.post(f"/jobs/{job_id}/resume"))

    def list(self) -> list[BackgroundJob]:
        """The background jobs that have not finished."""
        return Fleet(self.api.get("/workers")).jobs
