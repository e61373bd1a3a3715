"""Whether a sync may remove what it would, or a person must look first."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vitrail.store.crawl import crawls, sync_rows
from vitrail.store.crawl.crawls import CrawlRow
from vitrail.store.crawl.sync_rows import Comparison, Failures
from vitrail.store.crawl.syncs import Earlier, SyncRow
from vitrail.store.db.database import Cursor
from vitrail.wording import counted

_SHARD_NAME = re.compile(r"(.*?)(?<!\d)(\d{1,9})-of-(\d{1,9})(.*)")


class Judgment(NamedTuple):
    comparison: Comparison
    question: str | None
    """Why the removal needs confirmation, if it does."""


def is_mass_removal(gone: int, held: int) -> bool:
    return gone > held / 2 or (gone > held / 10 and gone > 10)


def judge(
    cursor: Cursor, crawl: CrawlRow, sync: SyncRow, earlier: Sequence[Earlier], *, fetched: bool
) -> Judgment:
    """`confirm_removal` is given unseen, so it does not cover signs that the source is at fault."""
    found = sync_rows.compare(cursor, sync, earlier, fetched=fetched)
    # After a retry only the rows that were kept are left to compare, so the size is the one from before.
    found = found._replace(live_held=max(found.live_held, sync.held), held=max(found.held, sync.held))
    if not found.live_gone or (sync.confirmed is not None and found.gone <= sync.confirmed):
        return Judgment(found, None)

    missing = sync_rows.missing_lists(cursor, crawl.id, found.gone_lists)
    faults, doubts = [], _doubts(found, missing)
    if fetched and sync.earlier_crawls is None:
        failures = sync_rows.new_failures(cursor, sync, earlier)
        faults = list(_faults(cursor, crawl, found, failures, missing))
        if not faults and (failures.without_item or (failures.rows and found.without_item)):
            failed = counted(failures.rows, "new row")
            doubts.append(f"{failed} gave no image. Without an id column, that may be an image that moved.")

    unsure = bool(doubts) or is_mass_removal(found.live_gone, found.live_held)
    covered = crawl.confirm_removal and (sync.max_removal is None or found.gone <= sync.max_removal)
    if not faults and (covered or not unsure):
        return Judgment(found, None)
    size = (
        f'This sync would remove {found.gone:,} of the {counted(found.held, "URL")} in "{crawl.collection}".'
    )
    return Judgment(found, " ".join([size, *faults, *doubts]))


def _doubts(found: Comparison, missing: Sequence[str]) -> list[str]:
    doubts = []
    if found.by_hand:
        doubts.append(
            f"{counted(found.by_hand, 'of them was', 'of them were')} added by hand, not by a list."
        )
    if missing:
        more = f" and {len(missing) - 1:,} more" if missing[1:] else ""
        doubts.append(f"Unlike last time, {missing[0]}{more} did not come with the other lists.")
    return doubts


def _faults(
    cursor: Cursor, crawl: CrawlRow, found: Comparison, failures: Failures, missing: Sequence[str]
) -> Iterator[str]:
    """Signs that the sources are not what they should be."""
    names = [source.name for source in crawls.all_lists(cursor, crawl.id)]
    if is_mass_removal(found.live_gone, found.live_held):
        if sync_rows.has_imageless_source(cursor, crawl.id):
            yield "One of its sources gave no image at all."
        elif is_mass_removal(min(failures.rows, found.live_gone), found.live_held):
            yield f"{counted(failures.rows, 'new row')} gave no image, so a move to new URLs may have failed."
        # One stray image makes a folder of lists count as a folder of images.
        if found.gone_lists and not names:
            yield "They came from lists, and this sync read only image files."
    if failures.damaged:
        yield f"{counted(failures.damaged, 'line is', 'lines are')} not valid JSON and may name some of them."
    if _lacks_a_shard(names, missing):
        yield "One of its numbered files is missing."


def _lacks_a_shard(names: Sequence[str], missing: Sequence[str]) -> bool:
    """Names such as 00003-of-00010 say how many there are. Among others, a gap in the numbers shows."""
    shards = defaultdict(set)
    for name in names:
        if found := _SHARD_NAME.fullmatch(name):
            shards[found[1], int(found[3])].add(found[2])
    if any(len(numbers) < total for (_, total), numbers in shards.items()):
        return True
    series = defaultdict(list)
    for pattern, numbers in map(_split_numbers, names):
        series[pattern].append(numbers)
    return any(
        series[pattern] and min(series[pattern]) < numbers < max(series[pattern])
        for pattern, numbers in map(_split_numbers, missing)
    )


def _split_numbers(name: str) -> tuple[str, list[int]]:
    return re.sub(r"\d+", "0", name), [int(number) for number in re.findall(r"\d+", name)]
