"""What becomes of each URL in a group. The page, the files, the counts and deletion all ask here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vitrail.duplicates.models import OutcomeName
from vitrail.store.duplicates.groups import GroupMember, UrlRow


class Outcome(NamedTuple):
    outcome: OutcomeName
    keep: bool | None
    reason: str | None = None


SAME_FILE = Outcome("duplicate", False, "the same file as a row that is kept")
CHANGED = Outcome("unchecked", None, "The collections have changed since the job ran.")


def of_image(member: GroupMember, *, leaked: bool, drop_variants: bool) -> Outcome:
    """If the image is kept, this is the outcome of its `kept_urls` alone."""
    if leaked:
        return Outcome("leaked", False, "the same file" if member.other else member.reason)
    if member.duplicate_of:
        return Outcome("duplicate", False, member.reason)
    if member.image_id == member.best_id:
        return Outcome("best", True)
    return Outcome("variant", not drop_variants or member.review == "kept", member.reason)


def kept_urls(member: GroupMember, urls: Sequence[UrlRow]) -> list[UrlRow]:
    """Of the URLs that serve one image, the one to keep, and any other names of the same local file."""
    kept = min(urls, key=lambda row: (row.url_hash != member.kept_url, row.is_link), default=None)
    return [row for row in urls if kept and row.file == kept.file]


def of_group(
    members: Sequence[GroupMember], urls: Iterable[UrlRow], *, drop_variants: bool = False
) -> dict[UrlRow, Outcome]:
    """Each URL of the group, in the order of `members`. Those of the other collection always stay."""
    own: dict[int, list[UrlRow]] = defaultdict(list)
    other: dict[int, list[UrlRow]] = defaultdict(list)
    for row in urls:
        (own if row.own else other)[row.image_id].append(row)
    best = next((one for one in members if one.image_id == one.best_id), None)
    outcomes: dict[UrlRow, Outcome] = {}
    for member in members:
        outcomes |= dict.fromkeys(other[member.image_id], Outcome("reference", True))
        rows = own[member.image_id] if member.own else []
        outcome = of_image(member, leaked=bool(best and best.other), drop_variants=drop_variants)
        if not (best and (best.other or own[member.duplicate_of or best.image_id])):
            outcome = CHANGED
        outcomes |= dict.fromkeys(rows, SAME_FILE if outcome.outcome in ("best", "variant") else outcome)
        outcomes |= dict.fromkeys(kept_urls(member, rows), outcome)
    return outcomes


def is_worth_showing(
    members: Sequence[GroupMember], outcomes: Iterable[Outcome], *, in_leak_check: bool
) -> bool:
    if in_leak_check:
        return any(one.outcome == "leaked" for one in outcomes)
    return len(members) > 1 or any(one.keep is False for one in outcomes)
