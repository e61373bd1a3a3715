"""`client.duplicates`."""

from datetime import datetime
from typing import Any, Literal

from vitrail.client.paging import Listing
from vitrail.client.part import Part, is_unfinished
from vitrail.client.record import Record
from vitrail.client.saving import Destination, save, table_type
from vitrail.errors import VitrailError


class DuplicatesJob(Record):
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
    watch: bool
    waiting: int
    started_at: datetime
    finished_at: datetime | None
    first_finished_at: datetime | None


class ListedUrl(Record):
    url: str
    item: str | None
    list: str | None
    line: int | None
    outcome: str
    keep: bool | None
    found_at: datetime | None


class Version(Record):
    id: int
    width: int
    height: int
    format: str
    bytes: int
    item: str | None
    outcome: str
    keep: bool | None
    reason: str | None
    duplicate_of: int | None
    review: str | None
    rows: list[ListedUrl]
    urls: list[str]
    against_urls: list[str]
    more_urls: bool
    found_at: datetime | None


class Group(Record):
    id: int
    confirmed: bool
    accepted: bool
    size: int
    copies: int
    found_at: datetime | None
    images: list[Version]


class Decision(Record):
    id: int
    kind: str
    image: int
    decided_at: datetime


class Review(Record):
    decision: Decision
    groups: list[Group]


class RemovedCopies(Record):
    summary: str
    urls: int


class Duplicates(Part):
    def find(
        self, collection: str | None = None, *, wait: bool = True, timeout: float | None = None, **fields: Any
    ) -> DuplicatesJob:
        """Start, resume or rerun a job. Takes `against`, `level` and `watch`."""
        job = DuplicatesJob(self.api.post("/duplicates", params={"collection": collection, **fields}))
        return self.wait(job, timeout) if wait else job

    def get(self, job_id: int) -> DuplicatesJob:
        return DuplicatesJob(self.api.get(f"/duplicates/{job_id}"))

    def wait(self, job: DuplicatesJob | int, timeout: float | None = None) -> DuplicatesJob:
        """The job once it is done. Raises if it fails."""
        latest = self.get(job) if isinstance(job, int) else job
        with self.reporter.progress("Finding duplicates") as update:
            updates = self._follow(f"/duplicates/{latest.id}", latest, is_unfinished, timeout)
            for latest in updates:
                detail = latest.step if latest.state == "running" else latest.state
                update(latest.step_done, latest.step_total or None, detail)
        if latest.state == "failed":
            raise VitrailError("job_failed", f"Duplicates job {latest.id} failed: {latest.error}")
        return latest

    def groups(self, job_id: int, **fields: Any) -> Listing[Group]:
        """Takes `accepted`, `drop_variants`, `limit` and `since`. A page's `answer` has the next `since`."""
        return Listing(self.api, f"/duplicates/{job_id}/groups", fields, "groups", Group, 200)

    def export(
        self, job_id: int, out: Destination, *, rows: bool = False, type: str | None = None, **fields: Any
    ) -> None:
        """Write the groups, or with `rows` every row, or with `kept_only` the cleaned list."""
        fields |= {"what": "rows" if rows or fields.get("kept_only") else "groups"}
        fields |= {"type": table_type(out, type)}
        save(self.api.download(f"{self._settled(job_id)}/export", fields), out, self.reporter)

    def keep(self, job_id: int, group_id: int, image: int, url: str | None = None) -> Review:
        return self._decide(job_id, group_id, "keep", image=image, url=url)

    def not_duplicate(self, job_id: int, group_id: int, image: int) -> Review:
        return self._decide(job_id, group_id, "not-duplicate", image=image)

    def accept(self, job_id: int, group_id: int) -> Review:
        return self._decide(job_id, group_id, "accept")

    def decisions(self, job_id: int, **fields: Any) -> Listing[Decision]:
        return Listing(self.api, f"/duplicates/{job_id}/decisions", fields, "decisions", Decision, 1000)

    def undo(self, job_id: int, decision_id: int) -> Review:
        return Review(self.api.delete(f"/duplicates/{job_id}/decisions/{decision_id}"))

    def remove(
        self, job_id: int, group: int | Literal["accepted"], *, dry_run: bool = False, **fields: Any
    ) -> RemovedCopies:
        """Delete the copies of one group, or of all accepted ones. Takes `image` and `drop_variants`."""
        path = f"{self._settled(job_id)}/{group if group == 'accepted' else f'groups/{group}'}/removal"
        return RemovedCopies(self.api.call("GET" if dry_run else "POST", path, params=fields))

    def pause(self, job_id: int) -> DuplicatesJob:
        return DuplicatesJob(self.api.post(f"/duplicates/{job_id}/pause"))

    def forget(self, job_id: int) -> None:
        self.api.delete(f"/duplicates/{job_id}")

    def list(self, **fields: Any) -> Listing[DuplicatesJob]:
        return Listing(self.api, "/duplicates", fields, "jobs", DuplicatesJob, 1000)

    def _decide(self, job_id: int, group_id: int, action: str, **choice: object) -> Review:
        return Review(self.api.post(f"{self._settled(job_id)}/groups/{group_id}/{action}", params=choice))

    def _settled(self, job_id: int) -> str:
        """The job's path, after any run that began by itself: after an upgrade, or many deletions."""
        job = self.get(job_id)
        if job.state == "running" and self.api.get("/status")["workers"]:
            self.wait(job)
        return f"/duplicates/{job_id}"
