"""Camera RAW files. LibRaw develops the sensor data, and the camera's own preview says how it should look."""

import io
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import cv2
import numpy as np
from PIL.ExifTags import Base as Tag

from vitrail.vision.decode import tiff
from vitrail.vision.decode.formats import OTHER_RAW, RAW_BY_MAKER
from vitrail.vision.decode.jpeg import open_jpeg
from vitrail.vision.decode.limits import MAX_COSTLY_PIXELS, MAX_PIXELS, check_size
from vitrail.vision.decode.opened import Opened
from vitrail.vision.decode.resizing import Pixels, reduction_for, resize_to

if TYPE_CHECKING:
    from rawpy import RawPy

_MOSAIC, _LINEAR = 32803, 34892  # Photometric interpretations of sensor data.
_CAMERA_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)
_EXIF_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
_SRGB_CURVE = (2.4, 12.92)
_BURNT_OUT_SHARE = 0.0001  # LibRaw's default of 1% loses highlights that an export still shows.
_GLANCE = (48, 32)
_LEAST_LIKENESS = 0.6
_SAME_ASPECT = 0.02


def camera_format(content: bytes) -> str | None:
    """The name of the RAW format, if that is what a TIFF holds. Its first page is then only a preview."""
    with suppress(Exception):  # A damaged file is left to the TIFF decoder, which says what is wrong.
        directories = tiff.first_directories(content)
        first = directories[0]
        if Tag.DNGVersion in first:
            return "dng"
        maker = str(first.get(Tag.Make, "")).lower()
        name = next((name for known, name in RAW_BY_MAKER.items() if known in maker), None)
        if (name and len(directories) > 1 and tiff.is_preview(first)) or any(
            tags.get(Tag.PhotometricInterpretation) in (_MOSAIC, _LINEAR)
            or tags.get(Tag.Compression) in _CAMERA_COMPRESSIONS
            for tags in directories
        ):
            return name or OTHER_RAW
    return None


def open_raw(content: bytes) -> Opened:
    import rawpy  # Few processes ever meet a RAW file.

    directories = tiff.first_directories(content) if content[2:4] in (b"*\0", b"\0*") else []
    for tags in directories:
        with suppress(KeyError):
            if tiff.pixels_end(tags) > len(content):  # LibRaw lets some such files pass.
                raise EOFError("truncated")
    raw = rawpy.RawPy()
    try:
        raw.open_buffer(io.BytesIO(content))
        sizes = raw.sizes
        linear = any(tags.get(Tag.PhotometricInterpretation) == _LINEAR for tags in directories)
        limit = MAX_COSTLY_PIXELS if linear else MAX_PIXELS
        check_size(max(sizes.raw_width, sizes.width), max(sizes.raw_height, sizes.height), limit)
        try:
            raw.unpack()
        except rawpy.LibRawFileUnsupportedError:
            raw.open_buffer(io.BytesIO(content))  # The failure has closed it.
            return _open_preview_alone(raw)
    except rawpy.LibRawIOError as error:
        raise EOFError("truncated") from error
    except rawpy.LibRawFileUnsupportedError as error:
        raise ValueError("unsupported camera") from error

    def load(reduction: int) -> Pixels:
        with raw:
            preview = _preview(raw, (width // reduction, height // reduction))
            rgb = _develop(raw, half=reduction > 1 or width * height > MAX_COSTLY_PIXELS)
        return rgb if preview is None else _like_preview(rgb, preview, width // reduction)

    width, height = _stretched(sizes.width, sizes.height, sizes.pixel_aspect)
    return Opened((width, height), load, _EXIF_ORIENTATION_OF_FLIP[sizes.flip % 8])


def _open_preview_alone(raw: "RawPy") -> Opened:
    """Cameras whose compression LibRaw lacks are recent ones, with previews as large as the picture."""
    sizes = raw.sizes
    preview = _preview(raw, (sizes.width // 4, sizes.height // 4))
    if preview is None or preview.shape[1] < sizes.width // 8:
        raise ValueError("unsupported compression")
    return Opened((sizes.width, sizes.height), lambda _: preview, _EXIF_ORIENTATION_OF_FLIP[sizes.flip % 8])


def _stretched(width: int, height: int, pixel_aspect: float) -> tuple[int, int]:
    if not 0.25 <= pixel_aspect <= 4:
        raise ValueError("its pixels are far from square")
    return round(width * max(pixel_aspect, 1)), round(height / min(pixel_aspect, 1))


def _develop(raw: "RawPy", half: bool) -> Pixels:
    """At half size, each square of four sensor pixels is one pixel, and nothing needs interpolating."""
    import rawpy

    rgb = raw.postprocess(
        demosaic_algorithm=rawpy.DemosaicAlgorithm.LINEAR,
        half_size=half,
        use_camera_wb=raw.camera_whitebalance[0] > 0,  # Otherwise LibRaw would make the average color gray.
        gamma=_SRGB_CURVE,
        auto_bright_thr=_BURNT_OUT_SHARE,
        user_flip=0,
    )
    return cast(Pixels, rgb if rgb.shape[2] == 3 else cv2.cvtColor(rgb, cv2.COLOR_GRAY2RGB))


def _preview(raw: "RawPy", size: tuple[int, int]) -> Pixels | None:
    """The largest preview, shrunk to no less than `size`. Like the sensor data, it is not upright."""
    import rawpy

    with suppress(rawpy.LibRawError, OSError, EOFError, SyntaxError, ValueError):
        data = raw.extract_thumb().data
        if not isinstance(data, bytes):
            return data if data.ndim == 3 and data.shape[2] == 3 else None
        jpeg = open_jpeg(data)
        pixels = jpeg.load(reduction_for(*jpeg.size, size))
        return pixels if isinstance(pixels, np.ndarray) else np.asarray(pixels.convert("RGB"))
    return None


def _like_preview(rgb: Pixels, preview: Pixels, width: int) -> Pixels:
    """The camera's JPEG and most exports look like the preview, and unlike a plain development.

    A preview that is `width` wide is taken itself. A smaller one lends its tones.
    """
    aspect = rgb.shape[1] / rgb.shape[0]
    rows, columns = preview.shape[:2]
    # Small previews are often filled up to 4:3 with black bars.
    top, left = max(0, round((rows - columns / aspect) / 2)), max(0, round((columns - rows * aspect) / 2))
    same_frame = abs(columns / rows / aspect - 1) <= _SAME_ASPECT
    if not same_frame:
        preview = preview[top : rows - top, left : columns - left]
    a, b = (resize_to(one, _GLANCE).mean(axis=2).ravel() for one in (rgb, preview))
    if min(a.std(), b.std()) < 1 or np.corrcoef(a, b)[0, 1] < _LEAST_LIKENESS:
        return rgb
    if same_frame and preview.shape[1] >= (1 - _SAME_ASPECT) * width:
        return preview
    size = min(preview.shape[1], 160), min(preview.shape[0], 160)
    source, target = (np.sort(resize_to(one, size).reshape(-1, 3), axis=0) for one in (rgb, preview))
    curves = [np.interp(range(256), source[:, channel], target[:, channel]) for channel in range(3)]
    return cast(Pixels, cv2.LUT(rgb, np.dstack(curves).round().astype(np.uint8)))
