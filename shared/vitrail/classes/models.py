"""Request and response models for classes."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from vitrail.catalog.models import MAX_PAGE, Image, Paging
from vitrail.classes.rules import Coefficient, Ranges
from vitrail.fields import Id, Name
from vitrail.filters import OneOrMany

MAX_CLASSES = 500
MAX_RANK_CLASSES = 100

Kind = Literal["rank", "rule", "taught", "words"]
Sort = Literal["place", "IA", "K123_MC", "K123_PX", "M", "D"]
ImageIds = Annotated[list[Id], OneOrMany, Field(max_length=MAX_PAGE)]


class InCollection(BaseModel):
    collection: Name


class Cut(BaseModel):
    """How the integral order is cut into classes."""

    classes: int = Field(5, ge=1, le=MAX_RANK_CLASSES, description="This many, of about equal size.")
    split: Annotated[list[int], OneOrMany] = Field(
        [], max_length=MAX_RANK_CLASSES, description="A class to split in two by M and D. May be repeated."
    )

    @model_validator(mode="after")
    def _splits_its_own_classes(self) -> Self:
        if not all(1 <= number <= self.classes for number in self.split):
            raise ValueError(f"split must name classes from 1 to {self.classes}")
        self.split = sorted(set(self.split))
        return self


class RankClass(BaseModel):
    label: str = Field(
        description="Its number. The halves of a split class are `a` (finer) and `b` (coarser)."
    )
    images: int
    first: int = Field(description="Its best place.")
    last: int
    IA: float = Field(description="The median, as are M and D.")
    M: float
    D: float


class Places(BaseModel):
    integral: int
    IA: int
    K123_MC: int
    K123_PX: int


class TableRequest(InCollection, Cut, Paging):
    sort: Sort = "place"
    descending: bool = False
    label: Name | None = Field(None, description="Only the rows of this class.")


class Standing(BaseModel):
    """An image's places and class in the integral classification."""

    label: str = Field(description="Of its class.")
    places: Places
    coefficients: dict[str, int | float]


class TableRow(Standing):
    image: Image


class Table(BaseModel):
    ranking: int | None = Field(description="Null until a worker has ranked a large collection: ask again.")
    current: bool = Field(description="False when the collection has changed. A new ranking is on its way.")
    ranked_at: datetime | None = None
    classes: list[RankClass] = []
    rows: list[TableRow] = []
    next: str | None = Field(None, description="The `cursor` of the next page, if there is one.")


class ClassName(BaseModel):
    name: Name


class Replacing(ClassName, InCollection):
    replace: bool = Field(True, description="If false, a name in use is refused with `would_replace`.")


class KeepRequest(Replacing):
    ranking: Id = Field(description="As the table gave it.")
    label: Name


class Rule(ClassName):
    ranges: Ranges

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if not self.ranges:
            raise ValueError("a rule needs ranges: give at least one coefficient a lower or an upper end")
        return self


class RuleRequest(Rule, Replacing):
    pass


class WordsRequest(Replacing):
    words: Name | None = Field(None, description="What its images show. Default: the name.")


class ScatterRequest(InCollection):
    x: Coefficient = "M"
    y: Coefficient = "D"
    ranges: Ranges = {}


class Point(BaseModel):
    id: int
    x: float
    y: float
    inside: bool = Field(description="It meets all the ranges.")


class Scatter(BaseModel):
    ready: bool = Field(description="False until a worker has sampled a large collection: ask again.")
    current: bool = Field(description="False when the collection has changed. A new sample is on its way.")
    images: int
    inside: int = Field(description="How many images meet the ranges. An estimate, if `sampled`.")
    sampled: bool
    points: list[Point]


class ExamplesRequest(InCollection):
    id: ImageIds = Field(min_length=1, description="An image of the collection. May be repeated.")


class TeachRequest(ExamplesRequest, ClassName):
    pass


class ColumnRequest(InCollection):
    column: Name = Field(description="Of the metadata. `folder` holds the folder names of local files.")
    ignore: Annotated[list[Name], OneOrMany] = Field(
        [], max_length=100, description="A value that is no class, such as `unsorted`. May be repeated."
    )
    overwrite: bool = Field(False, description="Let the column change examples that were taught by hand.")


class ColumnPreview(BaseModel):
    summary: str = Field(description="What would happen, as sentences to confirm.")
    examples: int
    classes: int
    new_classes: int
    disputed: int = Field(description="Choices made by hand that the column disagrees with.")


class Class(BaseModel):
    id: int
    name: str
    kind: Kind
    images: int
    examples: int
    ranges: Ranges | None
    words: str | None
    accuracy: float | None = Field(description="The share of its examples that cross-validation got right.")


class ClassList(BaseModel):
    classes: list[Class]
    accuracy: float | None = Field(description="Of the taught classes, by 5-fold cross-validation.")
    tested: int = Field(description="The number of examples that `accuracy` rests on.")
    updating: bool = Field(description="Workers are still applying the last change to the collection.")


class LabelsRequest(InCollection, Paging):
    in_class: Name | None = Field(None, description="Only this class, by confidence. Else newest first.")
    order: Literal["surest", "least_sure"] = "surest"
    id: ImageIds = Field([], description="Only this image. May be repeated.")

    @model_validator(mode="after")
    def _has_one_scope(self) -> Self:
        if self.id and self.in_class:
            raise ValueError("give id or in_class, not both")
        return self


class Label(BaseModel):
    name: str
    kind: Kind
    confidence: float = Field(description="From 0 to 1. Below 1 only where the classifier decided.")
    example: bool


class LabelledImage(Image):
    classes: list[Label]


class LabelledPage(BaseModel):
    images: list[LabelledImage]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")
