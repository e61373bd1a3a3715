"""Correcting and accepting a job's groups."""

from collections.abc import Callable

from vitrail.catalog.models import Paging
from vitrail.catalog.paging import read_cursor, write_cursor
from vitrail.context import Context
from vitrail.duplicates import groups
from vitrail.duplicates.groups import JudgedGroup
from vitrail.duplicates.models import Decision, Decisions, ImageChoice, KeepRequest, Review
from vitrail.duplicates.regrouping import current_job, finished_job
from vitrail.errors import ConflictError, NotFoundError
from vitrail.redaction import hide_passwords
from vitrail.store.duplicates import decisions
from vitrail.store.duplicates import jobs as duplicate_jobs
from vitrail.store.duplicates.decisions import DecisionRow, NewDecision


def keep(context: Context, job_id: int, group_id: int, request: KeepRequest) -> Review:
    """Make an image the best of its group. The other copies of it go for it, and variants stay."""

    def decide(group: JudgedGroup) -> NewDecision:
        chosen = group.member(request.image)
        if any(one.other for one in group.members.values()):
            raise ConflictError(
                "leaked",
                "Every version of a leaked image is a leak. If it is none, mark it as not a duplicate.",
            )
        others = group.members.keys() - {chosen.image_id}
        replaced = _same_picture(group, chosen.duplicate_of or chosen.image_id) & others
        return NewDecision("keep", chosen.image_id, others, replaced, _url_hash(group, request))

    return _record(context, job_id, group_id, decide)


def not_duplicate(context: Context, job_id: int, group_id: int, request: ImageChoice) -> Review:
    """Take an image out of its group. A variant takes its own duplicates along."""

    def decide(group: JudgedGroup) -> NewDecision:
        image = group.member(request.image)
        if len(group.members) == 1 or (image.own and image.other):
            raise ConflictError("same_file", "These URLs serve the very same file, byte for byte.")
        leaving = {image.image_id} if image.image_id == group.id else _same_picture(group, image.image_id)
        return NewDecision("not_duplicate", image.image_id, group.members.keys() - leaving)

    return _record(context, job_id, group_id, decide)


def accept(context: Context, job_id: int, group_id: int) -> Review:
    """Mark a group as right. Nothing is deleted."""
    return _record(context, job_id, group_id, lambda group: NewDecision("accept", group.id, group.members))


def undo(context: Context, job_id: int, decision_id: int) -> Review:
    with context.database.transaction() as cursor:
        duplicate_jobs.lock(cursor, job_id)
        decision = decisions.delete(cursor, duplicate_jobs.get(cursor, job_id), decision_id)
    if not decision:
        raise NotFoundError("no_decision", f"Job {job_id} has no decision {decision_id}.")
    return _result(context, job_id, decision)


def list_decisions(context: Context, job_id: int, request: Paging) -> Decisions:
    """Those that apply to the job's images, newest first."""
    (before,) = read_cursor(request.cursor, 1) or (None,)
    with context.database.transaction() as cursor:
        found = decisions.newest(cursor, duplicate_jobs.get(cursor, job_id), before, request.limit + 1)
    page = list(map(_present, found[: request.limit]))
    return Decisions(decisions=page, next=write_cursor((page[-1].id,)) if len(found) > len(page) else None)


def _record(
    context: Context, job_id: int, group_id: int, decide: Callable[[JudgedGroup], NewDecision]
) -> Review:
    job = finished_job(context, job_id)
    with context.database.transaction() as cursor:
        duplicate_jobs.lock(cursor, job_id)
        decision = decisions.add(cursor, job, decide(groups.get(cursor, job, group_id)))
    return _result(context, job_id, decision)


def _result(context: Context, job_id: int, decision: DecisionRow) -> Review:
    images = [decision.image_id, *decision.others]
    now = groups.holding(context, current_job(context, job_id), images, drop_variants=False)
    return Review(decision=_present(decision), groups=now)


def _same_picture(group: JudgedGroup, kept: int) -> set[int]:
    """An image and its duplicates."""
    return {kept, *(one.image_id for one in group.members.values() if one.duplicate_of == kept)}


def _url_hash(group: JudgedGroup, request: KeepRequest) -> str | None:
    if request.url is None:
        return None
    for row in group.urls:
        # People see a URL without its password.
        if row.image_id == request.image and hide_passwords(row.url) == hide_passwords(request.url):
            return row.url_hash
    raise NotFoundError("not_listed", f"Image {request.image} is not listed at {request.url}.")


def _present(row: DecisionRow) -> Decision:
    return Decision(id=row.id, kind=row.kind, image=row.image_id, decided_at=row.decided_at)
