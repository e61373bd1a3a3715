"""Forming the groups of one component, during a job or after it."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, combinations

from vitrail import broker
from vitrail.context import Context
from vitrail.duplicates import outcomes
from vitrail.duplicates.comparisons import Comparisons
from vitrail.duplicates.decisions import Decisions
from vitrail.duplicates.grouping import Compare, form_groups
from vitrail.errors import ConflictError
from vitrail.store.db import reserve
from vitrail.store.duplicates import changes, pairs, watches
from vitrail.store.duplicates import decisions as stored_decisions
from vitrail.store.duplicates import groups as duplicate_groups
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.duplicates.groups import GroupMember, UrlRow
from vitrail.store.duplicates.jobs import JobRow
from vitrail.store.duplicates.pairs import Pair, pair

# In a component this small every pair is compared, so its groups do not depend on which image found which.
_COMPARED_IN_FULL = 8
_MEMBERS_PER_VERDICT = 100
_SECONDS_IN_A_REQUEST = 10


class OutOfTimeError(Exception):
    pass


def regroup(
    context: Context, job: JobRow, head: int, comparisons: Comparisons, time_is_up: Callable[[], bool]
) -> dict[int, GroupMember]:
    """The component's members in their new places. Raises `OutOfTimeError`; its verdicts are not lost."""
    with context.database.transaction() as cursor:
        members = {one.image_id: one for one in duplicate_groups.component(cursor, job, head)}
        ranked = [one.image_id for one in members.values() if one.own or one.other]
        decisions = Decisions(stored_decisions.about(cursor, job, ranked))
        urls = duplicate_groups.urls(cursor, job, ranked)
    present = set(ranked)
    linked = [ids for ids, link in {**comparisons.recall(ranked), **decisions.verdicts}.items() if link]
    # Starting over takes time too, so a large component gets further each time.
    least = len(comparisons.new) + 1 + len(ranked) // _MEMBERS_PER_VERDICT

    @decisions.overrule
    def compare(one: int, another: int) -> pairs.Link | None:
        if not comparisons.is_known(one, another) and len(comparisons.new) >= least and time_is_up():
            raise OutOfTimeError
        return comparisons.link(one, another)

    if len(ranked) <= _COMPARED_IN_FULL:
        candidates = list(combinations(sorted(ranked), 2))
    else:
        orphans = [id_ for id_ in ranked if (members[id_].duplicate_of or id_) not in present]
        candidates = [*filter(present.issuperset, linked), *_relink(orphans, compare)]
    others = [id_ for id_ in ranked if members[id_].other]
    groups: dict[int, list[GroupMember]] = defaultdict(list)
    for id_, placement in form_groups(ranked, candidates, compare, others, decisions.apart).items():
        decided = decisions.label(id_), decisions.kept_urls.get(id_)
        groups[placement.best_id].append(GroupMember(*members[id_][:3], *placement, *decided))

    urls_of = defaultdict(list)
    for row in urls:
        urls_of[row.image_id].append(row)
    for best_id, group in groups.items():
        accepted = decisions.accept(best_id, (one.image_id for one in group))
        members |= {one.image_id: one for one in _with_counts(job, group, urls_of, accepted)}
    return members


def _relink(orphans: Sequence[int], compare: Compare) -> Iterator[Pair]:
    """The duplicates of an image that has gone may have been compared with it alone."""
    distinct: list[int] = []
    for orphan in orphans:
        for earlier in distinct:
            yield pair(earlier, orphan)
            if (link := compare(earlier, orphan)) and link.duplicate:
                break
        else:
            distinct.append(orphan)


def _with_counts(
    job: JobRow, group: list[GroupMember], urls_of: dict[int, list[UrlRow]], accepted: bool
) -> Iterator[GroupMember]:
    found = outcomes.of_group(group, chain.from_iterable(urls_of[one.image_id] for one in group)).values()
    counts = Counter(one.outcome for one in found)
    for one in group:
        review = one.review or ("accepted" if accepted else None)
        one = one._replace(urls=len(urls_of[one.image_id]), review=review)
        if one.image_id == one.best_id:
            one = one._replace(
                listed=outcomes.is_worth_showing(group, found, in_leak_check=bool(job.against_id)),
                accepted=accepted,
                copies=counts["duplicate"] + counts["leaked"],
                variants=counts["variant"],
            )
        yield one


def current_job(context: Context, job_id: int) -> JobRow:
    """The job, once its groups reflect every decision and deletion.

    A few changes are dealt with here and now. If there are too many, the job runs again.
    """
    ends_at = time.monotonic() + _SECONDS_IN_A_REQUEST

    def time_is_up() -> bool:
        return time.monotonic() > ends_at

    while True:
        with context.database.transaction() as cursor:
            job = duplicate_jobs.get(cursor, job_id)
            change = changes.first(cursor, job) if job.state == "done" else None
        if not change:
            return job
        comparisons, members = Comparisons(context, job), None
        if not time_is_up():
            with suppress(OutOfTimeError):
                members = regroup(context, job, change.component, comparisons, time_is_up)
        with context.database.transaction() as cursor:
            reserve.use(cursor)  # People must be able to read and delete when the disk is full.
            duplicate_jobs.lock(cursor, job_id)
            pairs.add(cursor, job, comparisons.new)
            latest = duplicate_jobs.get(cursor, job_id)
            if (latest.state, latest.finished_at) != (job.state, job.finished_at):
                continue
            if members is None:
                duplicate_jobs.start(cursor, job.collection_id, job.against_id, job.level)
            elif changes.take(cursor, change.ids):
                duplicate_groups.save(cursor, job, members)
                duplicate_jobs.count_groups(cursor, job_id)
        if members is None:
            broker.wake_workers(context)


def finished_job(context: Context, job_id: int) -> JobRow:
    """What a job has found so far must not pass for the whole answer."""
    job, ends_at = current_job(context, job_id), time.monotonic() + 2 * _SECONDS_IN_A_REQUEST
    while job.watch:
        with context.database.transaction() as cursor:
            watches.hold(cursor, job_id)
        job = current_job(context, job_id)
        if not (job.is_update and job.state == "running"):
            break
        if time.monotonic() > ends_at:
            raise ConflictError(
                "job_unfinished", f"Duplicates job {job_id} is checking new images. Try again."
            )
        time.sleep(0.1)
    if job.state != "done":
        raise ConflictError("job_unfinished", f"Duplicates job {job_id} has not finished: it is {job.state}.")
    return job
