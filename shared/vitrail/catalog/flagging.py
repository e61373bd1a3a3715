"""Flags for the images that were stored before there were any, and what a crawl is told of placeholders."""

from collections.abc import Callable

from pydantic import BaseModel, Field

from vitrail.context import Context
from vitrail.flags import Flag
from vitrail.jobs import backfill
from vitrail.store.catalog import flags, images, placeholders
from vitrail.store.crawl import crawls
from vitrail.store.db.database import Cursor
from vitrail.store.jobs.backfills import Backfill
from vitrail.store.jobs.jobs import Kind
from vitrail.store.jobs.leases import Lease
from vitrail.vision import quality

_WANTED = Backfill(Kind.FLAGS, 0, "blurry_score IS NULL")
_BATCH = 500
_PLACEHOLDERS_LISTED = 20


class Placeholder(BaseModel):
    image_id: int
    host: str
    urls: int


class Placeholders(BaseModel):
    urls: int = Field(description="The crawl's URLs that gave a placeholder. They count as indexed.")
    images: list[Placeholder] = Field(description="The 20 most frequent.")


def placeholders_of(context: Context, crawl_id: int) -> Placeholders:
    with context.database.transaction() as cursor:
        crawls.get(cursor, crawl_id)
        served = placeholders.of_crawl(cursor, crawl_id)
    return Placeholders(
        urls=sum(one.urls for one in served),
        images=[Placeholder(**one._asdict()) for one in served[:_PLACEHOLDERS_LISTED]],
    )


def schedule_flags(context: Context) -> None:
    """New images come with their flags, so this has work only after an upgrade or a restore."""
    with context.database.transaction() as cursor:
        if not flags.any_unscored(cursor):
            return
    backfill.schedule(context, _WANTED)


def step(context: Context, lease: Lease, time_is_up: Callable[[], bool]) -> float:
    return backfill.step(context, lease, _WANTED, _score, _store, _BATCH)


def _score(thumbnails: dict[int, bytes]) -> dict[int, dict[Flag, float]]:
    return {image_id: quality.thumbnail_scores(jpeg) for image_id, jpeg in thumbnails.items()}


def _store(cursor: Cursor, scores: dict[int, dict[Flag, float]]) -> None:
    stored = images.by_id(cursor, list(scores)).values()
    flags.store(
        cursor, {one.id: scores[one.id] | quality.size_scores(one.width, one.height) for one in stored}
    )
    placeholders.rescore(cursor, scores)
