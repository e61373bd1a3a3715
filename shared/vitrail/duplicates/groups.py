"""Reading a job's groups."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from vitrail.catalog.paging import read_cursor, write_cursor
from vitrail.context import Context
from vitrail.duplicates import outcomes
from vitrail.duplicates.models import Group, Groups, GroupsRequest, ListedUrl, Version
from vitrail.duplicates.outcomes import Outcome
from vitrail.duplicates.regrouping import current_job
from vitrail.errors import NotFoundError
from vitrail.store.catalog import images
from vitrail.store.db.database import Cursor
from vitrail.store.duplicates import findings
from vitrail.store.duplicates import groups as duplicate_groups
from vitrail.store.duplicates.batches import LAST_POSITION
from vitrail.store.duplicates.findings import FoundGroup
from vitrail.store.duplicates.groups import GroupMember, UrlRow
from vitrail.store.duplicates.jobs import JobRow

IMAGES_SHOWN = 24
URLS_SHOWN = 20

_GROUPS_AT_ONCE = 200
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


class JudgedGroup(NamedTuple):
    id: int
    members: dict[int, GroupMember]
    """The best first, and each kept image followed by its duplicates."""
    urls: dict[UrlRow, Outcome]

    def member(self, image_id: int) -> GroupMember:
        if image_id not in self.members:
            raise NotFoundError("no_group", f"There is no image {image_id} in group {self.id}.")
        return self.members[image_id]

    def times(self, cursor: Cursor, job: JobRow) -> dict[UrlRow, datetime]:
        """When each URL was found. One that has come since the job ran has no time."""
        times = findings.times(cursor, job, list(self.members))
        found = {row: times.get((row.image_id, row.own, row.url_digest)) for row in self.urls}
        return {row: time.astimezone(UTC) for row, time in found.items() if time}

    @property
    def going(self) -> list[UrlRow]:
        return [row for row, outcome in self.urls.items() if outcome.keep is False]


def find(cursor: Cursor, job: JobRow, best_id: int, drop_variants: bool = False) -> JudgedGroup | None:
    """None if there is no such group, or deletions have left nothing to show of it."""
    members = duplicate_groups.members(cursor, job, best_id)
    rank = {one.image_id: place for place, one in enumerate(members)} | {best_id: -1}
    members.sort(key=lambda one: (rank.get(one.duplicate_of or one.image_id, 0), bool(one.duplicate_of)))
    rows = duplicate_groups.urls(cursor, job, rank, both_sides=True)
    urls = outcomes.of_group(members, rows, drop_variants=drop_variants)
    if outcomes.is_worth_showing(members, urls.values(), in_leak_check=bool(job.against_id)):
        return JudgedGroup(best_id, {one.image_id: one for one in members}, urls)
    return None


def get(cursor: Cursor, job: JobRow, best_id: int, drop_variants: bool = False) -> JudgedGroup:
    if group := find(cursor, job, best_id, drop_variants):
        return group
    raise NotFoundError(
        "no_group", f"Job {job.id} has no group {best_id}. It may have another best image now."
    )


def each(
    context: Context, job: JobRow, drop_variants: bool, accepted: bool | None = None, after: float = 0
) -> Iterator[JudgedGroup]:
    """In the order of their ids, each read in a transaction of its own."""
    while True:
        with context.database.transaction() as cursor:
            ids = duplicate_groups.listed(cursor, job, after, _GROUPS_AT_ONCE, accepted)
        if not ids:
            return
        yield from _read(context, job, ids, drop_variants)
        after = ids[-1]


def list_groups(context: Context, job_id: int, request: GroupsRequest) -> Groups:
    job = current_job(context, job_id)
    if request.image:
        groups = holding(context, job, request.image, request.drop_variants)
        return Groups(groups=groups, next=None, since=request.since or _EPOCH)
    place = read_cursor(request.cursor, 2)
    start = FoundGroup(_as_time(place[0]), int(place[1])) if place else None
    if request.since:
        since = request.since if request.since.tzinfo else request.since.replace(tzinfo=UTC)
        return _found_since(context, job, request, start or FoundGroup(since, LAST_POSITION))
    # A group may grow on a page that has been read, so later pages keep the time of the first.
    since, after = start or (job.last_found_at.astimezone(UTC), 0)
    page: list[Group] = []
    for group in each(context, job, request.drop_variants, request.accepted, after):
        if len(page) == request.limit:
            return Groups(groups=page, next=_cursor(FoundGroup(since, page[-1].id)), since=since)
        page.append(_present(context, job, group))
    return Groups(groups=page, next=None, since=since)


def _found_since(context: Context, job: JobRow, request: GroupsRequest, after: FoundGroup) -> Groups:
    with context.database.transaction() as cursor:
        found = findings.groups_after(cursor, job, after, request.limit + 1, request.accepted)
    ids = [one.image_id for one in found[: request.limit]]
    page = [_present(context, job, group) for group in _read(context, job, ids, request.drop_variants)]
    if len(found) <= request.limit:
        return Groups(groups=page, next=None, since=job.last_found_at.astimezone(UTC))
    since = min(found[-2].found_at, found[-1].found_at - _MICROSECOND)
    return Groups(groups=page, next=_cursor(found[-2]), since=since.astimezone(UTC))


def _cursor(place: FoundGroup) -> str:
    return write_cursor(((place.found_at - _EPOCH) // _MICROSECOND, place.image_id))


def _as_time(microseconds: float) -> datetime:
    return _EPOCH + min(max(microseconds, 0), 2**57) * _MICROSECOND


def holding(context: Context, job: JobRow, image_ids: Sequence[int], drop_variants: bool) -> list[Group]:
    """The groups that these images are in."""
    with context.database.transaction() as cursor:
        ids = duplicate_groups.holding(cursor, job, image_ids)
    return [_present(context, job, group) for group in _read(context, job, ids, drop_variants)]


def _read(context: Context, job: JobRow, ids: Sequence[int], drop_variants: bool) -> Iterator[JudgedGroup]:
    for best_id in ids:
        with context.database.transaction() as cursor:
            group = find(cursor, job, best_id, drop_variants)
        if group:
            yield group


def _present(context: Context, job: JobRow, group: JudgedGroup) -> Group:
    with context.database.transaction() as cursor:
        found_at = group.times(cursor, job)
        shown = _shown(list(group.members.values()), found_at)
        stored = images.by_id(cursor, [one.image_id for one in shown])
    rows = defaultdict(list)
    for row in group.urls:
        rows[row.image_id, row.own].append(row)
    versions = []
    for member in shown:
        own = sorted(rows[member.image_id, True], key=lambda row: group.urls[row] == outcomes.SAME_FILE)
        other = sorted(rows[member.image_id, False], key=lambda row: found_at.get(row, _EPOCH), reverse=True)
        if member.image_id in stored and (own or other):
            versions.append(
                Version(
                    **stored[member.image_id]._asdict(),
                    **group.urls[(own or other)[0]]._asdict(),
                    duplicate_of=member.duplicate_of,
                    review=member.review,
                    item=next((row.item for row in own + other if row.item), None),
                    rows=[
                        ListedUrl(**row._asdict(), **group.urls[row]._asdict(), found_at=found_at.get(row))
                        for row in own[:URLS_SHOWN]
                    ],
                    found_at=max(filter(None, map(found_at.get, own + other)), default=None),
                    urls=[row.url for row in own[:URLS_SHOWN]],
                    against_urls=[row.url for row in other[:URLS_SHOWN]],
                    more_urls=max(len(own), len(other)) > URLS_SHOWN,
                )
            )
    best = group.members.get(group.id)
    return Group(
        id=group.id,
        confirmed=bool(best),
        accepted=bool(best and best.accepted),
        size=len(group.members),
        copies=len(group.going),
        found_at=max(found_at.values(), default=None),
        images=versions,
    )


def _shown(members: list[GroupMember], found_at: dict[UrlRow, datetime]) -> list[GroupMember]:
    """Of a large group, the first and the latest. The other side must not fill the page."""
    latest = {row.image_id: found_at[row] for row in sorted(found_at, key=found_at.__getitem__)}

    def some(of: list[GroupMember], count: int) -> list[GroupMember]:
        later = sorted(of[1:], key=lambda one: latest.get(one.image_id, _EPOCH), reverse=True)
        chosen = {*of[:1], *later[: count - 1]}
        return [one for one in of if one in chosen]

    own = [one for one in members if one.own and not one.other]
    others = some([one for one in members if one.other], max(IMAGES_SHOWN // 4, IMAGES_SHOWN - len(own)))
    return [*others, *some(own, IMAGES_SHOWN - len(others))]
