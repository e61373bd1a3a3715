"""How people's decisions overrule the verdicts. Of two that disagree, the later holds."""

from collections import defaultdict
from collections.abc import Iterable

from vitrail.duplicates.grouping import Compare
from vitrail.store.duplicates.decisions import DecisionRow
from vitrail.store.duplicates.pairs import Link, Pair, pair


class Decisions:
    def __init__(self, rows: Iterable[DecisionRow]) -> None:
        """`rows` are oldest first."""
        self.verdicts: dict[Pair, Link | None] = {}
        self.apart: dict[int, set[int]] = defaultdict(set)
        self.kept_urls: dict[int, str | None] = {}
        self._chosen: set[int] = set()
        self._protected: set[int] = set()
        self._preferred: dict[Pair, int] = {}
        self._accepted: dict[int, set[int]] = {}
        for row in rows:
            if row.kind == "keep":
                self._keep(row)
            elif row.kind == "not_duplicate":
                self.verdicts |= {pair(row.image_id, other): None for other in row.others}
                self.apart[row.image_id].update(row.others)
            else:
                self._accepted[row.image_id] = {row.image_id, *row.others}

    def overrule(self, compare: Compare) -> Compare:
        def overruled(one: int, another: int) -> Link | None:
            ids = pair(one, another)
            if ids in self.verdicts:
                return self.verdicts[ids]
            if (link := compare(*ids)) is None:
                return None
            if not link.duplicate:
                better = self._preferred.get(ids)
                return link._replace(better=better, composite=None, wider=None) if better else link
            # An image that a person kept does not go for one that they had not seen.
            protected = self._protected.intersection(ids)
            if len(protected) == 1 and link.covers(*protected):
                return link._replace(better=protected.pop())
            return Link(False, "kept in review", link.better) if protected else link

        return overruled

    def accept(self, best_id: int, ids: Iterable[int]) -> bool:
        """A group that has gained an image or another best one needs a new look."""
        return self._accepted.get(best_id, set()).issuperset(ids)

    def label(self, image_id: int) -> str | None:
        return "kept" if image_id in self._chosen else "not_duplicate" if image_id in self.apart else None

    def _keep(self, row: DecisionRow) -> None:
        image = row.image_id
        replacing = Link(True, "another copy was kept in review", image)
        self.verdicts |= {pair(image, other): replacing for other in row.replaced}
        self._preferred |= {pair(image, other): image for other in row.others}
        self._chosen = self._chosen.difference(row.others) | {image}
        self._protected = self._protected.difference(row.replaced) | {image}
        self.kept_urls[image] = row.url
