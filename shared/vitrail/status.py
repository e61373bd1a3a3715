"""How the system as a whole is doing."""

from pydantic import BaseModel, Field

from vitrail import broker
from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.store import crawls, images, windows


class Overview(BaseModel):
    images: int = Field(description="Exact up to 20,000, and PostgreSQL's running count beyond.")
    pending_urls: int = Field(description="In crawls that are running.")
    worker_processes: int
    busy_processes: int = Field(description="Worker processes that are crawling.")


def overview(context: Context) -> Overview:
    with context.database.transaction() as cursor:
        return Overview(
            images=images.rough_count(cursor),
            pending_urls=crawls.pending_urls(cursor),
            worker_processes=windows.live_processes(cursor),
            busy_processes=windows.count(cursor),
        )


def require_ready(context: Context) -> None:
    """Raise unless PostgreSQL and Redis answer and a worker is alive."""
    with context.database.transaction() as cursor:
        processes = windows.live_processes(cursor)
    broker.fill_queue(context, broker.CRAWL_TASK, wanted=0)
    if not processes:
        raise UnavailableError("no_worker", "No worker is running. Start one with `vitrail worker`.")
