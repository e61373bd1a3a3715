"""What the results page shows above the similar images: confirmed copies, then the other objects found."""

from typing import NamedTuple

from vitrail.catalog.models import MAX_PAGE
from vitrail.search import objects
from vitrail.search.actions import search
from vitrail.search.models import Results, StoredSearch
from vitrail_web.current import current_context

SHOWN = 6
NOTHING = Results(results=[], next=None, query=None)


class Leading(NamedTuple):
    copies: Results
    objects: Results

    def before(self, found: Results) -> Results:
        """All of them in the order shown, each once."""
        first = [*self.copies.results, *self.objects.results]
        shown = {result.id for result in first}
        rest = [result for result in found.results if result.id not in shown]
        return found.model_copy(update={"results": first + rest})


def find_leading(asked: StoredSearch, limit: int = SHOWN) -> Leading:
    def find(mode: str, limit: int) -> Results:
        changes = {"mode": mode, "limit": min(limit, MAX_PAGE), "min_score": None}
        return search(current_context(), asked.model_copy(update=changes))

    if not objects.is_on(current_context(), asked.collection):
        return Leading(find("copies", limit), NOTHING)
    copies = find("copies", MAX_PAGE)
    known = {result.id for result in copies.results}
    others = [one for one in find("objects", len(known) + limit + 1).results if one.id not in known]
    # Only whether there are more is of use here: the link to them starts a search of its own.
    return Leading(*(
        Results(results=found[:limit], next="more" if found[limit:] else None, query=None)
        for found in (copies.results, others)
    ))  # fmt: skip
