"""`client.classes`. A change returns the collection's classes once the workers have applied it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from vitrail.client.paging import Listing
from vitrail.client.part import Part
from vitrail.client.record import Record
from vitrail.client.records import Image
from vitrail.errors import NotFoundError

Ranges = Mapping[str, Mapping[str, float]]
"""Such as `{"IA": {"min": 100, "max": 150}}`."""

_PAGE = 1000


class Class(Record):
    id: int
    name: str
    kind: Literal["rank", "rule", "taught", "words"]
    images: int
    examples: int
    ranges: Ranges | None
    words: str | None
    accuracy: float | None


class ClassList(Record):
    classes: list[Class]
    accuracy: float | None
    tested: int
    updating: bool


class ColumnPreview(Record):
    summary: str
    examples: int
    classes: int
    new_classes: int
    disputed: int


class Label(Record):
    name: str
    kind: str
    confidence: float
    example: bool


class LabelledImage(Image):
    classes: list[Label]


class Scatter(Record):
    ready: bool
    current: bool
    images: int
    inside: int
    sampled: bool
    points: list[Record]


class TableRow(Record):
    label: str
    places: dict[str, int]
    coefficients: dict[str, float]
    image: Image


class Table(Record):
    ranking: int | None
    current: bool
    ranked_at: datetime | None
    classes: list[Record]
    rows: list[TableRow]


class Classes(Part):
    def rule(self, collection: str, name: str, ranges: Ranges, **fields: Any) -> ClassList:
        self.api.post("/classes/rules", {"collection": collection, "name": name, "ranges": ranges, **fields})
        return self._applied(collection)

    def describe(self, collection: str, name: str, words: str | None = None, **fields: Any) -> ClassList:
        """Make a class of the images that show what the words say. They default to its name."""
        self.api.post(
            "/classes/words", {"collection": collection, "name": name, "words": words or name, **fields}
        )
        return self._applied(collection)

    def try_rule(self, collection: str, ranges: Ranges) -> Scatter:
        """Count the images that meet the ranges."""
        fields = {"collection": collection, "ranges": ranges}
        return self._when_ready(
            lambda: Scatter(self.api.post("/classes/scatter", fields)), lambda plot: plot.ready
        )

    def teach(self, collection: str, name: str, ids: Sequence[int], **fields: Any) -> ClassList:
        self.api.post("/classes/examples", {"collection": collection, "name": name, "id": ids, **fields})
        return self._applied(collection)

    def try_column(self, collection: str, column: str, **fields: Any) -> ColumnPreview:
        """Say what `teach_from_column` would do."""
        fields |= {"collection": collection, "column": column}
        return ColumnPreview(self.api.get("/classes/examples/from-column", fields))

    def teach_from_column(self, collection: str, column: str, **fields: Any) -> ClassList:
        """Takes `ignore` and `overwrite`."""
        self.api.post("/classes/examples/from-column", {"collection": collection, "column": column, **fields})
        return self._applied(collection)

    def forget(self, collection: str, ids: Sequence[int]) -> ClassList:
        self.api.call("DELETE", "/classes/examples", {"collection": collection, "id": ids})
        return self._applied(collection)

    def table(self, collection: str, limit: int | None = None, **fields: Any) -> Table:
        """The integral classification. Takes `classes`, `split`, `sort` and `descending`."""
        fields |= {"collection": collection, "limit": min(limit or _PAGE, _PAGE)}

        def ask() -> Table:
            return Table(self.api.get("/classes/table", fields))

        table = first = ask()
        if not first.current:  # While images keep arriving, no ranking is current: take the next one.
            table = self._when_ready(ask, lambda page: page.ranking != first.ranking)
        while (cursor := table.pop("next")) and (limit is None or len(table["rows"]) < limit):
            page = self.api.get("/classes/table", fields | {"cursor": cursor})
            table["rows"] += page["rows"]
            table["next"] = page["next"]
        return Table(table, rows=table["rows"][:limit])

    def keep(
        self,
        collection: str,
        label: str,
        name: str,
        *,
        classes: int | None = None,
        split: Sequence[int] = (),
        **fields: Any,
    ) -> ClassList:
        """Keep a class of the table that `classes` and `split` cut, under a name."""
        ranking = self.table(collection, 1, classes=classes, split=split).ranking
        kept = {"collection": collection, "ranking": ranking, "label": label, "name": name}
        self.api.post("/classes/kept", kept | fields)
        return self.list(collection)

    def images(self, collection: str, **fields: Any) -> Listing[LabelledImage]:
        """Takes `in_class`, `order`, `id` and `limit`."""
        fields |= {"collection": collection}
        return Listing(self.api, "/classes/images", fields, "images", LabelledImage, _PAGE)

    def get(self, collection: str, name: str) -> Class:
        for each in self.list(collection).classes:
            if each.name == name:
                return each
        raise NotFoundError("no_class", f"The collection {collection!r} has no class {name!r}.")

    def rename(self, collection: str, name: str, new_name: str) -> Class:
        return Class(self.api.call("PATCH", f"/classes/{self.get(collection, name).id}", {"name": new_name}))

    def delete(self, collection: str, name: str) -> None:
        self.api.delete(f"/classes/{self.get(collection, name).id}")

    def list(self, collection: str) -> ClassList:
        return ClassList(self.api.get("/classes", {"collection": collection}))

    def _applied(self, collection: str) -> ClassList:
        return self._when_ready(lambda: self.list(collection), lambda answer: not answer.updating)
