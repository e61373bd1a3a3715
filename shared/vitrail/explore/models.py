"""Request and response models for analysis."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from vitrail.fields import Id, Name
from vitrail.vision.analysis.draw import Level
from vitrail.vision.analysis.recipe import Ranges, Recipe

MAX_PAGE = 10_000


class AnalysisRequest(BaseModel):
    of: Id | Name | None = Field(
        None, union_mode="left_to_right", description="A stored image's id, or a kept query."
    )
    settings: Recipe = Field(Recipe(), description="A settings file's content, whole or in part.")
    page: Id = Field(1, description="Of a TIFF stack, from 1.")
    level: Level = Field(
        "areas", description="The level whose parts are listed. Default: that of `settings`."
    )
    area: Id | None = Field(None, description="Only the parts of this area: with a lower level, its split.")
    region: Id | None = Field(None, description="Only the parts of this region.")
    where: Ranges = Field({}, description='Only parts within these bounds, as in `{"pixels": [100, null]}`.')
    sort: Name = Field("id", description="The column to sort the parts by.")
    descending: bool = False
    offset: Id = 0
    limit: int = Field(100, ge=1, le=MAX_PAGE, description="Parts in the answer. A file holds them all.")


class RealSizes(BaseModel):
    unit: str
    pixel_width: float = Field(description="Of a pixel of the original.")
    pixel_height: float
    pixel_size_from: Literal["settings", "file"]
    real_width: float
    real_height: float
    real_M: float = Field(description="In square units.")  # noqa: N815 - the paper's name
    real_D: float = Field(description="In square units.")  # noqa: N815


class AnalysisAnswer(BaseModel):
    from_thumbnail: bool = Field(description="Originals are not kept, so a stored image's thumbnail is used.")
    page: int
    pages: int = Field(description="Of a TIFF stack. Ask for each with `page`.")
    width: int
    height: int
    working_width: int
    working_height: int
    coefficients: dict[str, int | float]
    blur: dict[str, float]
    intensity_range: tuple[float, float] | None = Field(
        description="The values that count as black and as white, if the file has more than 8 bits."
    )
    real: RealSizes | None = Field(description="Present when the file or the settings have a pixel size.")
    settings: Recipe
    level: Level
    total: int = Field(description="The number of parts within the bounds.")
    parts: list[dict[str, Any]]
