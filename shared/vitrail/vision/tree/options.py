"""The settings of a decomposition."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from vitrail.errors import InputError
from vitrail.wording import problems

WORKING_PIXELS = 32_500
GRAY_LEVELS = 256
COLOR_LEVELS = 510  # Red minus green, and yellow minus blue, run from -255 to 255.
_NEAR_WHITE = 251

Percent = Annotated[float, Field(ge=0, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]
Pixels = Annotated[int, Field(ge=1, le=10**9)]
Step = Annotated[int, Field(ge=1, le=1024)]


class Options(BaseModel):
    """How an image is decomposed. Frozen; `model_dump(mode="json")` and `Options.of` round-trip.

    The grid, both brightness conventions and the sensitivity range are the paper's. It asks for bounds on
    brightness, color and fill but names no criterion, so their exact meaning, and the sizes, are ours.

    Each stage (`cluster_`, `region_`, `area_`) has these bounds:

    - `tolerance` and `color`, in percent of the full scale. For a cluster they limit the spread between its
      lowest and highest cell. For regions and areas they limit the difference between the means of two
      groups about to join. Raising them gives fewer, larger groups.
    - `min_fill`: the least share of a group's rectangle that its microclusters must fill.
    - `max_size`, in pixels; None for no limit. It stops growth, and never splits a group of the stage below.
    - `min_size`, in pixels (not for clusters): a smaller group joins its most alike neighbor whatever the
      tolerances. One that touches nothing stays as it is.

    Sizes count pixels at the working size `sizes_at`, and grow or shrink with the actual one.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    working_pixels: Pixels | None = Field(
        default=WORKING_PIXELS, description="Shrink to about this many pixels; none keeps full resolution"
    )
    sizes_at: Pixels | None = Field(
        default=WORKING_PIXELS,
        description="The working size that least and largest sizes refer to; none takes them as they are",
    )
    grid_step: tuple[Step, Step] = Field(
        default=(1, 1), description="Rows and columns of pixels in a cell; one number means a square"
    )
    brightness: Literal["black", "white"] = Field(
        default="black", description="What counts as 100% brightness: black ink, or white"
    )
    sensitivity: tuple[Percent, Percent] | None = Field(
        default=None, description="Lowest and highest brightness that takes part; none is all but near-white"
    )

    cluster_tolerance: Percent = 14.0
    cluster_color: Percent = 5.0
    cluster_min_fill: Share = 1.0
    cluster_max_size: Pixels | None = None

    region_tolerance: Percent = 5.0
    region_color: Percent = 1.25
    region_min_fill: Share = 0.0
    region_min_size: Pixels = 1
    region_max_size: Pixels | None = None

    area_tolerance: Percent = 6.0
    area_color: Percent = 1.5
    area_min_fill: Share = 0.0
    area_min_size: Pixels = 55
    area_max_size: Pixels | None = None

    @classmethod
    def of(cls, **values: object) -> Self:
        """Build options from what a user gave, or raise an InputError that names the wrong ones."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            causes = "; ".join(f"{path[0]}: {reason}" for path, reason in problems(error))
            raise InputError("bad_options", f"Cannot decompose with these options. {causes}.") from None

    @field_validator("grid_step", mode="before")
    @classmethod
    def _square_step(cls, step: object) -> object:
        return (step, step) if isinstance(step, int) else step

    @field_validator("sensitivity")
    @classmethod
    def _ordered(cls, limits: tuple[float, float] | None) -> tuple[float, float] | None:
        if limits and limits[0] > limits[1]:
            raise ValueError("the lowest brightness must come first")
        return limits

    @property
    def gray_range(self) -> tuple[float, float]:
        """The sensitivity range as the lowest and highest gray value, both included."""
        if self.sensitivity is None:
            return 0.0, _NEAR_WHITE - 1.0
        low, high = (limit * GRAY_LEVELS / 100 for limit in self.sensitivity)
        return (GRAY_LEVELS - high, GRAY_LEVELS - low) if self.brightness == "black" else (low, high)
