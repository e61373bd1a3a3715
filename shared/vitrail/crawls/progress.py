"""How crawls are going, and what became of their rows."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from vitrail.context import Context
from vitrail.crawls.models import Crawl, Disk, Outcome, ProblemGroup, RowOutcome
from vitrail.disk import free_bytes
from vitrail.fields import Id, Name
from vitrail.kept import sizes
from vitrail.store.crawl import crawls, outcomes
from vitrail.store.crawl.crawls import CrawlRow

BYTES_PER_IMAGE = 16_000
_LARGE_CRAWL = 10_000


class CrawlsRequest(BaseModel):
    collection: Name | None = None
    before: Id | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=500)


class Crawls(BaseModel):
    crawls: list[Crawl]
    next: int | None


class Problems(BaseModel):
    groups: list[ProblemGroup] = Field(description="The 200 largest.")


class RowsRequest(BaseModel):
    outcome: Outcome | None = None
    after: Id = Field(0, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=5000)


class Rows(BaseModel):
    rows: list[RowOutcome]
    next: int | None


def get_crawl(context: Context, crawl_id: int) -> Crawl:
    with context.database.transaction() as cursor:
        return _present(context, crawls.get(cursor, crawl_id))


def list_crawls(context: Context, request: CrawlsRequest) -> Crawls:
    """Newest first."""
    with context.database.transaction() as cursor:
        found = crawls.newest(cursor, request.collection, request.before, request.limit + 1)
        page = [_present(context, crawl) for crawl in found[: request.limit]]
    return Crawls(crawls=page, next=page[-1].id if len(found) > len(page) else None)


def problems(context: Context, crawl_id: int) -> Problems:
    with context.database.transaction() as cursor:
        crawls.get(cursor, crawl_id)
        groups = [group._asdict() for group in outcomes.problem_groups(cursor, crawl_id, 200)]
    for group in groups:
        group.update(lines=list(filter(None, group["lines"])))
    return Problems(groups=[ProblemGroup(**group) for group in groups])


def list_rows(context: Context, crawl_id: int, request: RowsRequest) -> Rows:
    """In the order of the list."""
    with context.database.transaction() as cursor:
        crawls.get(cursor, crawl_id)
        found = outcomes.page(cursor, crawl_id, request.outcome, request.after, request.limit + 1)
    page = [RowOutcome(**row._asdict()) for row in found[: request.limit]]
    return Rows(rows=page, next=page[-1].position if len(found) > len(page) else None)


def all_rows(context: Context, crawl_id: int, outcome: Outcome | None = None) -> Iterator[RowOutcome]:
    after: int | None = 0
    while after is not None:
        page = list_rows(context, crawl_id, RowsRequest(outcome=outcome, after=after, limit=5000))
        yield from page.rows
        after = page.next


def _present(context: Context, crawl: CrawlRow) -> Crawl:
    rate = float(crawl.rate) if crawl.state == "running" else 0
    disk = None
    if crawl.pending >= _LARGE_CRAWL:
        in_bucket = (context.settings.storage or "").startswith("s3://")
        each = BYTES_PER_IMAGE + (0 if in_bucket else sizes.usual_bytes(crawl.keep_images))
        disk = Disk(needed=crawl.pending * each, free=free_bytes(context.settings.database_disk))
    seconds_left = round(crawl.pending / rate, 1) if rate >= 0.01 and not crawl.loading else None
    if crawl.sync_state != "needs_confirmation":
        crawl = crawl._replace(question=None, to_remove=None)
    if crawl.removed is None or crawl.sync_state in ("fetching", "removing"):
        crawl = crawl._replace(removed=None, kept=None)
    fields = crawl._asdict() | {"keep_images": sizes.as_given(crawl.keep_images)}
    return Crawl(**fields | {"rate": round(rate, 2), "seconds_left": seconds_left, "disk": disk})
