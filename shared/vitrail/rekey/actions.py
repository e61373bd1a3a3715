"""Starting a rekey, and following it."""

from typing import Literal

from pydantic import BaseModel, Field

from vitrail import broker
from vitrail.context import Context
from vitrail.errors import ConflictError
from vitrail.store.crawl import crawls
from vitrail.store.index import key_versions
from vitrail.store.jobs import jobs
from vitrail.store.jobs.jobs import Kind, NewJob
from vitrail.vision.versions import KEY_VERSIONS

SECONDS_TO_LIST = 365 * 86_400  # Workers load this crawl, and may be stopped for a long time.


class RekeyRequest(BaseModel):
    refetch: bool = Field(False, description="Download the images again, for exact keys.")


class Rekey(BaseModel):
    version: int = Field(description="The key version that searches use.")
    newest: int = Field(description="The newest version that this release computes.")
    stage: Literal["idle", "fetching", "describing", "indexing"]
    crawl: int | None = Field(description="The crawl that fetches the images again, while it does.")
    progress: float = Field(description="Through the stage, from 0 to 1.")


def get_rekey(context: Context) -> Rekey:
    with context.database.transaction() as cursor:
        active, building = key_versions.in_use(cursor)[0], key_versions.in_state(cursor, "building")
        status = Rekey(version=active, newest=max(KEY_VERSIONS), stage="idle", crawl=None, progress=0)
        if building and building.crawl_id:
            crawl = crawls.get(cursor, building.crawl_id)
            status.stage, status.crawl = "fetching", crawl.id
            status.progress = 1 - crawl.pending / crawl.total if crawl.total else 0
        elif building and (job := jobs.find(cursor, Kind.REKEY, building.version)):
            status.stage = "indexing" if job.stage == "indexing" else "describing"
            status.progress = min(job.done / job.total, 1) if job.total else 0
    return status


def start_rekey(context: Context, request: RekeyRequest) -> Rekey:
    """Does nothing if the index has the newest version or is on its way there."""
    newest = max(KEY_VERSIONS)
    with context.database.transaction() as cursor:
        key_versions.lock(cursor)
        in_use = key_versions.in_use(cursor)
        if max(in_use) < newest:
            if len(in_use) > 1 or key_versions.in_state(cursor, "retired"):
                raise ConflictError("rekey_under_way", "An earlier rekey has not ended yet.")
            name, crawl_id = f"Fetching for key version {newest}", None
            if request.refetch:
                crawl = crawls.NewCrawl(name, name, refresh=True, rekey=True)
                crawl_id = crawls.create(cursor, crawl, SECONDS_TO_LIST)
            key_versions.begin(cursor, newest, crawl_id)
            jobs.restart(cursor, NewJob(Kind.REKEY, newest, "fetching"))
    broker.wake_workers(context)
    return get_rekey(context)
