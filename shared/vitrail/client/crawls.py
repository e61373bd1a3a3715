"""`client.crawls`."""

from typing import Any

from vitrail.client.paging import Listing
from vitrail.client.part import Part, is_unfinished
from vitrail.client.record import Record
from vitrail.client.records import Crawl, ProblemGroup, RowOutcome
from vitrail.client.saving import Destination, save
from vitrail.errors import VitrailError


class Placeholder(Record):
    image_id: int
    host: str
    urls: int


class Placeholders(Record):
    urls: int
    images: list[Placeholder]


class Crawls(Part):
    def get(self, crawl_id: int) -> Crawl:
        return Crawl(self.api.get(f"/crawls/{crawl_id}"))

    def wait(self, crawl: Crawl | int, timeout: float | None = None) -> Crawl:
        """The crawl once it has ended. Raises `TimeoutError` after `timeout` seconds."""
        latest = self.get(crawl) if isinstance(crawl, int) else crawl
        with self.reporter.progress("Indexing", latest.total) as update:
            updates = self._follow(f"/crawls/{latest.id}", latest, is_unfinished, timeout)
            for latest in updates:
                pace = "paused" if latest.state == "paused" else f"{latest.rate:,.0f}/s"
                update(latest.total - latest.pending, latest.total, f"{pace}, {latest.failed:,} failed")
        return latest

    def problems(self, crawl_id: int) -> list[ProblemGroup]:
        """The failures by cause and host, largest group first."""
        return [ProblemGroup(group) for group in self.api.get(f"/crawls/{crawl_id}/problems")["groups"]]

    def placeholders(self, crawl_id: int) -> Placeholders:
        """The pictures that hosts served in place of missing ones."""
        return Placeholders(self.api.get(f"/crawls/{crawl_id}/placeholders"))

    def rows(self, crawl_id: int, **fields: Any) -> Listing[RowOutcome]:
        """Each row's outcome. Takes `outcome` and `limit`."""
        return Listing(self.api, f"/crawls/{crawl_id}/rows", fields, "rows", RowOutcome, 5000, "after")

    def outcomes(self, crawl_id: int, out: Destination, outcome: str | None = None) -> None:
        """Write each row's outcome as CSV."""
        save(self.api.download(f"/crawls/{crawl_id}/outcomes.csv", {"outcome": outcome}), out, self.reporter)

    def sample(self) -> Crawl:
        """Index a set of drawn images, and wait for it."""
        return self.wait(Crawl(self.api.post("/crawls/sample")))

    def pause(self, crawl_id: int) -> Crawl:
        return self._control(crawl_id, "pause")

    def resume(self, crawl_id: int) -> Crawl:
        return self._control(crawl_id, "resume")

    def cancel(self, crawl_id: int) -> Crawl:
        return self._control(crawl_id, "cancel")

    def retry(self, crawl_id: int, cause: str | None = None, host: str | None = None) -> Crawl:
        return self._control(crawl_id, "retry", cause=cause, host=host)

    def confirm(self, crawl_id: int, to_remove: int | None = None) -> Crawl:
        """Let a sync make its removal, if that is of no more than `to_remove` URLs."""
        return self._control(crawl_id, "confirm", to_remove=to_remove)

    def decline(self, crawl_id: int) -> Crawl:
        return self._control(crawl_id, "decline")

    def list(self, **fields: Any) -> Listing[Crawl]:
        """Newest first. Takes `collection` and `limit`."""
        return Listing(self.api, "/crawls", fields, "crawls", Crawl, 500, "before")

    def _control(self, crawl_id: int, action: str, **fields: object) -> Crawl:
        return Crawl(self.api.post(f"/crawls/{crawl_id}/{action}", fields))


def require_success(crawl: Crawl) -> None:
    """Raise if the crawl as a whole failed. Some failed URLs are normal."""
    if crawl["list_error"]:
        raise VitrailError("list_broke_off", crawl["list_error"])
    if crawl["sync_state"] == "needs_confirmation":
        raise VitrailError(
            "needs_confirmation", "The sync has removed nothing yet, and needs your confirmation."
        )
    if crawl["sync_state"] == "failed":
        raise VitrailError("sync_failed", f"The sync failed: {crawl['sync_error']}")
    if crawl["sync_state"] == "declined":
        raise VitrailError("declined", "The sync was declined.")
    if crawl["sync_state"] == "cancelled" and crawl["replaced_by"]:
        raise VitrailError("cancelled", f"A later sync, crawl {crawl['replaced_by']}, took this one's place.")
    if "cancelled" in (crawl["state"], crawl["sync_state"]):
        raise VitrailError("cancelled", "The crawl was cancelled.")
    if crawl["state"] == "done" and not crawl["indexed"] and (crawl["total"] or crawl["unusable"]):
        raise VitrailError("nothing_indexed", "No image was indexed.")
