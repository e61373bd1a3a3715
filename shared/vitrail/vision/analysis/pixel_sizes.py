"""The real size of a pixel, where a file states it."""

import html
import math
import re
import struct
from contextlib import suppress
from typing import NamedTuple

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

_MICROMETERS = {
    **dict.fromkeys(("å", "angstrom"), 1e-4),
    **dict.fromkeys(("μm", "um", "micron", "microns", "micrometer", "\\u00b5m"), 1.0),
    **dict.fromkeys(("in", "inch"), 25_400.0),
    "pm": 1e-6,
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
_RESOLUTION_UNITS = {2: "in", 3: "cm"}
# Cameras and editors write these for screens and printers. They say nothing of the subject.
_NOMINAL_DPI = (1, 72, 96, 100, 120, 144, 150, 180, 200, 220, 240, 300, 314, 350)
_FEI_TAG = 34682
_NUMBER = r"([0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?)"


class PixelSize(NamedTuple):
    width: float
    height: float
    unit: str

    def to(self, unit: str) -> "PixelSize":
        """It stays as it is if either unit is none that we know."""
        if (ours := _micrometers(self.unit)) and (theirs := _micrometers(unit)):
            return PixelSize(self.width * ours / theirs, self.height * ours / theirs, unit)
        return self


def of_tiff(tags: Directory, description: str) -> PixelSize | None:
    """From OME, Aperio, FEI or ImageJ, or else from the resolution. The description is the first page's."""
    with suppress(ValueError, TypeError, ZeroDivisionError, UnicodeError):
        with suppress(UnicodeError):  # Pillow reads it as Latin-1.
            description = description.encode("latin-1").decode()
        if (width := _ome(description, "X")) and (height := _ome(description, "Y") or width):
            return _sound(width, height, "µm")
        if found := re.search(rf"\|MPP = {_NUMBER}", description):
            return _sound(float(found[1]), float(found[1]), "µm")
        if found := re.search(rf"PixelWidth={_NUMBER}\s+PixelHeight={_NUMBER}", str(tags.get(_FEI_TAG))):
            return _sound(float(found[1]), float(found[2]), "m")
        across = float(tags.get(Tag.XResolution) or 0)
        down = float(tags.get(Tag.YResolution) or across)
        if description.startswith("ImageJ=") and (
            found := re.search(r"^unit=(.+)$", description, re.MULTILINE)
        ):
            return _sound(1 / across, 1 / down, found[1].strip())
        return _of_resolution(across, down, _RESOLUTION_UNITS.get(tags.get(Tag.ResolutionUnit, 2), ""))
    return None


def of_png(content: bytes) -> PixelSize | None:
    start = content.find(b"\0\0\0\x09pHYs", 0, max(content.find(b"IDAT"), 0))
    if start < 0 or len(content) < start + 17:
        return None
    across, down, in_meters = struct.unpack_from(">IIB", content, start + 8)
    return _of_resolution(across, down, "m") if in_meters and across and down else None


def promised_pages(description: str) -> int:
    found = re.match(r"ImageJ=.*\nimages=([0-9]{1,9})", description)
    return int(found[1]) if found else 0


def _ome(description: str, axis: str) -> float | None:
    size = re.search(rf"""\bPhysicalSize{axis}=["']{_NUMBER}""", description)
    unit = re.search(rf"""\bPhysicalSize{axis}Unit=["']([^"']+)""", description)
    factor = _micrometers(html.unescape(unit[1])) if unit else 1
    return float(size[1]) * factor if size and factor else None


def _of_resolution(across: float, down: float, unit: str) -> PixelSize | None:
    if not (size := _sound(1 / across, 1 / down, unit)):
        return None
    dpi = 1 / size.to("in").width
    return None if any(math.isclose(dpi, nominal, rel_tol=0.01) for nominal in _NOMINAL_DPI) else size


def _sound(width: float, height: float, unit: str) -> PixelSize | None:
    is_sound = _micrometers(unit) and all(1e-15 <= side <= 1e15 for side in (width, height))
    return PixelSize(width, height, unit).to("µm") if is_sound else None


def _micrometers(unit: str) -> float | None:
    return _MICROMETERS.get(unit.casefold())
