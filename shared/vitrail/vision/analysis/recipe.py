"""The settings file: how to crop, decompose and measure, tuned once and applied to many images."""

import json
import math
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, FiniteFloat, PrivateAttr, StringConstraints, field_validator

from vitrail.errors import InputError, TooLargeError
from vitrail.fields import Name
from vitrail.vision.analysis.draw import Level
from vitrail.vision.decode import THUMBNAIL_PIXELS, WHOLE, Box, ImageSource, Picture, decode
from vitrail.vision.decode.boxes import check_box
from vitrail.vision.tree.options import Options, Share

MAX_FILE_BYTES = 64 * 1024


def _letters(unit: str) -> str:
    # Not a pattern: the tools that read the OpenAPI document have no common syntax for "any letter".
    if not unit.isalpha():
        raise ValueError("must be made of letters")
    return unit


Unit = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=12), AfterValidator(_letters)
]

Sample = Annotated[float, Field(ge=-1e30, le=1e30)]
Ranges = Annotated[dict[Name, tuple[FiniteFloat | None, FiniteFloat | None]], Field(max_length=64)]

_ALL_PIXELS = 2**62
# A part's pixels grow with the working size, and its lengths with the root of that.
_POWERS = {"pixels": 1.0, "MC": 1.0} | dict.fromkeys(
    ("left", "top", "right", "bottom", "width", "height", "center_x", "center_y"), 0.5
)


class Recipe(Options):
    """The options of a decomposition, a crop, scales, and the parts to extract. A settings file holds one."""

    crop: tuple[Share, Share, Share, Share] | None = Field(
        default=None, description="The part to analyze: left, top, right and bottom in fractions of the image"
    )
    pixel_size: Annotated[float, Field(ge=1e-15, le=1e15)] | None = Field(
        default=None,
        description="The side of one pixel of the original image, in `unit`; none takes it from the file",
    )
    unit: Unit = Field(default="µm", description="The name of the unit of `pixel_size`")
    intensity_range: tuple[Sample, Sample] | None = Field(
        default=None, description="The values of a 16-bit or float image that count as black and as white"
    )
    level: Level = Field(default="areas", description="The level whose parts are listed")
    where: Ranges = Field(default={}, description="The bounds that this level's parts must meet")

    _where_at: int | None = PrivateAttr(None)

    @field_validator("intensity_range")
    @classmethod
    def _rising(cls, levels: tuple[float, float] | None) -> tuple[float, float] | None:
        if levels and levels[0] >= levels[1]:
            raise ValueError("the value for black must come first, and be below that for white")
        return levels

    @field_validator("crop")
    @classmethod
    def _not_empty(cls, crop: Box | None) -> Box | None:
        return crop and check_box(crop)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a settings file. What it leaves out keeps its default."""
        try:
            with Path(path).open("rb") as file:
                return cls.parse(file.read(MAX_FILE_BYTES + 1))
        except OSError as error:
            raise InputError("unreadable_file", f"Cannot read {path}: {error.strerror}.") from error
        except InputError as error:
            raise type(error)(error.code, f"{path}: {error}") from None

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Read the content of a settings file."""
        if len(content) > MAX_FILE_BYTES:
            raise TooLargeError("bad_settings", f"A settings file has at most {MAX_FILE_BYTES // 1024} kB.")
        try:
            values = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError("bad_settings", f"This is not a settings file in JSON ({error}).") from None
        if not isinstance(values, dict):
            raise InputError("bad_settings", 'A settings file is one JSON object, like {"grid_step": 2}.')
        return cls().changed(values)

    def content(self) -> bytes:
        """A settings file with every setting, so that it means the same if a default changes."""
        return f"{self.model_dump_json(indent=2)}\n".encode()

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.content())

    def changed(self, changes: Mapping[str, object]) -> Self:
        for name in sorted(changes.keys() - type(self).model_fields.keys()):
            known = ", ".join(type(self).model_fields)
            raise InputError("bad_options", f"There is no setting {name[:60]!r}. The settings are: {known}.")
        changed = self.of(**self.model_dump() | dict(changes))
        if self.where and "where" not in changes:
            moved = changed.working_pixels != self.working_pixels
            changed._where_at = self._where_at or ((self.working_pixels or _ALL_PIXELS) if moved else None)
        return changed

    def without_bounds(self, columns: Collection[str]) -> Self:
        return self.model_copy(
            update={"where": {name: one for name, one in self.where.items() if name not in columns}}
        )

    def with_bounds_for(self, picture: Picture) -> Self:
        """Bounds in pixels that were set at another working size, converted to the present one."""
        if not self._where_at:
            return self
        # The picture may have been decoded smaller than the size that the bounds were set at.
        held = picture.rgb.shape[0] * picture.rgb.shape[1]
        had = min(self._where_at, math.prod(self.cropped_size(picture)))
        ratio = min(held, self.working_pixels or held) / had
        converted = {
            name: [limit and limit * ratio ** _POWERS.get(name, 0) for limit in limits]
            for name, limits in self.where.items()
        }
        return self.changed({"where": converted})

    def picture(self, image: ImageSource) -> Picture:
        """Decode the cropped image. The crop comes before shrinking, so a small one keeps its detail."""
        pixels = self.working_pixels and max(self.working_pixels, THUMBNAIL_PIXELS)
        return decode(image, pixels=pixels, box=self.crop)

    def cropped_size(self, picture: Picture) -> tuple[int, int]:
        """The width and height of the crop, in pixels of the original."""
        left, top, right, bottom = self.crop or WHOLE
        return (
            max(1, round(right * picture.width) - round(left * picture.width)),
            max(1, round(bottom * picture.height) - round(top * picture.height)),
        )
