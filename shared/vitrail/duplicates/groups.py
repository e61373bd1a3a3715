"""Reviewing a job's groups, and removing the copies in them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from vitrail.catalog.paging import read_cursor, write_cursor
from vitrail.context import Context
from vitrail.duplicates.models import CopiesRequest, Group, Groups, GroupsRequest, RemovedCopies, Version
from vitrail.errors import ConflictError, NotFoundError
from vitrail.store.catalog import images, removal
from vitrail.store.db.database import Cursor
from vitrail.store.duplicates import groups as duplicate_groups
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.duplicates.groups import GroupMember
from vitrail.store.duplicates.jobs import JobRow
from vitrail.tables import csv_chunks
from vitrail.wording import counted

IMAGES_SHOWN = 24
URLS_SHOWN = 20

_COLUMNS = ["group", "keep", "collection", "url", "item", "image_id", "width", "height", "bytes", "format"]
_GROUPS_AT_ONCE = 200
_ROWS_AT_ONCE = 2000


def finished_job(context: Context, job_id: int) -> JobRow:
    """A file made any sooner would pass for the whole answer."""
    with context.database.transaction() as cursor:
        job = duplicate_jobs.get(cursor, job_id)
    if job.state != "done":
        raise ConflictError("job_unfinished", f"Duplicates job {job_id} has not finished: it is {job.state}.")
    return job


def list_groups(context: Context, job_id: int, request: GroupsRequest) -> Groups:
    (after,) = read_cursor(request.cursor, 1) or (0,)
    groups: list[Group] = []
    with context.database.transaction() as cursor:
        job = duplicate_jobs.get(cursor, job_id)
        while ids := duplicate_groups.listed(cursor, job, after, request.limit + 1):
            for best_id in ids:
                if members := _standing_members(cursor, job, best_id):
                    if len(groups) == request.limit:
                        return Groups(groups=groups, next=write_cursor((groups[-1].id,)))
                    groups.append(_present(cursor, job, best_id, members))
            after = ids[-1]
    return Groups(groups=groups, next=None)


def groups_csv(context: Context, job_id: int) -> Iterator[bytes]:
    """A line for each URL of each group, best first."""
    job = finished_job(context, job_id)

    def lines() -> Iterator[dict[str, Any]]:
        ids = [0]
        while ids:
            with context.database.transaction() as cursor:
                ids = duplicate_groups.listed(cursor, job, ids[-1], _GROUPS_AT_ONCE)
                page = [line for best_id in ids for line in _lines(cursor, job, best_id)]
            yield from page

    return csv_chunks(_COLUMNS, lines())


def preview_removal(context: Context, job_id: int, group_id: int, request: CopiesRequest) -> RemovedCopies:
    return _spare_rows(context, job_id, group_id, request)[0]


def remove_copies(context: Context, job_id: int, group_id: int, request: CopiesRequest) -> RemovedCopies:
    """Take a group's copies, or one of its images, out of the job's own collection and no other."""
    removed, keys = _spare_rows(context, job_id, group_id, request)
    for start in range(0, len(keys), _ROWS_AT_ONCE):
        with context.database.transaction() as cursor:
            removal.delete_rows(cursor, keys[start : start + _ROWS_AT_ONCE])
    return removed


def _spare_rows(
    context: Context, job_id: int, group_id: int, request: CopiesRequest
) -> tuple[RemovedCopies, list[removal.RowKey]]:
    with context.database.transaction() as cursor:
        job = duplicate_jobs.get(cursor, job_id)
        members = _standing_members(cursor, job, group_id)
        rows = duplicate_groups.copy_rows(cursor, job, group_id, request.image) if members else []
    if not rows:
        what = "group" if request.image is None else f"image {request.image} in group"
        raise NotFoundError("no_group", f"Job {job_id} has no {what} {group_id} to remove from.")
    if request.image is None and members[0].image_id != group_id:
        raise ConflictError("best_gone", "The best image of this group has gone. Run the job again first.")
    urls = len({row.url_digest for row in rows})
    summary = f'{counted(urls, "URL goes", "URLs go")} from the collection "{job.collection}".'
    if request.image is None and not job.against:
        summary += " The best version stays."
    removed = RemovedCopies(summary=f"{summary} Other collections stay as they are.", urls=urls)
    return removed, [(row.crawl_id, row.position) for row in rows]


def _standing_members(cursor: Cursor, job: JobRow, best_id: int) -> list[GroupMember]:
    """Nothing if deletions have left no duplicate in the group."""
    members = duplicate_groups.members(cursor, job, best_id)
    if job.against_id:
        stands = any(member.own for member in members) and any(member.other for member in members)
    else:
        stands = len(members) > 1 or len(duplicate_groups.urls(cursor, job, _ids(members), 2)) > 1
    return members if stands else []


def _present(cursor: Cursor, job: JobRow, best_id: int, members: list[GroupMember]) -> Group:
    # The job's own images are the ones to act on, so the other side must not fill the page.
    others = [member for member in members if member.other][: IMAGES_SHOWN // 4]
    rest = sorted((member for member in members if member not in others), key=lambda member: not member.own)
    ids = _ids([*others, *rest][:IMAGES_SHOWN])
    rows = defaultdict(list)
    for row in duplicate_groups.urls(cursor, job, ids, URLS_SHOWN + 1):
        rows[row.image_id, row.own].append(row)
    stored = images.by_id(cursor, ids)
    versions = []
    for id_ in filter(stored.__contains__, ids):
        own, other = rows[id_, True], rows[id_, False]
        versions.append(
            Version(
                **stored[id_]._asdict(),
                item=next((row.item for row in own + other if row.item), None),
                urls=[row.url for row in own[:URLS_SHOWN]],
                against_urls=[row.url for row in other[:URLS_SHOWN]],
                more_urls=max(len(own), len(other)) > URLS_SHOWN,
            )
        )
    return Group(id=best_id, confirmed=ids[0] == best_id, size=len(members), images=versions)


def _lines(cursor: Cursor, job: JobRow, best_id: int) -> Iterator[dict[str, Any]]:
    ids = _ids(_standing_members(cursor, job, best_id))
    stored = images.by_id(cursor, ids)
    for place, row in enumerate(duplicate_groups.urls(cursor, job, list(filter(stored.get, ids)), None)):
        keep = not row.own if job.against_id else place == 0
        yield stored[row.image_id]._asdict() | {
            "group": best_id,
            "keep": keep if ids[0] == best_id else None,
            "collection": job.collection if row.own else job.against,
            "url": row.url,
            "item": row.item,
            "image_id": row.image_id,
        }


def _ids(members: list[GroupMember]) -> list[int]:
    return [member.image_id for member in members]
