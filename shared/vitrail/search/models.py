"""What people search with, and what they get."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from vitrail.catalog.models import MAX_PAGE, Image, Paging
from vitrail.fields import Id, Name, Text
from vitrail.filters import Filters, OneOrMany
from vitrail.subject.models import SubjectStatus
from vitrail.vision.decode.boxes import bad_box, check_box
from vitrail.vision.subject import DEFAULT_STRUCTURE

MAX_QUERY_IMAGES = 100

Mode = Literal["similar", "copies", "objects", "coefficients", "subject"]
Relation = Literal["duplicate", "variant"]

_IMAGE_FIELDS = ("image", "url", "id", "item", "query")
_MODES = (
    "`similar`: alike in structure and color. `copies`: only confirmed copies, so there may be none. "
    "`objects`: pictures that appear in the query, or in which it appears, where objects are on. "
    "`subject`: alike in what they show, if the server has a model. "
    "`coefficients`: nearest by the paper's twelve numbers."
)
_RELATION = "`duplicate`: one of the two shows all that the other does. `variant`: they differ, or may."
_REASON = "In plain words: how variants differ, or what was done to the lesser of two duplicates."


def _split_box(value: object) -> object:
    sides = value.split(",") if isinstance(value, str) else value
    if isinstance(sides, list) and len(sides) != 4:
        raise bad_box()
    return sides


Box = Annotated[tuple[float, float, float, float], BeforeValidator(_split_box), AfterValidator(check_box)]
Color = Annotated[float, Field(ge=0, le=1)]


def _has_words(text: str) -> str:
    if not text.strip():
        raise ValueError("holds no words")
    return text


Words = Annotated[Text, Field(max_length=500), AfterValidator(_has_words)]


class Ranking(Filters, Paging):
    """Everything about a search but its query."""

    limit: int = Field(20, ge=1, le=MAX_PAGE)
    mode: Mode = Field("similar", description=_MODES)
    color: Color | None = Field(None, description="How much color counts. 0 is structure alone.")
    structure: Color | None = Field(
        None,
        description=f"In the mode `subject`: from 0, subject alone, to 1. Default: {DEFAULT_STRUCTURE}.",
    )
    text: Words | None = Field(
        None,
        description="What the images should show, in words. Alone or with an image. It sets `mode=subject`.",
    )
    min_score: float | None = Field(
        None, ge=-1, le=1, description="Leave out results that score less. It never hides a confirmed copy."
    )
    item_collection: Name | None = Field(
        None, description="Where the item is, if several collections have it."
    )

    @model_validator(mode="after")
    def _words_go_by_subject(self) -> Self:
        if self.text and self.mode != "subject":
            if "mode" in self.model_fields_set:
                raise ValueError(f"text searches by subject, so it does not go with the mode {self.mode}")
            self.mode = "subject"
        return self


class NeighborsRequest(Ranking):
    item: Text


class StoredSearch(Ranking):
    """A search whose query the server already has, so that it fits in an address."""

    id: Annotated[list[Id], OneOrMany] = Field(
        [], max_length=MAX_QUERY_IMAGES, description="A stored image. Repeat it for more like all of them."
    )
    item: Text | None = Field(None, description="A stored item, with all its images.")
    query: Name | None = Field(None, description="A kept query, as an earlier answer named it.")
    box: Box | None = Field(None, description="Search with this part: `left,top,right,bottom`, from 0 to 1.")
    per_item: bool = Field(False, description="Give each item once, with its best image.")
    exclude_self: bool = Field(False, description="Leave out the stored images that are the query.")
    exclude_item: bool = Field(False, description="Leave out the items that the query belongs to.")

    @property
    def has_image(self) -> bool:
        return bool(self._images_given())

    def _images_given(self) -> int:
        return sum(getattr(self, name, None) not in (None, []) for name in _IMAGE_FIELDS)

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        if self._images_given() > 1 or not (self.has_image or self.text):
            kinds = [name for name in _IMAGE_FIELDS if name in type(self).model_fields]
            raise ValueError(f"give exactly one of {', '.join(kinds)}, or text")
        if self.box and not self.has_image:
            raise ValueError("a box needs an image")
        return self


QUERY_FIELDS = ("text", "id", "item", "item_collection", "query", "box")
"""What a `StoredSearch` looks for. Its other fields are settings, which hold for the next query too."""


class NewQuery(BaseModel):
    image: bytes | None = Field(None, description="An image file.")
    url: Text | None = Field(None, description="An image to fetch.")


class SearchRequest(StoredSearch, NewQuery):
    pass


class QueryRequest(BaseModel):
    query: Name


class KeptQuery(BaseModel):
    query: str = Field(description="Stands for the image in searches and comparisons until it expires.")
    expires_at: datetime


class Overlap(BaseModel):
    """Where the query lies in a copy of it."""

    box: tuple[float, float, float, float] = Field(description="The part of the copy that the query shows.")
    query_box: tuple[float, float, float, float] = Field(description="The part of the query that it shows.")
    corners: list[tuple[float, float]] = Field(
        description="The query's corners, clockwise from its top left, in fractions of the copy."
    )
    mirrored: bool
    rotation: float = Field(description="Degrees clockwise that the query is turned, after any mirroring.")


class Appearance(BaseModel):
    """One picture in another. Outlines go clockwise, in fractions, and leave out plain margins."""

    in_query: bool = Field(description="The result appears in the query. If not, the query appears in it.")
    outline: list[tuple[float, float]] = Field(description="What the two share, in the result.")
    query_outline: list[tuple[float, float]] = Field(description="The same in the query.")


class Result(Image):
    score: float = Field(
        description="How alike the two images are. 1 is the same. Of an object, the share that was seen."
    )
    overlap: Overlap | None = Field(description="Given in the modes `copies` and `objects`.")
    relation: Relation | None = Field(description=f"Given in the mode `copies`. {_RELATION}")
    reason: str | None = Field(description=_REASON)
    appearance: Appearance | None = Field(None, description="Given in the mode `objects`.")


class Results(BaseModel):
    results: list[Result] = Field(description="Best first.")
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")
    query: str | None = Field(description="The kept query, when the search began with an upload or a URL.")
    subject: SubjectStatus | None = Field(
        None, description="In the mode `subject`: how much of the index it saw."
    )


class CompareRequest(BaseModel):
    a: Name = Field(coerce_numbers_to_str=True, description="A stored image's id, or a kept query.")
    b: Name = Field(coerce_numbers_to_str=True, description="Another, which `a` is looked for in.")
    color: Color | None = Field(None, description="How much color counts. 0 is structure alone.")
    box: Box | None = Field(None, description="Compare only this part of `a`.")


class Compared(BaseModel):
    id: int | None
    query: str | None
    width: int
    height: int
    coefficients: dict[str, int | float]
    differences: list[tuple[float, float, float, float]] = Field(
        description="Where it differs from its variant: left, top, right and bottom, from 0 to 1."
    )


class Comparison(BaseModel):
    a: Compared
    b: Compared
    score: float = Field(description="What a search for `a` gives `b`.")
    structure_score: float = Field(description="The score with `color` at 0.")
    color_score: float = Field(description="How alike the colors alone are.")
    coefficients_score: float = Field(description="The score in the mode `coefficients`.")
    overlap: Overlap | None = Field(description="Given when the two are confirmed copies.")
    relation: Relation | None = Field(description=_RELATION)
    reason: str | None = Field(description=_REASON)
    better: Literal["a", "b"] | None = Field(
        description="The copy that is nearer the original, if either is."
    )
