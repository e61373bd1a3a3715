"""The filters that searching, browsing and exporting share."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from vitrail.fields import Id, Name, Text
from vitrail.flags import Flag

_RANGE = re.compile(r"[\d.-]*\d\.\.(-?\d[\d.-]*)?|\.\.-?\d[\d.-]*")


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


OneOrMany = BeforeValidator(_listed)


def _as_pairs(value: object) -> object:
    return [f"{name}={text}" for name, text in value.items()] if isinstance(value, dict) else _listed(value)


def _pair(text: str) -> str:
    name, _, value = text.partition("=")
    if re.search("[<>]" if name == text else r"[<>!]\s*$", name) or _RANGE.fullmatch(value):
        raise ValueError(f"matches one value exactly. Give {text} as `where` (--where) instead")
    if "=" not in text:
        raise ValueError("must be name=value")
    return text


class Filters(BaseModel):
    """An image passes when it meets every filter. Filters on sources must all be met by one source."""

    collection: Name | None = Field(None, description="Only this collection.")
    in_class: Name | None = Field(
        None, description="Only this class, in any collection that has one so named."
    )
    crawl: Id | None = Field(None, description="Only images of this crawl.")
    host: Name | None = Field(None, description="Only images from this host, with its port if it has one.")
    metadata: Annotated[list[Annotated[Text, AfterValidator(_pair)]], BeforeValidator(_as_pairs)] = Field(
        [], max_length=20, description="`name=value`, matched exactly. May be repeated."
    )
    where: Annotated[list[Text], OneOrMany] = Field(
        [],
        max_length=20,
        description="A condition, such as `price<100`, `date=2023..2024`, `brand=Acme,Globex`, `brand!=Acme` "
        "or `brand=*`. May be repeated, and all must hold. `GET /fields` lists the fields.",
    )
    q: Text | None = Field(
        None, max_length=500, description="Words that the URL, item or metadata must all hold."
    )
    min_width: Id | None = Field(None, description="In pixels, of the original.")
    max_width: Id | None = None
    min_height: Id | None = None
    max_height: Id | None = None
    orientation: Literal["landscape", "portrait", "square"] | None = None
    format: Name | None = Field(None, description="Such as `jpeg`, `png` or `webp`.")
    group: Annotated[int, Field(ge=1, le=1000)] | Literal["outliers", "repeated"] | None = Field(
        None,
        description="With `collection`, a part of its overview: a visual group's number, `outliers`, or "
        "`repeated` for files that have several URLs.",
    )
    flag: Annotated[list[Literal[Flag, "any"]], OneOrMany] = Field(
        [], description="Only images that have this flag. If it is repeated, one of them is enough."
    )
    without_flag: Annotated[list[Literal[Flag, "any"]], OneOrMany] = Field(
        [], description="No images that have this flag. May be repeated."
    )
