"""What people ask of a data set, and what they are told."""

import math
import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from vitrail.fields import Id, Name
from vitrail.filters import Filters, OneOrMany
from vitrail.kept.sizes import Size

SPLITS = ("train", "validation", "test")
MAX_SHARDS = 100_000


def _split(value: object) -> str:
    """`80/10/10`, `0.8,0.1,0.1` and [80, 10, 10] are the same."""
    parts = value if isinstance(value, list | tuple) else re.split(r"\s*[/,: ]\s*", str(value).strip())
    try:
        shares = [float(str(part).removesuffix("%")) for part in parts]
    except ValueError:
        shares = []
    scale = 100 if math.isclose(sum(shares), 1) else 1
    if len(shares) != len(SPLITS) or min(shares) < 0 or not math.isclose(sum(shares) * scale, 100):
        raise ValueError("must be three shares that add up to 100, for train, validation and test: 80/10/10")
    return "/".join(f"{share * scale:g}" for share in shares)


class DatasetRequest(Filters):
    type: Literal["webdataset", "imagefolder"] = Field("webdataset", description="The layout to write.")
    drop_duplicates: bool = Field(False, description="Write each picture once.")
    drop_variants: bool = Field(False, description="Write one image of each group of copies and variants.")
    drop_leaks: Annotated[list[Name], OneOrMany] = Field(
        [], max_length=20, description="Leave out images with a copy in this collection. May be repeated."
    )
    drop_flagged: bool = Field(False, description="Leave out images that have any flag.")
    drop_unkept: bool = Field(False, description="Leave out images without a kept copy, and do not refuse.")
    split: Annotated[str, BeforeValidator(_split)] | None = Field(
        None, description="Percent for train, validation and test, such as `80/10/10`."
    )
    seed: Id = Field(0, description="Another seed gives another split.")
    caption: Name | None = Field(None, description="The column of each sample's text. Default: `caption`.")
    label: Name | None = Field(None, description="For `imagefolder`: a folder for each value of this column.")
    size: Size | None = Field(None, description="Shrink to this shorter side. Default: the crawl's size.")
    shard_size: int = Field(10_000, ge=1, le=1_000_000, description="Samples in a shard.")

    @model_validator(mode="after")
    def _only_folders_have_labels(self) -> "DatasetRequest":
        if self.label and self.type != "imagefolder":
            raise ValueError("a label makes folders, so it needs the type imagefolder")
        return self

    @property
    def shares(self) -> list[float] | None:
        return [float(share) for share in self.split.split("/")] if self.split else None

    @property
    def needs_groups(self) -> bool:
        return bool(self.drop_duplicates or self.drop_variants or self.split)

    @property
    def needs_flags(self) -> bool:
        filters = self.model_dump_json(include={"where"})
        return bool(self.drop_flagged or self.flag or self.without_flag or re.search("flags|_score", filters))


class LeftOut(BaseModel):
    """Rows that passed the filters and are no samples. Each counts under its first reason."""

    flagged: int = 0
    unchecked: int = Field(0, description="Added after the search for duplicates or leaks began.")
    leaked: int = 0
    unkept: int = 0
    duplicates: int = 0


class Plan(BaseModel):
    samples: int = 0
    splits: dict[str, int] = Field({}, description="Samples in each split, if it is split.")
    left_out: LeftOut = LeftOut()
    pending: int = Field(0, description="URLs that unfinished crawls had yet to fetch. They are not in it.")
    caption: str | None = Field(None, description="The column that the texts come from, if there is one.")
    columns: dict[str, str] = Field({}, description="The lists' columns, with their types in Parquet.")
    fingerprint: str = Field("", description="Equal for two data sets with the same samples and layout.")

    @field_validator("splits")
    @classmethod
    def _in_order_of_samples(cls, splits: dict[str, int]) -> dict[str, int]:
        """PostgreSQL sorts the keys of what it stores."""
        return {name: splits[name] for name in SPLITS if name in splits}


class DatasetFile(BaseModel):
    name: str
    first: int = Field(description="The number of its first sample, which is also that sample's key.")
    samples: int
    unpack: bool = Field(False, description="It is a tar file whose members are the data set's files.")

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.samples)


class Refusal(BaseModel):
    code: str
    message: str


class Dataset(Plan):
    id: int
    state: Literal["preparing", "ready", "failed"]
    stage: str | None = Field(description="What it waits for, while it is being prepared.")
    error: Refusal | None
    request: DatasetRequest
    files: list[DatasetFile]
